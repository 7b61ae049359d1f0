#!/usr/bin/env python3
"""Measures what is left on rank 0 when train and predict read a CSV file of a million rows.

All ranks run on this machine. Slow ranks are emulated with capped.py. Exits with status 1 if a
target is missed, or if any two runs give different bytes.
"""

import argparse
import hashlib
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from command import find_command

HERE = Path(__file__).resolve().parent
LIGHT_MEMBERS = ("--member", "gbt:trees=20", "--member", "linear")
TIMED = ('TIMEFORMAT="${PMI_RANK:-$PMIX_RANK} %U %S"; '
         '{ time "${@:2}" 2>&3; } 3>&2 2>>"$1"')


def write_table(path: Path, rows: int) -> None:
    """Twelve decimals, two counts, two categories and a class: about 110 bytes a row."""
    random = np.random.default_rng(1)
    x = random.normal(size=(rows, 12))
    colour, shop = random.integers(0, 8, rows), random.zipf(1.5, rows) % 200
    y = x[:, 0] + x[:, 1] * x[:, 2] + colour % 2 + random.normal(size=rows) > 0.5
    cells = np.column_stack([x, random.integers(0, 100, (rows, 2)), colour, shop, y])
    names = [*(f"x{i}" for i in range(12)), "a", "b", "colour", "shop", "y"]
    np.savetxt(path, cells, fmt="%.4f," * 12 + "%d,%d,c%d,shop%d,class%d", comments="",
               header=",".join(names))


@dataclass
class Study:
    arguments: argparse.Namespace
    scratch: Path
    digests: dict[str, set[str]] = field(default_factory=dict)
    misses: int = 0

    def run(self, job: str, ranks: int, wrapper: Sequence[object] = ()) -> float:
        """`job` is "train", or a mode of predict. Gives the seconds, with the launch."""
        table, model = self.scratch / "table.csv", self.scratch / "model.h5"
        output = model if job == "train" else self.scratch / "predictions.csv"
        words: list[object] = (["train", table, "--target", "y", *LIGHT_MEMBERS, "--no-history"]
                               if job == "train" else ["predict", model, table, "--mode", job])
        output.unlink(missing_ok=True)
        command = [self.arguments.mpiexec, "-n", ranks, *wrapper, self.arguments.covey, *words,
                   "-o", output, "--threads", 1, "--json"]
        started = time.perf_counter()
        finished = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                                  check=False)
        seconds = time.perf_counter() - started
        if finished.returncode != 0 or json.loads(finished.stdout)["rows"] != self.arguments.rows:
            raise SystemExit(f"{job} failed on {ranks} ranks:\n{finished.stderr}")
        digest = hashlib.sha256(output.read_bytes()).hexdigest()
        self.digests.setdefault(output.name, set()).add(digest)
        return seconds

    def tally(self, job: str, ranks: int, wrapper: Sequence[object]) -> list[list[float]]:
        """The lines that `wrapper` has each rank append to the file "tally", by rank."""
        (self.scratch / "tally").unlink(missing_ok=True)
        self.run(job, ranks, wrapper)
        return sorted(np.loadtxt(self.scratch / "tally").tolist())

    def judge(self, what: str, figures: str, value: float, target: str, met: bool) -> None:
        self.misses += not met
        print(f"| {what} | {figures} | {value:.2f} | {target}{'' if met else ', MISSED'} |",
              flush=True)


def measure_share(study: Study) -> None:
    for job in "train", "data":
        lines = study.tally(job, 16, ["bash", "-c", TIMED, "-", study.scratch / "tally"])
        seconds = [user + system for _, user, system in lines]
        share = seconds[0] / sum(seconds)
        study.judge(f"Rank 0's share of the CPU time, {job}, 16 ranks",
                    f"{seconds[0]:.2f} of {sum(seconds):.2f} s", share, "≤ 0.15", share <= 0.15)


def measure_speedup(study: Study) -> None:
    runs = [[study.run("data", ranks) for ranks in (1, 2)] for _ in range(3)]
    one, two = np.median(runs, axis=0)
    study.judge("Speed of predict on two ranks against one", f"{one:.2f} and {two:.2f} s",
                one / two, "≥ 1.7", one / two >= 1.7)


def measure_bytes(study: Study) -> None:
    counter = study.scratch / "count-bytes.so"
    subprocess.run([study.arguments.mpicc, "-shared", "-fPIC", HERE / "count-bytes.c", "-o",
                    counter], check=True)
    wrapper = ["env", f"LD_PRELOAD={counter}", f"BYTES_MOVED={study.scratch / 'tally'}"]
    for job in "train", "data", "model":
        few, many = (study.tally(job, ranks, wrapper)[0][1] for ranks in (8, 64))
        study.judge(f"Bytes through rank 0, {job}, 8 and 64 ranks",
                    f"{few / 1e6:.2f} and {many / 1e6:.2f} MB", many / few, "≤ 2", many <= 2 * few)


def measure_slow_root(study: Study, job: str) -> None:
    capped = [sys.executable, HERE / "capped.py", "--after", study.arguments.after]
    healthy, slow = (study.run(job, 8, [*capped, shares]) for shares in ("0.2", "0.2,0=0.02"))
    study.judge(f"Rank 0 ten times slower, {job}, 8 capped ranks",
                f"{healthy:.1f} and {slow:.1f} s", slow / healthy, "≤ 1.6", slow <= 1.6 * healthy)


PARTS: dict[str, Callable[[Study], None]] = {
    "share": measure_share,
    "speedup": measure_speedup,
    "bytes": measure_bytes,
    "slow-predict": lambda study: measure_slow_root(study, "data"),
    "slow-train": lambda study: measure_slow_root(study, "train"),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("covey", type=find_command, help="the command to measure")
    parser.add_argument("--only", action="append", choices=PARTS, help="a part; repeatable")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--after", type=float, default=0.8, metavar="SECONDS",
                        help="of the start, which holds MPI_Init, to leave uncapped (0.8)")
    parser.add_argument("--keep", type=Path, metavar="FOLDER",
                        help="keep the table and the model here, and use them if they are there")
    parser.add_argument("--mpiexec", default="mpiexec.mpich")
    parser.add_argument("--mpicc", default="mpicc.mpich")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        study = Study(arguments, (arguments.keep or Path(scratch)).resolve())
        study.scratch.mkdir(exist_ok=True)
        if not (study.scratch / "table.csv").exists():
            write_table(study.scratch / "table.csv", arguments.rows)
        if not (study.scratch / "model.h5").exists():
            study.run("train", 1)
        print("| What | Figures | Ratio | Target |\n|---|---|---|---|")
        for part in arguments.only or PARTS:
            PARTS[part](study)
    are_same = all(len(digests) == 1 for digests in study.digests.values())
    print(f"All runs gave the same bytes: {are_same}")
    return int(study.misses > 0 or not are_same)


if __name__ == "__main__":
    sys.exit(main())
