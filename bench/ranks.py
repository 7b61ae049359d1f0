#!/usr/bin/env python3
"""Measures what ranks cost: one training job on few ranks, and on more ranks than cores.

Exits with status 1 if the crowded job takes more than 1.3 times as long, or gives another model.
"""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path

from command import find_command
from measure import run

CROWDING = 4
MOST_SLOWDOWN = 1.3


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("covey", type=find_command, help="the command to measure")
    parser.add_argument("table", type=Path)
    parser.add_argument("target")
    parser.add_argument("--mpiexec", default="mpiexec.mpich")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the median of")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    cores = len(os.sched_getaffinity(0))
    seconds: dict[int, list[float]] = {cores: [], CROWDING * cores: []}
    models = set()
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model.h5")
        job = ("train", arguments.table, "--target", arguments.target, "--quiet", "-o", model)
        for _ in range(arguments.repeats):
            for ranks, times in seconds.items():
                times.append(run(arguments.mpiexec, "-n", ranks, arguments.covey, *job).seconds)
                models.add(model.read_bytes())
    roomy, crowded = (statistics.median(times) for times in seconds.values())
    print(f"| {cores} ranks | {CROWDING * cores} ranks | Ratio | Same model |\n|---|---|---|---|")
    print(f"| {roomy:.1f} s | {crowded:.1f} s | {crowded / roomy:.2f}× | {len(models) == 1} |")
    return int(crowded > MOST_SLOWDOWN * roomy or len(models) > 1)


if __name__ == "__main__":
    sys.exit(main())
