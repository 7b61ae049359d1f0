#!/usr/bin/env python3
"""Predicts in the modes data and coded on four capped ranks: healthy, with a slow one or root,
and with a frozen one.

Choose a job that takes some seconds. Exits with status 1 if the modes give different bytes, or if
coded takes over twice as long.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from command import find_command
from measure import run

RANKS = 4
MOST_RATIO = 2
CASES = {"healthy": "0.4", "slow": "0.4,2=0.04", "slow-root": "0.4,0=0.04",
         "frozen": "0.4,2=freeze@2"}


def predict(arguments: argparse.Namespace, shares: str, mode: str, output: Path) -> Any:
    """The job's summary."""
    capped = (sys.executable, Path(__file__).with_name("capped.py"), "--after", 0.3, shares)
    job = ("predict", arguments.model, arguments.table, "--mode", mode, "--threads", 1, "--quiet",
           "--json", "-o", output)
    return json.loads(run(arguments.mpiexec, "-n", RANKS, *capped, arguments.covey, *job).output)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("covey", type=find_command, help="the command to measure")
    parser.add_argument("model", type=Path, help="with a wide MLP")
    parser.add_argument("table", type=Path)
    parser.add_argument("--only", action="append", choices=list(CASES), help="repeatable")
    parser.add_argument("--mpiexec", default="mpiexec.mpich")
    arguments = parser.parse_args()
    print("| Case | `data` | `coded` | Ratio | Same bytes |\n|---|---|---|---|---|")
    passed = True
    for case in arguments.only or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            outputs = {mode: Path(scratch, f"{mode}.csv") for mode in ("data", "coded")}
            plain, coded = (predict(arguments, CASES[case], *job) for job in outputs.items())
            same = outputs["data"].read_bytes() == outputs["coded"].read_bytes()
        ratio = coded["seconds"] / plain["seconds"]
        print(f"| {case} | {plain['seconds']:.1f} s | {coded['seconds']:.1f} s | {ratio:.2f} "
              f"| {same} |", flush=True)
        passed = passed and same and ratio <= MOST_RATIO
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
