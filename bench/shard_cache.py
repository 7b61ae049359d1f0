#!/usr/bin/env python3
"""Trains under both schedules, and compares the bytes that the ranks' shard caches read.

Options that this script doesn't know go to `covey train`. Choose --memory and --shard-rows so that
only a few of the shards fit. Nodes are emulated: each rank is told a node's name, as under Slurm.
Exits with status 1 if fifo reads less than three times as much with a node for each rank, or if the
models differ.
"""

import argparse
import json
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from command import find_command
from measure import run

LEAST_RATIO = 3
SCHEDULES = ("longest", "fifo")


@dataclass(frozen=True)
class Outcome:
    hits: int
    misses: int
    bytes_read: int
    seconds: float
    model: bytes


def train(arguments: argparse.Namespace, options: list[str], schedule: str) -> Outcome:
    name_node = f'SLURMD_NODENAME=node$((PMI_RANK / {arguments.ranks_per_node})) exec "$@"'
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model.h5")
        trained = run(arguments.mpiexec, "-n", arguments.ranks, "sh", "-c", name_node, "-",
                      arguments.covey, "train", arguments.table, "--target", arguments.target,
                      "--threads", 1, "--schedule", schedule, "--no-history", "--quiet", "--json",
                      "-o", model, *options)
        counts = json.loads(trained.output)["shard_cache"]
        return Outcome(counts["hits"], counts["misses"], counts["bytes_read"], trained.seconds,
                       model.read_bytes())


def show(schedule: str, outcomes: list[Outcome]) -> int:
    """Prints the run with the median bytes, beside the median time, and returns those bytes."""
    middle = sorted(outcomes, key=lambda outcome: outcome.bytes_read)[len(outcomes) // 2]
    seconds = statistics.median(outcome.seconds for outcome in outcomes)
    print(f"| `{schedule}` | {middle.hits} | {middle.misses} | {middle.bytes_read / 1e6:.0f} MB "
          f"| {seconds:.1f} s |")
    return middle.bytes_read


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("covey", type=find_command, help="the command to measure")
    parser.add_argument("table", type=Path)
    parser.add_argument("target")
    parser.add_argument("--ranks", type=int, default=4)
    parser.add_argument("--ranks-per-node", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--mpiexec", default="mpiexec.mpich")
    arguments, options = parser.parse_known_args()
    runs: dict[str, list[Outcome]] = {schedule: [] for schedule in SCHEDULES}
    for schedule in SCHEDULES * arguments.repeats:
        runs[schedule].append(train(arguments, options, schedule))
    print("| `--schedule` | Hits | Misses | Read | Time |\n|---|---|---|---|---|")
    placed, plain = (show(schedule, runs[schedule]) for schedule in SCHEDULES)
    same = len({outcome.model for outcomes in runs.values() for outcome in outcomes}) == 1
    print(f"\nfifo reads {plain / placed:.2f}× as much. Same model: {same}.")
    return int(not same or (arguments.ranks_per_node == 1 and plain < LEAST_RATIO * placed))


if __name__ == "__main__":
    sys.exit(main())
