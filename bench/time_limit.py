#!/usr/bin/env python3
"""Trains the default preset under several time limits, and prints how long each job really took.

Exits with status 1 if a job, from launch to exit, took longer than its limit.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from command import find_command
from measure import run


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("covey", type=find_command, help="the command to measure")
    parser.add_argument("table", type=Path)
    parser.add_argument("target")
    parser.add_argument("limits", nargs="+", type=float, metavar="SECONDS")
    parser.add_argument("--mpiexec", default="mpiexec.mpich")
    arguments = parser.parse_args()
    launch = (arguments.mpiexec, "-n", len(os.sched_getaffinity(0)), arguments.covey, "train")
    job = (arguments.table, "--target", arguments.target, "--no-history", "--quiet", "--json")
    print("| Limit | Took | Members | Tasks cut short | Held-out loss |\n" + "|---" * 5 + "|")
    late = False
    with tempfile.TemporaryDirectory() as scratch:
        for limit in arguments.limits:
            finished = run(*launch, *job, "--time-limit", limit, "-o", Path(scratch, "model.h5"))
            summary = json.loads(finished.output)
            cut = sum(task["cut_short"] for task in summary["tasks"])
            print(
                f"| {limit:g} s | {finished.seconds:.1f} s | {len(summary['members'])} "
                f"| {cut} of {len(summary['tasks'])} | {summary['score']:.4g} |"
            )
            late |= finished.seconds > limit
    return int(late)


if __name__ == "__main__":
    sys.exit(main())
