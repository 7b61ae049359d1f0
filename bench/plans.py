#!/usr/bin/env python3
"""Compares `covey plan` on first use with the wall time of the job, for the default preset.

The folder holds NAME.train.csv for each NAME=TARGET that is given. Exits with status 1 if a plan
is off by more than 30%.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from command import find_command
from measure import run

MOST_ERROR = 0.3


def compare(arguments: argparse.Namespace, name: str, target: str, scratch: Path) -> bool:
    table = arguments.folder / f"{name}.train.csv"
    job = (table, "--target", target, "--threads", 1, "--history", scratch / "history",
           "--scratch", scratch, "--quiet", "--json")
    plan = json.loads(run(arguments.covey, "plan", *job, "--ranks", arguments.ranks).output)
    launch = (arguments.mpiexec, "-n", arguments.ranks, arguments.covey)
    trained = run(*launch, "train", *job, "-o", scratch / "model.h5")
    if arguments.summaries:
        (arguments.summaries / f"{name}.json").write_text(trained.output, encoding="utf-8")
    error = plan["seconds"] / trained.seconds - 1
    print(
        f"| {name} | {plan['seconds']:.1f} s | {plan['low_seconds']:.1f} to "
        f"{plan['high_seconds']:.1f} s | {trained.seconds:.1f} s | {error:+.0%} "
        f"| {plan['root_memory_bytes'] / 2**20:.0f}M | {trained.peak_megabytes:.0f}M |",
        flush=True,
    )
    return bool(abs(error) <= MOST_ERROR)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("covey", type=find_command, help="the command to measure")
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="+", metavar="NAME=TARGET")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--summaries", type=Path, metavar="DIR",
                        help="keep each job's summary here, for bench/replay")
    parser.add_argument("--mpiexec", default="mpiexec.mpich")
    arguments = parser.parse_args()
    if arguments.summaries:
        arguments.summaries.mkdir(parents=True, exist_ok=True)
    print("| Table | Planned | Interval | Real | Error | Planned memory | Real |")
    print("|---|---|---|---|---|---|---|")
    close = []
    for name, target in (table.split("=", 1) for table in arguments.tables):
        with tempfile.TemporaryDirectory() as scratch:
            close.append(compare(arguments, name, target, Path(scratch)))
    return int(not all(close))


if __name__ == "__main__":
    sys.exit(main())
