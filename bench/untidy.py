#!/usr/bin/env python3
"""Measures what Covey makes of real tables, beside LightGBM in the same run.

The folder holds NAME.train.csv and NAME.test.csv for each name in the file of targets, which is a
JSON object of [TARGET, "classify" or "regress"]. The parts are:

  default    the default preset's test loss and CPU time, beside a prepared LightGBM's
  losses     one boosted model under each loss, beside LightGBM's under the same
  intervals  how many test rows lie between the quantiles 0.1 and 0.9
  search     `best` at 1, 4 and 16 times the default's time
  forecasts  how far the predicted times of fits are from the real ones, with no history

Exits with status 1 if a target is missed. Needs pandas, LightGBM and scikit-learn.
"""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from command import find_command
from measure import Finished, run

LOSSES = {
    "absolute": ("mae", "l1"),
    "poisson": ("poisson_deviance", "poisson"),
    "tweedie": ("tweedie_deviance", "tweedie"),
}
FIXED_MEMBERS = (
    "gbt:trees=600,patience=0",
    "gbt:trees=150,leaves=127,columns=0.5,patience=0",
    "mlp:hidden=128x128,epochs=12,patience=0",
    "forest:trees=40",
)
STOPPING_MEMBERS = (
    "gbt:trees=5000,rate=0.02,patience=100",
    "gbt:trees=3000,rate=0.03,leaves=127,columns=0.5,patience=60",
)


class Case(NamedTuple):
    name: str
    train: Path
    test: Path
    target: str
    task: str


class Trial(NamedTuple):
    finished: Finished
    summary: dict[str, Any]
    scores: dict[str, Any]

    @property
    def loss(self) -> float:
        return float(self.scores.get("log_loss") or self.scores["rmse"])


def try_covey(covey: Path, case: Case, *options: object) -> Trial:
    """One rank, on all the cores that this process may use."""
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model.h5")
        job = (case.train, "--target", case.target, "--task", case.task, "--no-history")
        finished = run(covey, "train", *job, *options, "--quiet", "--json", "-o", model)
        scores = run("sh", "-c", '"$@" 2>/dev/null', "-", covey, "eval", model, case.test, "--json")
    return Trial(finished, json.loads(finished.output), json.loads(scores.output))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def geometric_mean(ratios: list[float]) -> float:
    return float(np.exp(np.log(ratios).mean())) if ratios else 1


def try_earlier(arguments: argparse.Namespace, case: Case) -> Trial | None:
    try:
        return try_covey(arguments.earlier, case) if arguments.earlier else None
    except SystemExit:
        return None


def measure_default(arguments: argparse.Namespace, cases: list[Case]) -> bool:
    lines = arguments.records.read_text().splitlines() if arguments.records else []
    records = [json.loads(line) for line in lines]
    print_head("Table", "Covey", "Earlier Covey", "Prepared LightGBM", "Lowest other", "Ratio")
    losses, times = [], []
    for case in cases:
        ours, earlier = try_covey(arguments.covey, case), try_earlier(arguments, case)
        peer = run(sys.executable, Path(__file__).with_name("prepared_peer.py"), *case[1:])
        others = [each["loss"] for each in records if each["table"] == case.name]
        lowest = min([*others, float(peer.output), earlier.loss if earlier else np.inf])
        losses.append(ours.loss / lowest)
        if earlier:
            times.append(ours.finished.cpu_seconds / earlier.finished.cpu_seconds)
        print_row(
            case.name,
            f"{ours.loss:.5g} ({ours.finished.cpu_seconds:.0f} s)",
            f"{earlier.loss:.5g} ({earlier.finished.cpu_seconds:.0f} s)" if earlier else "",
            f"{float(peer.output):.5g} ({peer.cpu_seconds:.0f} s)",
            f"{lowest:.5g}",
            f"{losses[-1]:.3f}",
        )
    loss, time = geometric_mean(losses), geometric_mean(times)
    print(f"\nLoss: {loss:.3f} of the lowest other, at worst {max(losses):.3f}.")
    print(f"CPU time: {time:.2f} of the earlier Covey's.")
    return loss <= 0.99 and max(losses) <= 1.05 and time <= 2


def lightgbm_predictions(case: Case, **settings: object) -> tuple[Any, Any]:
    """The test table's truth, and the mean of five early-stopped folds."""
    pandas, lightgbm = import_module("pandas"), import_module("lightgbm")
    known = pandas.read_csv(case.train)
    table = pandas.concat([known, pandas.read_csv(case.test)], ignore_index=True)
    truth, count = table.pop(case.target).to_numpy(), len(known)
    table = table.astype({name: "category" for name in table.select_dtypes(exclude="number")})
    folds = np.arange(count) % 5
    settings.update(learning_rate=0.05, verbose=-1)
    models = lightgbm.cv(
        settings,
        lightgbm.Dataset(table[:count], truth[:count]),
        2000,
        [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(5)],
        callbacks=[lightgbm.early_stopping(50, verbose=False)],
        return_cvbooster=True,
    )["cvbooster"]
    each = models.predict(table[count:], num_iteration=models.best_iteration)
    return truth[count:], np.mean(each, axis=0)


