#!/usr/bin/env python3
"""Trains a preset on each real table of a folder, and prints its test loss beside LightGBM's.

The folder holds NAME.train.csv and NAME.test.csv for each NAME=TARGET that is given. Exits with
status 1 unless Covey's loss is the lower one on every table. Needs pandas and LightGBM.
"""

import argparse
import importlib
import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from measure import run


def lightgbm_loss(train: Path, test: Path, target: str, classifies: bool) -> tuple[float, float]:
    """The test loss and the seconds to read and fit, with defaults and native categories."""
    pandas, lightgbm = (importlib.import_module(name) for name in ("pandas", "lightgbm"))
    started = time.perf_counter()
    rows = pandas.read_csv(train)
    truth = rows.pop(target)
    kinds: dict[str, Any] = {
        name: rows[name].astype("category").dtype for name in rows.select_dtypes(exclude="number")
    }
    learner = lightgbm.LGBMClassifier if classifies else lightgbm.LGBMRegressor
    model = learner(verbose=-1, n_jobs=len(os.sched_getaffinity(0))).fit(rows.astype(kinds), truth)
    seconds = time.perf_counter() - started

    rows = pandas.read_csv(test)
    truth = rows.pop(target).to_numpy()
    if not classifies:
        return float(np.sqrt(np.mean((model.predict(rows.astype(kinds)) - truth) ** 2))), seconds
    of_truth = model.predict_proba(rows.astype(kinds))[model.classes_ == truth[:, None]]
    return float(-np.log(np.maximum(of_truth, 1e-15)).mean()), seconds


def compare(arguments: argparse.Namespace, name: str, target: str, model: Path) -> bool:
    train, test = (arguments.folder / f"{name}.{part}.csv" for part in ("train", "test"))
    launch = (arguments.mpiexec, "-n", len(os.sched_getaffinity(0)), arguments.covey)
    options = ("--target", target, "--preset", arguments.preset, "--quiet", "--json")
    trained = run(*launch, "train", train, *options, "-o", model)
    metric = json.loads(trained.output)["metric"]
    loss = json.loads(run(arguments.covey, "eval", model, test, "--json").output)[metric]
    peer_loss, peer_seconds = lightgbm_loss(train, test, target, metric == "log_loss")
    print(
        f"| {name} | {metric} | {loss:.5g} | {trained.seconds:.1f} s "
        f"| {peer_loss:.5g} | {peer_seconds:.1f} s |",
        flush=True,
    )
    return bool(loss < peer_loss)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("covey", type=Path, help="the command to measure")
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="+", metavar="NAME=TARGET")
    parser.add_argument("--preset", default="default")
    parser.add_argument("--mpiexec", default="mpiexec.mpich")
    arguments = parser.parse_args()
    print("| Table | Loss | Covey | Time | LightGBM | Time |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        pairs = [table.split("=", 1) for table in arguments.tables]
        won = [compare(arguments, name, target, Path(scratch, "m.h5")) for name, target in pairs]
    return int(not all(won))


if __name__ == "__main__":
    sys.exit(main())
