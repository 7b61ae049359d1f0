#!/usr/bin/env python3
"""Predicts in the modes data and coded on four capped ranks: healthy, with a slow one, and with a
frozen one.

Choose a job that takes over a second. Exits with status 1 if the modes differ by more than 1e-4,
of a probability or of the predictions' standard deviation.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from command import find_command
from measure import run

RANKS = 4
MOST_DIFFERENCE = 1e-4
CASES = {"healthy": "0.4", "slow": "0.4,2=0.04", "frozen": "0.4,2=freeze@1"}


def predict(arguments: argparse.Namespace, shares: str, mode: str, output: Path) -> Any:
    """The job's summary."""
    capped = (sys.executable, Path(__file__).with_name("capped.py"), "--after", 0.3, shares)
    job = ("predict", arguments.model, arguments.table, "--mode", mode, "--threads", 1, "--quiet",
           "--json", "-o", output)
    return json.loads(run(arguments.mpiexec, "-n", RANKS, *capped, arguments.covey, *job).output)


def difference(plain: Path, coded: Path) -> float:
    with plain.open(encoding="utf-8") as lines:
        width = len(lines.readline().split(","))
    columns = range(1, width) if width > 1 else [0]
    expected, found = (np.loadtxt(path, delimiter=",", skiprows=1, usecols=list(columns))
                       for path in (plain, coded))
    return float(np.abs(found - expected).max() / (1 if width > 1 else expected.std()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("covey", type=find_command, help="the command to measure")
    parser.add_argument("model", type=Path, help="with a wide MLP")
    parser.add_argument("table", type=Path)
    parser.add_argument("--only", action="append", choices=list(CASES), help="repeatable")
    parser.add_argument("--mpiexec", default="mpiexec.mpich")
    arguments = parser.parse_args()
    print("| Case | `data` | `coded` | Decoded blocks | Difference |\n|---|---|---|---|---|")
    passed = True
    for case in arguments.only or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            outputs = {mode: Path(scratch, f"{mode}.csv") for mode in ("data", "coded")}
            plain, coded = (predict(arguments, CASES[case], *job) for job in outputs.items())
            gap = difference(*outputs.values())
        print(f"| {case} | {plain['seconds']:.1f} s | {coded['seconds']:.1f} s "
              f"| {coded['decoded_blocks']} | {gap:.0e} |", flush=True)
        passed = passed and gap <= MOST_DIFFERENCE
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
