#!/usr/bin/env python3
"""Trains presets on each real table of a folder, and prints their test losses beside the peers'.

The folder holds NAME.train.csv and NAME.test.csv for each NAME=TARGET that is given. Everything
runs on the cores that this process may use. Exits with status 1 unless the last preset's loss is
lower than each peer's on every table. Needs pandas, LightGBM and scikit-learn.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from command import find_command
from measure import run
from tables import Table

CORES = len(os.sched_getaffinity(0))
SMALLEST_PROBABILITY = 1e-7  # as in `covey eval`


class Outcome(NamedTuple):
    loss: float
    seconds: float


def make_peer(name: str, classifies: bool) -> Any:
    """With its defaults."""
    role = "Classifier" if classifies else "Regressor"
    if name == "LightGBM":
        return getattr(import_module("lightgbm"), f"LGBM{role}")(verbose=-1, n_jobs=CORES)
    forest = getattr(import_module("sklearn.ensemble"), f"RandomForest{role}")
    return forest(random_state=0, n_jobs=CORES)


def run_peer(name: str, table: Table, classifies: bool) -> Outcome:
    """Times reading and fitting. LightGBM gets native categories, and the forest one-hots."""
    pandas, model = import_module("pandas"), make_peer(name, classifies)
    started = time.perf_counter()
    rows = pandas.read_csv(table.train)
    truth = rows.pop(table.target)
    texts = rows.select_dtypes(exclude="number")
    kinds = {text: rows[text].astype("category").dtype for text in texts}

    def encode(cells: Any) -> Any:
        cells = cells.astype(kinds)
        return cells if name == "LightGBM" else pandas.get_dummies(cells)

    model.fit(encode(rows), truth)
    seconds = time.perf_counter() - started

    rows = pandas.read_csv(table.test)
    truth = rows.pop(table.target).to_numpy()
    if not classifies:
        return Outcome(np.sqrt(np.mean((model.predict(encode(rows)) - truth) ** 2)), seconds)
    of_truth = (model.predict_proba(encode(rows)) * (model.classes_ == truth[:, None])).sum(axis=1)
    return Outcome(-np.log(np.maximum(of_truth, SMALLEST_PROBABILITY)).mean(), seconds)


def run_preset(arguments: argparse.Namespace, preset: str, table: Table) -> tuple[str, Outcome]:
    """Also returns the name of the loss."""
    launch = (arguments.mpiexec, "-n", CORES, arguments.covey)
    options = ("--target", table.target, "--preset", preset, "--quiet", "--json")
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model.h5")
        trained = run(*launch, "train", table.train, *options, "--no-history", "-o", model)
        scores = json.loads(run(arguments.covey, "eval", model, table.test, "--json").output)
    metric = json.loads(trained.output)["metric"]
    return metric, Outcome(scores[metric], trained.seconds)


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def compare(arguments: argparse.Namespace, name: str, target: str) -> list[Outcome]:
    """Prints a table's row, and returns the outcomes of the presets and then of the peers."""
    train, test = (arguments.folder / f"{name}.{part}.csv" for part in ("train", "test"))
    table = Table(train, test, target)
    outcomes = []
    for preset in arguments.presets:
        metric, outcome = run_preset(arguments, preset, table)
        outcomes.append(outcome)
    outcomes += [run_peer(peer, table, metric == "log_loss") for peer in arguments.peers]
    print_row(name, metric, *(f"{loss:.5g} | {seconds:.2f} s" for loss, seconds in outcomes))
    return outcomes


def print_ratios(names: list[str], outcomes: list[list[Outcome]], preset_count: int) -> None:
    """Each preset over each other contender that is not a later preset."""
    measured = np.array(outcomes)
    print()
    print_row("Ratio", "Loss, geometric mean", "Worst", "Tables won", "Time, geometric mean")
    print("|---" * 5 + "|")
    for ours in range(preset_count):
        for other in (*range(ours), *range(preset_count, len(names))):
            ratios = measured[:, ours] / measured[:, other]
            loss, seconds = np.exp(np.log(ratios).mean(axis=0))
            worst, won = ratios[:, 0].max(), f"{(ratios[:, 0] < 1).sum()} of {len(ratios)}"
            pair = f"{names[ours]} / {names[other]}"
            print_row(pair, f"{loss:.3f}", f"{worst:.3f}", won, f"{seconds:.1f}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("covey", type=find_command, help="the command to measure")
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="+", metavar="NAME=TARGET")
    parser.add_argument("--presets", nargs="+", default=["default"], metavar="PRESET")
    parser.add_argument("--peers", nargs="*", default=["LightGBM"], choices=["LightGBM", "forest"])
    parser.add_argument("--mpiexec", default="mpiexec.mpich")
    arguments = parser.parse_args()
    names, count = arguments.presets + arguments.peers, len(arguments.presets)
    print_row("Table", "Loss", *(f"{name} | Time" for name in names))
    print("|---" * (2 + 2 * len(names)) + "|")
    outcomes = [compare(arguments, *table.split("=", 1)) for table in arguments.tables]
    print_ratios(names, outcomes, count)
    return int(any(row[count - 1].loss >= peer.loss for row in outcomes for peer in row[count:]))


if __name__ == "__main__":
    sys.exit(main())
