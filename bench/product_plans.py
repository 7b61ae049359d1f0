#!/usr/bin/env python3
"""Runs every code on 20 shapes and straggler patterns, against `auto` and against `covey plan`.

    make bench/products && bench/product_plans.py ./covey bench/products [CASE...]

Stragglers are emulated with capped.py. The plan is told the pattern, but `auto` is not. Exits with
status 1 if the chosen cases show a target to be missed.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from command import find_command

CODES = ("none", "polynomial", "mds", "matdot", "entangled", "replicate")
MARGIN, MOST_MISSES, MOST_MEDIAN_ERROR = 1.1, 0.1, 0.25
UNCAPPED_SECONDS = 0.6  # for MPI to start
CLOSE = 1.05  # further apart than this, auto and the best code run twice more


@dataclass(frozen=True)
class Pattern:
    name: str
    ranks: int
    shares: str  # for capped.py; empty if the ranks share the cores freely
    workers: str


PATTERNS = (
    Pattern("crowded", 8, "", "uniform:1,1"),
    Pattern("one slow", 5, "0.25,2=0.025", "slow:4,1,40"),
    Pattern("slow root", 4, "0.333,0=0.0333", "slow:3,1,30"),
    Pattern("uneven", 5, "0.333,1=0.125,2=0.25,3=0.167,4=0.2", "uniform:1.6,8.8"),
)
SHAPES = ("3072x3072x3072", "6144x6144x256", "512x512x60000", "48000x512x768", "512x32000x1024")
CASES = list(itertools.product(SHAPES, PATTERNS))


@dataclass(frozen=True)
class Run:
    method: str
    seconds: float


@dataclass(frozen=True)
class Case:
    arguments: argparse.Namespace
    folder: Path
    shape: str
    pattern: Pattern

    @property
    def output(self) -> Path:
        return self.folder / "C.h5"

    def operands(self) -> list[Path]:
        rows, columns, inner = map(int, self.shape.split("x"))
        paths = [self.folder / f"{name}-{self.shape}.h5" for name in "AB"]
        for seed, (path, shape) in enumerate(zip(paths, ((rows, inner), (inner, columns)))):
            if not path.exists():
                with h5py.File(path, "w") as file:
                    file["X"] = np.random.default_rng(seed).standard_normal(shape)
                subprocess.run(["sync", path], check=True)
        return paths

    def launch(self) -> "subprocess.Popen[str]":
        words = [self.arguments.mpiexec, "-n", self.pattern.ranks]
        if self.pattern.shares:
            capped = Path(__file__).with_name("capped.py")
            words += [sys.executable, capped, "--after", UNCAPPED_SECONDS, self.pattern.shares]
        words += [self.arguments.driver, *self.operands(), self.output]
        pipe = subprocess.PIPE
        return subprocess.Popen([*map(str, words)], stdin=pipe, stdout=pipe, text=True, bufsize=1)

    def multiply(self, ranks: "subprocess.Popen[str]", code: str) -> Run:
        assert ranks.stdin and ranks.stdout
        self.output.unlink(missing_ok=True)
        print(code, file=ranks.stdin)
        summary = json.loads(ranks.stdout.readline())
        return Run(method_of(summary), summary["seconds"])

    def plan(self) -> dict[str, float]:
        job = ["--matmul", self.shape, "--ranks", self.pattern.ranks, "--scratch", self.folder]
        ranks = ["--workers", self.pattern.workers]
        if not self.pattern.shares:
            ranks += ["--cores", str(len(os.sched_getaffinity(0)))]
        self.output.unlink(missing_ok=True)  # as before each run
        words = [*map(str, [self.arguments.covey, "plan", *job, *ranks, "--json"])]
        plan = json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout)
        worst_first = reversed(plan["candidates"])  # so that `none` keeps its best
        return {method_of(each): each["seconds"] for each in worst_first}

    def run_all(self) -> dict[str, Run]:
        with self.launch() as ranks:
            all_capped = time.monotonic() + 1.5 * UNCAPPED_SECONDS
            self.multiply(ranks, "none")  # which warms the ranks up
            time.sleep(max(all_capped - time.monotonic(), 0))
            runs = {code: self.multiply(ranks, code) for code in (*CODES, "auto")}
            best = min(CODES, key=lambda code: runs[code].seconds)
            if not 1 / CLOSE < runs["auto"].seconds / runs[best].seconds < CLOSE:
                for code in best, "auto":
                    three = [runs[code], self.multiply(ranks, code), self.multiply(ranks, code)]
                    runs[code] = sorted(three, key=lambda run: run.seconds)[1]
            ranks.communicate("end\n")
        return runs


def method_of(summary: dict[str, Any]) -> str:
    """`none` cuts its own tiles, whatever the split."""
    return "none" if summary["code"] == "none" else f"{summary['code']} {summary['split']}"


def measure(case: Case) -> tuple[float, list[float]]:
    """Prints a row, and returns auto's time over the best code's, and the plan's errors."""
    runs, planned = case.run_all(), case.plan()
    best = min(CODES, key=lambda code: runs[code].seconds)
    ratio = runs["auto"].seconds / runs[best].seconds
    cells = [f"{run.seconds:.2f} ({planned[run.method]:.2f})" for run in runs.values()]
    row = [case.shape, case.pattern.name, *cells, runs["auto"].method, f"{ratio:.2f}"]
    print(f"| {' | '.join(row)} |", flush=True)
    return ratio, [abs(planned[runs[code].method] / runs[code].seconds - 1) for code in CODES]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("covey", type=find_command, help="the command that plans")
    parser.add_argument("driver", type=find_command, help="the program products")
    parser.add_argument("cases", nargs="*", type=int, metavar="CASE", help="from 0 to 19 (all)")
    parser.add_argument("--mpiexec", default="mpiexec.mpich")
    parser.add_argument("--scratch", type=Path, help="a folder on the disk to measure")
    return parser.parse_intermixed_args()


def main() -> int:
    arguments = parse_arguments()
    chosen = [CASES[number] for number in arguments.cases] or CASES
    heads = ["Shape", "Ranks", *CODES, "auto", "auto chose", "auto over the best"]
    print(f"Seconds, measured (planned)\n\n| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as scratch:
        results = [measure(Case(arguments, Path(scratch), *case)) for case in chosen]
    misses = sum(ratio > MARGIN for ratio, _ in results)
    error = statistics.median(error for _, errors in results for error in errors)
    print(f"\nauto is within 10% of the best code in {len(results) - misses} of {len(results)}")
    print(f"The plan's median error is {error:.0%}; the target is {MOST_MEDIAN_ERROR:.0%}")
    return int(misses > MOST_MISSES * len(results) or error > MOST_MEDIAN_ERROR)


if __name__ == "__main__":
    sys.exit(main())
