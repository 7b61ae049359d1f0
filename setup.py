"""Builds libcovey with autotools, and puts it into the Python package.

COVEY_CONFIGURE holds further arguments of configure, such as --with-parquet=PREFIX.
"""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SOURCE = Path(__file__).resolve().parent


class BuildLibrary(build_ext):  # type: ignore[misc]
    def run(self) -> None:
        package = SOURCE / "python/covey" if self.inplace else Path(self.build_lib, "covey")
        package.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            # A copy, since autotools refuse a tree that is configured in place or has an odd path.
            copy = Path(folder, "source")
            shutil.copytree(
                SOURCE,
                copy,
                ignore=shutil.ignore_patterns(
                    ".*",
                    "build",
                    "dist",
                    "venv",
                    "config.status",
                    "config.h",
                    "*.o",
                    "*.lo",
                    "*.la",
                ),
            )
            commands = [
                [] if (copy / "configure").exists() else ["autoreconf", "--install"],
                [
                    "./configure",
                    "--disable-static",
                    "--without-cmocka",
                    "--disable-dependency-tracking",
                    *shlex.split(os.environ.get("COVEY_CONFIGURE", "")),
                ],
                ["make", f"-j{len(os.sched_getaffinity(0))}", "python-libraries"],
            ]
            for command in filter(None, commands):
                subprocess.run(command, cwd=copy, check=True)
            for built in (copy / ".libs/libcovey.so", copy / "covey-parquet"):
                (package / built.name).unlink(missing_ok=True)
                if built.exists():
                    subprocess.run(
                        ["strip", "--strip-debug", "-o", package / built.name, built], check=True
                    )


version = re.findall(r"AC_INIT\(\[Covey\], \[(.*?)\]", (SOURCE / "configure.ac").read_text())[0]
setup(
    version=version,
    ext_modules=[Extension("covey.libcovey", [])],
    cmdclass={"build_ext": BuildLibrary},
)
