#!/usr/bin/env python3
"""What `compact` costs, how `--update` compares with retraining, and whether drift is seen.

TABLES has NAME.train.csv and NAME.test.csv. The table that drifts must have both in the order of
time.
"""

import argparse
import json
import random
import subprocess
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from command import find_command

PORTIONS = 10


@dataclass(frozen=True)
class Trial:
    covey: Path
    scratch: Path
    train: Path
    test: Path
    target: str

    def run(self, *words: object) -> tuple[Any, float]:
        """The summary, and the seconds of the whole command."""
        started = time.perf_counter()
        command = [str(word) for word in (self.covey, *words, "--json", "--quiet")]
        done = subprocess.run(command, cwd=self.scratch, capture_output=True, check=True)
        return json.loads(done.stdout), time.perf_counter() - started

    def fit(self, table: Path, model: str) -> float:
        return self.run("train", table, "--target", self.target, "-o", model, "--no-history")[1]

    def update(self, table: Path, earlier: str, model: str) -> float:
        return self.run("train", table, "--update", earlier, "-o", model, "--no-history")[1]

    def loss(self, model: str, table: Path | None = None) -> float:
        scores = self.run("eval", model, table or self.test)[0]
        return float(scores.get("log_loss") or scores["rmse"])

    def part(self, table: Path, start: float, end: float) -> Path:
        header, *rows = table.read_text().splitlines(keepends=True)
        part = self.scratch / f"part-of-{table.name}"
        first, last = int(start * len(rows)), int(end * len(rows))
        part.write_text("".join([header, *rows[first:last]]))
        return part


def compact(trial: Trial) -> str:
    trial.fit(trial.train, "model.h5")
    summary, seconds = trial.run("compact", "model.h5", trial.train, "-o", "small.h5")
    big, small = summary["ensemble"], summary["compact"]
    return (
        f"{big['bytes'] / 1e6:.1f} MB | {small['bytes'] / big['bytes']:.3f} | "
        f"{1e6 * big['row_seconds']:.0f} µs | {small['row_seconds'] / big['row_seconds']:.3f} | "
        f"{trial.loss('small.h5') / trial.loss('model.h5') - 1:+.1%} | "
        f"{small['score'] / big['score'] - 1:+.1%} | {seconds:.0f} s"
    )


def grow(trial: Trial) -> str:
    trial.fit(trial.part(trial.train, 0, 1 / 1.1), "stale.h5")
    retraining = trial.fit(trial.train, "retrained.h5")
    updating = trial.update(trial.train, "stale.h5", "updated.h5")
    best = trial.loss("retrained.h5")
    return (
        f"{trial.loss('stale.h5') / best - 1:+.1%} | {trial.loss('updated.h5') / best - 1:+.1%} | "
        f"{updating / retraining:.2f}"
    )


def grow_alike(trial: Trial) -> str:
    """Shuffled first, so that the new rows are like the earlier ones."""
    header, *rows = trial.train.read_text().splitlines(keepends=True)
    random.Random(0).shuffle(rows)
    shuffled = trial.scratch / "shuffled.csv"
    shuffled.write_text("".join([header, *rows]))
    return grow(replace(trial, train=shuffled))


def follow(trial: Trial) -> str:
    """Each step is scored on the test rows of its own stretch of time, and of the next one."""
    step = 1 / (PORTIONS + 1)
    trial.fit(trial.part(trial.train, 0, step), "stale.h5")
    lines = []
    for i in range(1, PORTIONS + 1):
        portion = trial.part(trial.train, i * step, (i + 1) * step)
        trial.update(portion, "model.h5" if i > 1 else "stale.h5", "model.h5")
        cells = [f"{(trial.scratch / 'model.h5').stat().st_size / 1e6:.1f} MB"]
        for later in range(i, min(i + 1, PORTIONS) + 1):
            rows = trial.part(trial.test, later * step, (later + 1) * step)
            cells.append(f"{trial.loss('model.h5', rows) / trial.loss('stale.h5', rows):.3f}")
        lines.append(f"{i} | " + " | ".join(cells))
    return "\n".join(lines)


def quiet(trial: Trial) -> str:
    member = ("--member", "gbt:trees=50", "--folds", 1, "--no-history")
    trial.run("train", trial.train, "--target", trial.target, "-o", "model.h5", *member)
    words = [str(trial.covey), "predict", "model.h5", str(trial.test), "-o", "out.csv"]
    done = subprocess.run(words, cwd=trial.scratch, capture_output=True, check=True)
    return str(done.stderr.count(b"has drifted:"))


PARTS = {
    "compact": (compact, "Size | Ratio | One row | Ratio | Test loss | Estimate | Time"),
    "grow": (grow, "Stale | Updated | Time, of retraining's"),
    "grow-alike": (grow_alike, "Stale | Updated | Time, of retraining's"),
    "follow": (follow, "Step | Size | Loss, of the stale model's | In the next stretch"),
    "quiet": (quiet, "Warnings of drift"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("covey", type=find_command)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("folder", metavar="TABLES", type=lambda name: Path(name).resolve())
    parser.add_argument("tables", nargs="+", metavar="NAME=TARGET")
    arguments = parser.parse_args()
    measure, heading = PARTS[arguments.part]
    print(f"| Table | {heading} |")
    for table in arguments.tables:
        name, target = table.split("=", 1)
        files = (arguments.folder / f"{name}.{side}.csv" for side in ("train", "test"))
        with tempfile.TemporaryDirectory() as scratch:
            trial = Trial(arguments.covey, Path(scratch), next(files), next(files), target)
            for line in measure(trial).splitlines():
                print(f"| {name} | {line} |", flush=True)


if __name__ == "__main__":
    main()
