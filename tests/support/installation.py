"""Installs the build, and runs the commands that a user of the installation would."""

import os
import re
import shlex
import subprocess

from benchmarks.product import program

BUILD = program().resolve().parent.parent


def cache_of(build):
    """The variables of a CMake build folder."""
    return dict(re.findall(r"^([\w-]+):\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.M))


def is_sanitized():
    return bool(cache_of(BUILD)["QUENCH_SANITIZERS"])


class Installation:
    """It is moved after it is installed, so nothing can rely on the prefix that it was given."""

    def __init__(self, folder, *components):
        self.prefix = folder / "moved"
        self.environment = {}
        install = ("cmake", "--install", BUILD, "--prefix", folder / "first")
        for choice in [("--component", each) for each in components] or [()]:
            self.run(*install, *choice)
        (folder / "first").rename(self.prefix)

        # `cc` is the build's compiler, with the sanitizers that its libraries need.
        cache = cache_of(BUILD)
        sanitizers = cache["QUENCH_SANITIZERS"] and f"-fsanitize={cache['QUENCH_SANITIZERS']}"
        compiler = folder / "tools" / "cc"
        compiler.parent.mkdir()
        compiler.write_text(
            f'#!/bin/sh\nexec {shlex.quote(cache["CMAKE_C_COMPILER"])} {sanitizers} "$@"\n'
        )
        compiler.chmod(0o755)
        self.environment = {
            "CC": str(compiler),
            "PATH": f"{compiler.parent}:{self.prefix / 'bin'}:{os.environ['PATH']}",
            "CMAKE_GENERATOR": "Ninja",
            "CMAKE_PREFIX_PATH": str(self.prefix),
            "PKG_CONFIG_PATH": str(self.prefix / "lib" / "pkgconfig"),
        }

    def files(self):
        paths = self.prefix.rglob("*")
        return {str(path.relative_to(self.prefix)) for path in paths if not path.is_dir()}

    def run(self, *command, folder=None, status=0, **environment):
        """Gives all that the command printed."""
        done = subprocess.run(
            list(map(str, command)),
            cwd=folder,
            env=os.environ
            | self.environment
            | {name: str(value) for name, value in environment.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        assert done.returncode == status, f"{command}: {done.returncode}\n{done.stdout}"
        return done.stdout

    def build(self, source, folder):
        """Builds a CMake project against the installation, and allows no warning."""
        self.run("cmake", "-S", source, "-B", folder, CFLAGS="-Wall -Wextra -Wpedantic -Werror")
        self.run("cmake", "--build", folder)
        return folder
