#!/usr/bin/env python3
"""The time to explain a row of one boosted model, beside LightGBM's pred_contrib, on one thread;
and how far the values are from those of a hundred times the samples."""

import argparse
import time
from pathlib import Path
from typing import Any, Callable

import covey
import lightgbm
import numpy as np
import pandas as pd

TREES, LEAVES, RATE, ROWS, CHECKED_ROWS = 300, 31, 0.05, 400, 50


def milliseconds_a_row(*acts: Callable[[], Any]) -> Any:
    """The least of five turns each."""
    times = []
    for act in acts * 5:
        started = time.perf_counter()
        act()
        times.append(1000 * (time.perf_counter() - started) / ROWS)
    return np.reshape(times, (5, -1)).min(axis=0)


def measure(path: Path, target: str) -> str:
    table = pd.read_csv(path)
    y = table.pop(target)
    coded = table.astype({name: "category" for name in table.select_dtypes(exclude="number")})
    classifies = y.nunique() == 2
    peer = lightgbm.train(
        {
            "objective": "binary" if classifies else "l2",
            "num_leaves": LEAVES,
            "learning_rate": RATE,
            "verbose": -1,
        },
        lightgbm.Dataset(coded, pd.factorize(y)[0] if classifies else y),
        TREES,
    )
    model = (covey.Classifier if classifies else covey.Regressor)(
        members=[f"gbt:trees={TREES},leaves={LEAVES},rate={RATE}"], folds=1, n_jobs=1, verbose=False
    ).fit(table, y)
    rows, peer_rows = (each.sample(ROWS, random_state=0) for each in (table, coded))
    ours, theirs = milliseconds_a_row(
        lambda: model.explain(rows),
        lambda: peer.predict(peer_rows, pred_contrib=True, num_threads=1),
    )
    deviation = model.explain(rows).sum(axis=1).std()
    errors = model.explain(rows[:CHECKED_ROWS]) - model.explain(
        rows[:CHECKED_ROWS], samples=200_000
    )
    errors = errors.iloc[:, 1:].abs().to_numpy() / deviation
    return (
        f"| {path.name.split('.')[0]} | {table.shape[1]} | {ours:.2f} | {theirs:.2f} | "
        f"{ours / theirs:.2f} | {np.sqrt(np.mean(errors**2)):.1%} | {errors.max():.1%} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "tables", nargs="+", metavar="FILE.csv:TARGET", help="of a regression, or of two classes"
    )
    tables = parser.parse_args().tables
    print("| Table | Features | Covey, ms | LightGBM, ms | Ratio | Error, RMS | Largest |")
    for table in tables:
        path, target = table.rsplit(":", 1)
        print(measure(Path(path), target), flush=True)


if __name__ == "__main__":
    main()
