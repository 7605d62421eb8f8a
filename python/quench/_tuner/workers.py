"""Where jobs run: in child processes of this one, or on a Dask cluster."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, TypeVar

from .. import _processes
from .._errors import Error, InputError
from .job import Job, Product, describe

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60

T = TypeVar("T")


class Workers(Protocol):
    def slots(self) -> int:
        """How many jobs can run at once."""

    def run(self, jobs: list[Job]) -> list[Product]:
        """Returns once all have ended, so that nothing of the search runs afterwards."""


class _Local:
    def __init__(self, count: int) -> None:
        self._count = count

    def slots(self) -> int:
        return self._count

    def run(self, jobs: list[Job]) -> list[Product]:
        if len(jobs) <= 1:
            return [job.run() for job in jobs]
        self._map(Job.statistics, _one_for_each_calibration(jobs))
        return self._map(Job.run, jobs)

    def _map(self, work: Callable[[Job], T], jobs: list[Job]) -> list[T]:
        stop = threading.Event()

        def until_stopped(job: Job) -> T:
            with _processes.interrupted_by(stop):
                return work(job)

        with ThreadPoolExecutor(self._count) as pool:
            try:
                return list(pool.map(until_stopped, jobs))
            finally:
                # Leaving the pool waits for its threads.
                stop.set()


class _Cluster:
    """Dask gives the jobs of a worker that stops to the others."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def slots(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def run(self, jobs: list[Job]) -> list[Product]:
        self._gather(_gather_statistics, _one_for_each_calibration(jobs))
        return self._gather(Job.run_on_worker, jobs)

    def _gather(self, work: Any, jobs: list[Job]) -> list[Product]:
        futures = [self._client.submit(work, job, pure=False) for job in jobs]
        return [self._await(future) for future in futures]

    def _await(self, future: Any) -> Product:
        while True:
            try:
                self._client.wait_for_workers(1, timeout=_WORKER_SECONDS)
            except Exception as error:
                raise Error(f"cluster: {describe(error)}; run again to resume") from error
            try:
                product: Product = future.result(timeout=1)
                return product
            except TimeoutError:
                continue
            except Exception as error:
                # Such as a job that killed each worker that it was given to.
                return Product(error=describe(error))


@contextlib.contextmanager
def open_workers(address: str | None, jobs: int) -> Iterator[Workers]:
    if address is None:
        yield _Local(jobs)
        return
    try:
        import distributed
    except ImportError:
        raise InputError("cluster: needs Dask; pip install 'quench-compiler[dask]'") from None
    connect: Any = distributed.Client
    try:
        client = connect(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cluster: {error}") from None
    with client:
        yield _Cluster(client)


def _one_for_each_calibration(jobs: list[Job]) -> list[Job]:
    """Otherwise jobs that start together would each gather the same statistics."""
    by_key = {job.statistics_key(): job for job in jobs if not job.is_compiled()}
    return [job for key, job in by_key.items() if key is not None]


def _gather_statistics(job: Job) -> Product:
    if (refusal := job.refusal_on_worker()) is None:
        job.statistics()
    return Product(error=refusal)
