"""Shows how the time and peak memory of an int8 compile grow with the number of photos.

python -m benchmarks.calibration --photos FOLDER [--models FOLDER] [--only NAME]
"""

import tempfile
import time
from pathlib import Path

from benchmarks import product, report
from benchmarks.catalog import Model


def measure(model: Model, photos: list[Path]) -> tuple[float, float]:
    """Seconds, and megabytes of resident memory."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name) / "photos"
        folder.mkdir()
        for photo in photos:
            (folder / photo.name).symlink_to(photo.resolve())
        flags = ["-o", f"{name}/model.qm", "--calib", str(folder), *model.compile_flags()]
        start = time.perf_counter()
        usage = product.usage_of("compile", model.path, *flags)
        return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = report.argument_parser(__doc__)
    parser.add_argument("--photos", type=Path, required=True, help="a folder of photos")
    parser.add_argument("--counts", type=int, nargs="+", default=[100, 1000])
    arguments = parser.parse_args()
    models = report.chosen_models(parser, arguments)
    photos = sorted(path for path in arguments.photos.iterdir() if path.is_file())
    if len(photos) < max(arguments.counts):
        parser.error(f"{arguments.photos} has only {len(photos)} files")

    report.heading("Model", "Photos", "Seconds", "Peak memory, MB")
    for model in models:
        for count in arguments.counts:
            seconds, megabytes = measure(model, photos[:: len(photos) // count][:count])
            report.row(model.name, str(count), f"{seconds:.1f}", f"{megabytes:.0f}")


if __name__ == "__main__":
    main()
