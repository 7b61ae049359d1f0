#!/usr/bin/env python3
"""The bytes of messages through rank 0 in the tightly coupled jobs, on 8 and on 64 ranks of one
machine, for each step, or each tree.

    make bench/resident_rounds && bench/rank_zero.py BUILD/covey BUILD/bench/resident_rounds

Each job runs short and long, and the difference is divided by the rounds. Exits with status 1 if
any job's bytes more than double.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from command import find_command
from measure import run

RANKS = (8, 64)
MOST_GROWTH = 2
FEW_ROUNDS = 2

Command = tuple[object, ...]


@dataclass(frozen=True)
class Job:
    name: str
    command: Callable[[int], Command]  # from the rounds
    rounds: int


def write_table(path: Path, rows: int, columns: int, classes: int) -> Path:
    """Columns that are nearly alike, so that L-BFGS takes all its iterations."""
    random = np.random.default_rng(0)
    cells = random.normal(size=(rows, 1)) + random.normal(size=(rows, columns)) * np.logspace(
        0, -3, columns)
    scores = (cells - cells[:, -1:]) @ random.normal(size=(columns, classes))
    with h5py.File(path, "w") as file:
        file["x"] = cells.astype(np.float32)
        file["y"] = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    return path


def list_jobs(arguments: argparse.Namespace, scratch: Path) -> list[Job]:
    narrow = write_table(scratch / "narrow.h5", 100_000, 50, 2)
    batch = write_table(scratch / "batch.h5", 4_096, 50, 2)
    wide = write_table(scratch / "wide.h5", 5_000, 1_000, 10)
    matrix = scratch / "A.h5"
    with h5py.File(matrix, "w") as file:
        file["A"] = np.random.default_rng(0).uniform(-1, 1, (2048, 2048))

    def train(table: Path, member: str) -> Callable[[int], Command]:
        return lambda rounds: (
            arguments.covey, "train", table, "--target", "y", "--task", "classify", "--folds",
            1, "--member", member.format(rounds), "--threads", 1, "--quiet", "--no-history",
            "--no-trace", "-o", scratch / "model.h5")

    def apply(width: int) -> Callable[[int], Command]:
        return lambda rounds: (arguments.driver.resolve(), f"{matrix}:/A", width, rounds, 1, 0)

    linear = "linear:span=all,tolerance=0,iterations={}"
    return [
        Job("`mlp:span=all`, 512 × 512",
            train(batch, "mlp:span=all,hidden=512x512,batch=4096,patience=0,epochs={}"), 13),
        Job("`linear:span=all`, 1,000 columns, 10 classes", train(wide, linear), 30),
        Job("`linear:span=all`, 50 columns, 2 classes", train(narrow, linear), 30),
        Job("`gbt:span=all`, 50 columns", train(narrow, "gbt:span=all,patience=0,trees={}"), 10),
        Job("Operator, 2048², 16 columns", apply(16), 100),
        Job("Operator, 2048², 1 column", apply(1), 100),
    ]


def root_tally(arguments: argparse.Namespace, scratch: Path, ranks: int,
               command: Command) -> list[float]:
    tally = scratch / "tally"
    tally.unlink(missing_ok=True)
    run(arguments.mpiexec, "-n", ranks, "env", f"LD_PRELOAD={scratch / 'count-bytes.so'}",
        f"BYTES_MOVED={tally}", *command)
    return list(min(np.loadtxt(tally).tolist())[1:])


def measure(arguments: argparse.Namespace, scratch: Path, ranks: int,
            job: Job) -> tuple[float, float]:
    """Rank 0's bytes in a round, and its usual CPU seconds for an order."""
    short, long = (root_tally(arguments, scratch, ranks, job.command(FEW_ROUNDS + extra))
                   for extra in (0, job.rounds))
    return (long[0] - short[0]) / job.rounds, long[1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("covey", type=find_command, help="the command to measure")
    parser.add_argument("driver", type=Path, help="the program resident_rounds")
    parser.add_argument("--only", default="", help="the jobs with this in their name")
    parser.add_argument("--mpiexec", default="mpiexec.mpich")
    parser.add_argument("--mpicc", default="mpicc.mpich")
    arguments = parser.parse_args()
    print("| Job | 8 ranks | 64 ranks | Growth | CPU for an order |\n|---|---|---|---|---|")
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        counter = Path(__file__).with_name("count-bytes.c")
        run(arguments.mpicc, "-shared", "-fPIC", counter, "-o", scratch / "count-bytes.so")
        for job in list_jobs(arguments, scratch):
            if arguments.only not in job.name:
                continue
            (few, _), (many, order) = (measure(arguments, scratch, ranks, job) for ranks in RANKS)
            print(f"| {job.name} | {few / 1e3:,.0f} kB | {many / 1e3:,.0f} kB | {many / few:.1f} "
                  f"| {order * 1e6:.0f} µs |", flush=True)
            passed = passed and many <= MOST_GROWTH * few
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
