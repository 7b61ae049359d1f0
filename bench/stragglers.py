#!/usr/bin/env python3
"""Trains on four capped ranks: healthy, with a slow one or root, a frozen one, and under fifo.

Options that this script doesn't know go to `covey train`. Choose a job that takes 30 s or more on
healthy ranks. Exits with status 1 if a straggler makes it take more than 1.5 times as long, or if
any run predicts differently.
"""

import argparse
import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from command import find_command
from measure import run

RANKS = 4
MOST_SLOWDOWN = 1.5
CASES = {
    "healthy": ("0.4", "longest"),
    "slow": ("0.4,2=0.04", "longest"),
    "slow-root": ("0.4,0=0.04", "longest"),
    "frozen": ("0.4,2=freeze@3", "longest"),
    "fifo": ("0.4", "fifo"),
}


@dataclass(frozen=True)
class Outcome:
    seconds: float
    not_waited_for: list[int]
    predictions: bytes


def train(arguments: argparse.Namespace, options: list[str], case: str) -> Outcome:
    shares, schedule = CASES[case]
    capped = (sys.executable, Path(__file__).with_name("capped.py"), shares)
    with tempfile.TemporaryDirectory() as scratch:
        model, predictions = Path(scratch, "model.h5"), Path(scratch, "predictions.csv")
        job = ("train", arguments.table, "--target", arguments.target, "--threads", 1, "--schedule",
               schedule, "--no-history", "--quiet", "--json", "-o", model, *options)
        trained = run(arguments.mpiexec, "-n", RANKS, *capped, arguments.covey, *job)
        run(arguments.covey, "predict", model, arguments.table, "--quiet", "--json",
            "-o", predictions)
        if arguments.summaries:
            (arguments.summaries / f"{case}.json").write_text(trained.output, encoding="utf-8")
        passed_over = json.loads(trained.output)["not_waited_for"]
        return Outcome(trained.seconds, passed_over, predictions.read_bytes())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("covey", type=find_command, help="the command to measure")
    parser.add_argument("table", type=Path)
    parser.add_argument("target")
    parser.add_argument("--only", action="append", choices=list(CASES)[1:],
                        help="run this case beside the healthy one; repeatable")
    parser.add_argument("--summaries", type=Path, metavar="DIR",
                        help="keep each job's summary here, for bench/replay")
    parser.add_argument("--mpiexec", default="mpiexec.mpich")
    arguments, options = parser.parse_known_args()
    if arguments.summaries:
        arguments.summaries.mkdir(parents=True, exist_ok=True)
    print("| Case | Time | Ratio | Not waited for | Same predictions |\n|---|---|---|---|---|")
    healthy, passed = train(arguments, options, "healthy"), True
    for case in ["healthy", *(arguments.only or list(CASES)[1:])]:
        outcome = healthy if case == "healthy" else train(arguments, options, case)
        ratio, same = outcome.seconds / healthy.seconds, outcome.predictions == healthy.predictions
        print(f"| {case} | {outcome.seconds:.1f} s | {ratio:.2f}× | {outcome.not_waited_for} "
              f"| {same} |", flush=True)
        passed = passed and same and (case == "fifo" or ratio <= MOST_SLOWDOWN)
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