def measure_losses(arguments: argparse.Namespace, cases: list[Case]) -> bool:
    metrics = import_module("sklearn.metrics")
    judges: dict[str, Callable[[Any, Any], float]] = {
        "absolute": metrics.mean_absolute_error,
        "poisson": metrics.mean_poisson_deviance,
        "tweedie": partial(metrics.mean_tweedie_deviance, power=1.5),
    }
    member = ("--folds", 5, "--member", "gbt:trees=2000,features=none")
    print_head("Table", "Loss", "Covey", "LightGBM", "Ratio")
    ratios: dict[str, list[float]] = {}
    for case in cases:
        pairs = {}
        for loss, (metric, objective) in LOSSES.items():
            ours = try_covey(arguments.covey, case, *member, "--loss", loss).scores[metric]
            pairs[loss] = ours, judges[loss](*lightgbm_predictions(case, objective=objective))
        scores = try_covey(arguments.covey, case, *member, "--quantiles", "0.1,0.9").scores
        for each in scores["quantiles"]:
            share = each["quantile"]
            peer = lightgbm_predictions(case, objective="quantile", alpha=share)
            theirs = metrics.mean_pinball_loss(*peer, alpha=share)
            pairs[f"pinball {share}"] = each["pinball"], theirs
        for loss, (ours, theirs) in pairs.items():
            ratios.setdefault(loss, []).append(ours / theirs)
            print_row(case.name, loss, f"{ours:.5g}", f"{theirs:.5g}", f"{ours / theirs:.3f}")
    return all(min(each) <= 1.005 for each in ratios.values())


def measure_intervals(arguments: argparse.Namespace, cases: list[Case]) -> bool:
    print_head("Table", "Between the quantiles 0.1 and 0.9")
    shares = []
    for case in cases:
        low, high = try_covey(arguments.covey, case, "--quantiles", "0.1,0.9").scores["quantiles"]
        shares.append(high["covered"] - low["covered"])
        print_row(case.name, f"{shares[-1]:.1%}")
    return all(0.77 <= share <= 0.83 for share in shares)


def measure_search(arguments: argparse.Namespace, cases: list[Case]) -> bool:
    print_head("Table", "`default`", "`best`, 1×", "4×", "16×")
    ratios = []
    for case in cases:
        usual = try_covey(arguments.covey, case)
        limits = [f"{times * usual.finished.seconds:.1f}" for times in (1, 4, 16)]
        job = (arguments.covey, case, "--preset", "best", "--time-limit")
        row = [try_covey(*job, limit).loss / usual.loss for limit in limits]
        ratios.append(row)
        shown = f"{usual.loss:.5g} ({usual.finished.seconds:.0f} s)"
        print_row(case.name, shown, *(f"{ratio:.3f}" for ratio in row))
    means = np.mean(ratios, axis=0)
    print_row("Mean", "", *(f"{mean:.3f}" for mean in means))
    return bool(np.max(ratios) <= 1.01 and means[-1] <= 0.98)


def measure_forecasts(arguments: argparse.Namespace, cases: list[Case]) -> bool:
    print_head("Rounds", "Fits over 0.2 s", "Median error", "Within 2×")
    found = []
    for name, members in ("fixed", FIXED_MEMBERS), ("boosting, early stop", STOPPING_MEMBERS):
        options = ["--folds", "3", *(word for each in members for word in ("--member", each))]
        tasks = [
            task
            for case in cases
            for task in try_covey(arguments.covey, case, *options).summary["tasks"]
            if task["predicted_seconds"] > 0.2
        ]
        ratios = np.array([task["predicted_seconds"] / task["seconds"] for task in tasks])
        found.append((np.median(abs(ratios - 1)), np.mean(abs(np.log2(ratios)) <= 1)))
        print_row(name, len(ratios), f"{found[-1][0]:.0%}", f"{found[-1][1]:.0%}")
    return bool(found[0][0] <= 0.12 and found[1][1] >= 0.85)


PARTS = {
    "default": measure_default,
    "losses": measure_losses,
    "intervals": measure_intervals,
    "search": measure_search,
    "forecasts": measure_forecasts,
}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("covey", type=find_command, help="the command to measure")
    parser.add_argument("folder", type=Path)
    parser.add_argument("targets", type=Path, nargs="+")
    parser.add_argument("--earlier", type=find_command, help="a release to compare `default` with")
    parser.add_argument("--records", type=Path, help='lines of JSON with a "table" and a "loss"')
    for part in PARTS:
        parser.add_argument(f"--{part}", nargs="*", metavar="NAME", help="all, if none is named")
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    cases = {}
    for path in arguments.targets:
        for name, (target, task) in json.loads(path.read_text()).items():
            train, test = (arguments.folder / f"{name}.{part}.csv" for part in ("train", "test"))
            cases[name] = Case(name, train, test, target, task)
    missed = False
    for part, measure in PARTS.items():
        if (names := getattr(arguments, part)) is not None:
            missed |= not measure(arguments, [cases[name] for name in names or cases])
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
