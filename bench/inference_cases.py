"""Seeded prediction jobs of varied shape, and their times in each mode on capped ranks."""

import json
import math
import random
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from measure import run

Json = dict[str, Any]

MOST_CELLS = 12_000_000
HEAVY_EVERY = 6  # a large model with few rows, where dividing the model can win
CORES_TO_SHARE = 1.6  # of two, so that what a slow rank leaves doesn't speed up the others


def log_uniform(draws: random.Random, lowest: float, highest: float) -> int:
    return round(math.exp(draws.uniform(math.log(lowest), math.log(highest))))


def draw_member(draws: random.Random, kind: str, classes: int) -> str:
    if kind == "gbt":
        trees = log_uniform(draws, 100, 500) // max(classes - 1, 1)
        return f"gbt:trees={trees},leaves={log_uniform(draws, 8, 128)},min_leaf=3,patience=0"
    if kind in ("forest", "extra"):
        return f"{kind}:trees={log_uniform(draws, 10, 80)},min_leaf={log_uniform(draws, 1, 12)}"
    if kind == "linear":
        return kind
    width = 32 * (log_uniform(draws, 8, 48) if kind == "wide" else log_uniform(draws, 1, 7))
    hidden = "x".join([str(width)] * draws.randint(2, 3))
    return f"mlp:hidden={hidden},epochs=1,batch=256,embed={draws.choice([0, 4, 8])}"


def draw_shares(draws: random.Random) -> list[float]:
    """Even ranks, uneven ones, or one straggler."""
    weights = [1.0] * draws.randint(2, 4)
    pattern = draws.randrange(3)
    if pattern == 1:
        weights = [draws.uniform(0.4, 1) for _ in weights]
    elif pattern == 2:
        weights[draws.randrange(len(weights))] = draws.uniform(0.2, 0.5)
    cores = CORES_TO_SHARE * draws.uniform(0.75, 1)
    return [round(min(cores * weight / sum(weights), 0.85), 2) for weight in weights]


def write_table(path: Path, rows: int, features: int, classes: int) -> None:
    numbers = np.random.default_rng(rows)
    cells = numbers.standard_normal((rows, features), dtype=np.float32)
    target = cells[:, 0] * cells[:, 1] + np.sin(2 * cells[:, 2]) + numbers.standard_normal(rows)
    if classes:
        target = target.argsort().argsort() * classes // rows
    with h5py.File(path, "w") as table:
        table["X"], table["y"] = cells, target


@dataclass(frozen=True)
class Case:
    seed: int
    features: int
    classes: int  # 0 for regression
    training_rows: int
    members: list[str]
    shares: list[float]
    uncapped_seconds: float  # that the rows are chosen to take
    output: str

    @staticmethod
    def drawn(seed: int) -> "Case":
        draws = random.Random(f"inference/{seed}")
        classes = draws.choice([0, 0, 2, 2, 3, 6])
        if seed % HEAVY_EVERY == HEAVY_EVERY - 1:
            widths = [64 * draws.randint(16, 24) for _ in range(draws.randint(4, 7))]
            return Case(seed, log_uniform(draws, 6, 48), classes, 64,
                        [f"mlp:hidden={w}x{w}x{w},epochs=1,batch=64" for w in widths],
                        draw_shares(draws), draws.uniform(0.2, 0.3), "out.csv")
        menu = draws.choice([["gbt", "forest", "extra"], ["mlp", "wide"],
                             ["gbt", "gbt", "forest", "extra", "mlp", "wide", "linear"]])
        kinds = ["gbt" if menu[0] == "gbt" else "wide", *draws.choices(menu, k=draws.randint(0, 6))]
        return Case(seed, log_uniform(draws, 6, 48), classes,
                    log_uniform(draws, 600, 1200 if "wide" in kinds else 6000),
                    [draw_member(draws, kind, classes) for kind in kinds], draw_shares(draws),
                    draws.uniform(0.24, 0.42), draws.choice(["out.csv", "out.h5"]))


@dataclass(frozen=True)
class Rig:
    covey: Path
    folder: Path  # keeps the models
    mpiexec: str

    def model(self, case: Case) -> Path:
        path = self.folder / f"model-{case.seed}.h5"
        if not path.exists():
            table = self.folder / f"train-{case.seed}.h5"
            write_table(table, case.training_rows, case.features, case.classes)
            members = [word for member in case.members for word in ("--member", member)]
            run(self.covey, "train", table, "--target", "y", "--folds", 1, *members, "--task",
                "classify" if case.classes else "regress", "--threads", 1, "--no-history",
                "--no-trace", "--quiet", "-o", path)
            table.unlink()
        return path

    def rows(self, case: Case) -> Path:
        """As many as take about the case's time, going by the plan for a few."""
        path, few = self.folder / "rows.h5", 2048
        write_table(path, few, case.features, 0)
        plan = json.loads(run(self.covey, "plan", "--predict", self.model(case), path, "--ranks", 1,
                              "--json").output)
        row_seconds = sum(plan["choice"]["workload"]["row_seconds"].values())
        rows = round(case.uncapped_seconds * len(case.shares) / row_seconds)
        write_table(path, min(rows, MOST_CELLS // case.features), case.features, 0)
        return path

    def predict(self, case: Case, rows: Path, mode: str) -> Json:
        shares = ",".join(["1", *(f"{rank}={share}" for rank, share in enumerate(case.shares))])
        capped = (sys.executable, "-S", Path(__file__).with_name("capped.py"), "--after", 0, shares)
        summary: Json = json.loads(
            run(self.mpiexec, "-n", len(case.shares), *capped, self.covey, "predict",
                self.model(case), rows, "--mode", mode, "--threads", 1, "--no-trace", "--quiet",
                "--json", "-o", self.folder / case.output).output)
        return summary

    def measure(self, case: Case, repeat_pick: bool) -> Json:
        """The summary of `auto`, and that of each mode that it weighed."""
        rows = self.rows(case)
        auto = self.predict(case, rows, "auto")
        forced = {mode: self.predict(case, rows, mode) if repeat_pick or mode != auto["mode"]
                  else auto for mode in auto["predicted_seconds"]}
        return {"seed": case.seed, "shares": case.shares, "auto": auto, "forced": forced}
