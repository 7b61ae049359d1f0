#!/usr/bin/env python3
"""Measures reading a large CSV file, ten times the rows, and what a second rank adds.

Exits with status 1 if a ratio misses its target. Needs numpy, h5py and pandas.
"""

import argparse
import importlib
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import tables
from command import find_command
from measure import run

BOOSTED = "gbt:trees=100,leaves=63,rate=0.1,patience=0"
QUIETLY = ("--threads", 1, "--quiet", "--no-history")

Ratios = dict[str, float]

# The most that each ratio may be.
TARGETS = {
    "Importing a CSV file, over pandas.read_csv": 1,
    "Importing it on two ranks, over one": 0.8,
    "Time at ten times the rows": 12,
    "Memory at ten times the rows": 10,
    "Two ranks, over two jobs side by side": 1 / 0.9,
}
READING, SHARED_READING, TIME, MEMORY, RANKS = TARGETS


def write_csv(table: Path, path: Path) -> None:
    rows = importlib.import_module("pandas").DataFrame(tables.read(table, "X")).add_prefix("x")
    rows.assign(y=tables.read(table, "y")).to_csv(path, index=False)


def reading(covey: Path, folder: Path, scratch: Path, mpiexec: str) -> Ratios:
    """Covey also bins the table and writes it out."""
    pandas = importlib.import_module("pandas")
    path = folder / "tall.train.csv"
    if not path.exists():
        write_csv(tables.provide("tall", folder).train, path)
    started = time.perf_counter()
    pandas.read_csv(path)
    peer_seconds = time.perf_counter() - started
    job = (covey, "import", path, "--threads", 1, "-o", scratch / "table.h5")
    alone, shared = run(*job).seconds, run(mpiexec, "-n", 2, *job).seconds
    return {READING: alone / peer_seconds, SHARED_READING: shared / alone}


def growth(covey: Path, folder: Path, scratch: Path) -> Ratios:
    job = ("--target", "y", "--folds", 1, "--member", BOOSTED, *QUIETLY, "-o", scratch / "model.h5")
    paths = [tables.provide(name, folder).train for name in ("short", "tall")]
    short, tall = (run(covey, "train", path, *job) for path in paths)
    return {TIME: tall.seconds / short.seconds, MEMORY: tall.peak_megabytes / short.peak_megabytes}


def second_rank(covey: Path, folder: Path, scratch: Path, mpiexec: str) -> Ratios:
    def train(launch: tuple[object, ...], members: int, output: str) -> float:
        job = ("--target", "y", "--folds", 4, "--member", f"{BOOSTED},count={members}", *QUIETLY)
        return run(*launch, covey, "train", table, *job, "-o", scratch / output).seconds

    table = tables.provide("short", folder).train
    with ThreadPoolExecutor() as both:
        side_by_side = max(both.map(lambda output: train((), 1, output), ("a.h5", "b.h5")))
    return {RANKS: train((mpiexec, "-n", 2), 2, "a.h5") / side_by_side}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("covey", type=find_command, help="the command to measure")
    parser.add_argument("--mpiexec", default="mpiexec.mpich")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the median of")
    parser.add_argument("--tables", type=Path, help="a folder that keeps tables between runs")
    arguments = parser.parse_args()
    parts: list[Callable[[Path, Path, Path], Ratios]] = [
        partial(reading, mpiexec=arguments.mpiexec),
        growth,
        partial(second_rank, mpiexec=arguments.mpiexec),
    ]
    print("| Ratio | Measured | At most |\n|---|---|---|")
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        where = (arguments.covey, arguments.tables or Path(scratch), Path(scratch))
        for part in parts:
            runs = [part(*where) for _ in range(arguments.repeats)]
            for name in runs[0]:
                ratio = statistics.median(ratios[name] for ratios in runs)
                print(f"| {name} | {ratio:.2f} | {TARGETS[name]:.3g} |", flush=True)
                missed |= ratio > TARGETS[name]
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
