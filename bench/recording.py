#!/usr/bin/env python3
"""Measures what recording costs: in time on long jobs, in CPU samples, and at a short job's start.

Exits with status 1 if a long job is shown to lose more than 1%, if more than 1% of its samples may
fall in recording, or if a short job may be delayed by more than 50 ms. The command must lie in its
build folder, and the part "samples" needs perf.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from scipy import stats

from command import find_command
from matmul import write_operands
from measure import run

MOST_COST = 0.01
MOST_DELAY = 0.050
PARTS = ("short", "samples", "long")
SAMPLES_A_SECOND = 399
RECORDING_OBJECTS = (
    "src/telemetry/**/*.o",
    "src/runtime/clock_fit.o",
    "src/runtime/logbook.o",
    "src/runtime/*_timer.o",
    "src/runtime/stopwatch.o",
)

# The kernel stays ready for perf events for a second, which would spare the next run its wait.
COOLING_SECONDS = 1.1

Words = list[object]
Maker = Callable[[Path, float], Words]  # writes the input of a job of some scale


@dataclass(frozen=True)
class Estimate:
    """With its 95% confidence interval."""

    value: float
    low: float
    high: float

    def text(self, factor: float, unit: str) -> str:
        value, low, high = (factor * number for number in (self.value, self.low, self.high))
        return f"{value:.2f}{unit} ({low:.2f} to {high:.2f})"


def mean_of(values: list[float]) -> Estimate:
    mean = statistics.mean(values)
    margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return Estimate(mean, mean - margin, mean + margin)


def training(folder: Path, scale: float) -> Words:
    """Small trees and batches, since recording looks at the clock after each."""
    random = np.random.default_rng(0)
    features = random.standard_normal((round(20_000 * min(scale, 1)), 16))
    with h5py.File(folder / "table.h5", "w") as file:
        file["X"] = features
        file["y"] = np.sin(features).sum(axis=1) + random.standard_normal(len(features))
    members = (
        f"gbt:trees={round(60 * scale) + 1},patience=0",
        f"forest:trees={round(4 * scale) + 1}",
        f"mlp:hidden=64x64,epochs={round(3 * scale) + 1},patience=0",
    )
    options = ["--target=y", "--no-history", *(f"--member={member}" for member in members)]
    return ["train", folder / "table.h5", *options]


def product(folder: Path, scale: float) -> Words:
    write_operands(folder, round(2000 * scale ** (1 / 3)))
    return ["matmul", f"{folder}/A.h5:/A", f"{folder}/B.h5:/B"]


JOBS: dict[str, Maker] = {"train": training, "matmul": product}


@dataclass(frozen=True)
class Bench:
    covey: Path
    mpiexec: str
    ranks: int
    folder: Path

    def seconds(self, job: Words, cores: list[int], recorded: bool, wrapper: Words) -> float:
        with tempfile.TemporaryDirectory(dir=self.folder) as outputs:
            output = f"{outputs}/out.h5" + (":/C" if job[0] == "matmul" else "")
            launcher = ("taskset", "-c", ",".join(map(str, cores)), self.mpiexec, "-n", self.ranks)
            options = ["--quiet", "-o", output] + ([] if recorded else ["--no-trace"])
            return run(*wrapper, *launcher, self.covey, *job, *options).seconds


def halves() -> list[list[int]]:
    cores = sorted(os.sched_getaffinity(0))
    count = max(len(cores) // 2, 1)
    return [cores[:count], cores[-count:]]


def size_job(bench: Bench, make: Maker, cores: list[int], seconds: float) -> Words:
    """Extrapolates from two small jobs, with a margin."""
    step = seconds / 20
    small, large = (bench.seconds(make(bench.folder, n * step), cores, False, []) for n in (1, 5))
    steps = 1 + 4 * (1.15 * seconds - small) / max(large - small, 0.1)
    return make(bench.folder, max(steps, 1) * step)


def measure_short_jobs(bench: Bench, pairs: int) -> bool:
    print("| Short job | Without recording | Delay |\n|---|---|---|")
    cores, met = sorted(os.sched_getaffinity(0)), True
    for name, make in JOBS.items():
        job = make(bench.folder, 0.01)
        times: dict[bool, list[float]] = {True: [], False: []}
        for pair in range(pairs):
            time.sleep(COOLING_SECONDS)
            for recorded in (True, False) if pair % 2 else (False, True):
                times[recorded].append(bench.seconds(job, cores, recorded, []))
        delay = mean_of([on - off for on, off in zip(times[True], times[False])])
        plain = statistics.mean(times[False])
        print(f"| {name} | {1000 * plain:.0f} ms | {delay.text(1000, ' ms')} |", flush=True)
        met &= delay.high <= MOST_DELAY
    return met


def functions_in(*files: Path) -> list[str]:
    lines = run("nm", "--defined-only", *files).output.splitlines()
    return [words[2] for words in map(str.split, lines) if len(words) == 3 and words[1] in "tT"]


def recording_functions(covey: Path) -> set[str]:
    """Leaves out names that other files use too: their callers give them away."""
    objects = [path for pattern in RECORDING_OBJECTS for path in covey.parent.glob(pattern)]
    if not objects:
        raise SystemExit(f"{covey} is not in its build folder")
    uses = Counter(functions_in(covey))
    return {name for name in functions_in(*objects) if uses[name] == 1}


def count_samples(profile: Path, recording: set[str]) -> tuple[int, Counter[str]]:
    """All samples, and those under a recording function, by the outermost such function."""
    command = ["perf", "script", "--no-inline", "--fields=comm,ip,sym", f"--input={profile}"]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    stacks = [stack.splitlines() for stack in listing.strip().split("\n\n")]
    culprits: Counter[str] = Counter()
    for stack in stacks:
        names = (frame.split()[-1] for frame in reversed(stack[1:]))
        culprits.update([name for name in names if name in recording][:1])
    return len(stacks), culprits


def measure_samples(bench: Bench, jobs: dict[str, Words]) -> bool:
    def profile(name: str, cores: list[int]) -> float:
        perf: Words = ["perf", "record", "--quiet", "--no-buildid", "--event=cpu-clock"]
        perf += [f"--freq={SAMPLES_A_SECOND}", "--call-graph=dwarf,16384"]
        return bench.seconds(jobs[name], cores, True, [*perf, "-o", bench.folder / name])

    with ThreadPoolExecutor() as threads:
        lengths = list(threads.map(profile, jobs, halves()))
    print("| Long job | Length | CPU samples | In recording | Most in |\n|---|---|---|---|---|")
    recording, met = recording_functions(bench.covey), True
    for name, seconds in zip(jobs, lengths):
        total, culprits = count_samples(bench.folder / name, recording)
        found = sum(culprits.values())
        share = Estimate(found / total, *stats.binomtest(found, total).proportion_ci())
        most = ", ".join(f"{function} {count}" for function, count in culprits.most_common(3))
        print(f"| {name} | {seconds:.0f} s | {total} | {share.text(100, '%')} | {most} |")
        met &= share.high <= MOST_COST
    return met


def measure_long_jobs(bench: Bench, jobs: dict[str, Words], pairs: int) -> bool:
    """The runs of a pair meet the same noise: they run at once, and swap cores for the next."""
    print("| Long job | Without recording | Cost in time |\n|---|---|---|")
    met = True
    for name, job in jobs.items():
        times = []
        for pair in range(pairs):
            cores = halves()[:: -1 if pair % 2 else 1]
            with ThreadPoolExecutor() as threads:
                both = threads.map(bench.seconds, [job, job], cores, (True, False), ([], []))
                times.append(tuple(both))
        cost = mean_of([on / off - 1 for on, off in times])
        plain = statistics.mean(off for _, off in times)
        print(f"| {name} | {plain:.1f} s | {cost.text(100, '%')} |", flush=True)
        met &= cost.low <= MOST_COST
    return met


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("covey", type=find_command, help="the command to measure")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--seconds", type=float, default=20, help="that a long job should take")
    parser.add_argument("--long-pairs", type=int, default=3)
    parser.add_argument("--short-pairs", type=int, default=8)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--mpiexec", default="mpiexec.mpich")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    met = []
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.covey, arguments.mpiexec, arguments.ranks, Path(scratch))
        if "short" in arguments.parts:
            met.append(measure_short_jobs(bench, arguments.short_pairs))
        if {"samples", "long"} & set(arguments.parts):
            jobs = {
                name: size_job(bench, make, halves()[0], arguments.seconds)
                for name, make in JOBS.items()
            }
        if "samples" in arguments.parts:
            print()
            met.append(measure_samples(bench, jobs))
        if "long" in arguments.parts:
            print()
            met.append(measure_long_jobs(bench, jobs, arguments.long_pairs))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
