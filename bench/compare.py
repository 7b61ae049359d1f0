#!/usr/bin/env python3
"""Runs Covey beside other tools, and prints a Markdown table for each comparison.

Exits with status 1 if Covey misses a comparison's bar. Needs numpy, h5py and the peers.
"""

import argparse
import math
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import tables
from command import find_command
from measure import Bench, Result, median
from peers import Settings


@dataclass(frozen=True)
class Comparison:
    table: str
    kind: str
    settings: Settings
    peers: tuple[str, ...]
    least_speedup: float = 1  # in training, over the fastest peer
    least_predict_speedup: float = 0
    most_log_loss: float = math.inf
    most_loss_ratio: float = math.inf  # to the best peer's
    least_accuracy: float = 0


BOOSTERS = ("LightGBM", "LightGBM quantised", "XGBoost")

COMPARISONS = {
    "boosting-tall": Comparison(
        "tall",
        "gbt",
        {"trees": 100, "leaves": 63, "rate": 0.1, "patience": 0},
        BOOSTERS,
        least_speedup=3,
        least_predict_speedup=3,
        most_log_loss=0.540,
    ),
    "boosting-wide": Comparison(
        "fashion",
        "gbt",
        {"trees": 10, "leaves": 31, "rate": 0.1, "patience": 0},
        BOOSTERS,
        least_speedup=1.5,
        most_loss_ratio=1.01,
    ),
    "boosting-adult": Comparison(
        "adult",
        "gbt",
        {"trees": 100, "leaves": 31, "rate": 0.1, "patience": 0},
        BOOSTERS,
        least_speedup=1.5,
        most_loss_ratio=1.01,
    ),
    "forest": Comparison(
        "fashion",
        "forest",
        {"trees": 50},
        ("scikit-learn forest",),
        least_speedup=4,
        least_accuracy=0.872,
    ),
    "mlp": Comparison(
        "fashion",
        "mlp",
        {"hidden": "256x256", "epochs": 5, "batch": 256, "embed": 0},
        ("PyTorch",),
        least_speedup=1.3,
        least_accuracy=0.87,
    ),
}


def measure(
    bench: Bench, comparison: Comparison, table: tables.Table, peers: list[str], repeats: int
) -> dict[str, Result]:
    """The tools take turns, so that a change in the machine's speed touches them all."""
    results: dict[str, list[Result]] = {tool: [] for tool in ["Covey", *peers]}
    for _ in range(repeats):
        results["Covey"].append(bench.run_covey(comparison.kind, comparison.settings, table))
        for peer in peers:
            results[peer].append(bench.run_peer(peer, comparison.settings, table))
    return {tool: median(runs) for tool, runs in results.items()}


def print_table(name: str, results: dict[str, Result]) -> None:
    print(f"\n| {name} | Train | Against Covey | Predict | Peak memory | Log-loss | Accuracy |")
    print("|---" * 7 + "|")
    for tool, result in results.items():
        ratio = result.train_seconds / results["Covey"].train_seconds
        print(
            f"| {tool} | {result.train_seconds:.2f} s | {ratio:.2f}× "
            f"| {result.predict_seconds:.2f} s | {result.peak_megabytes:.0f} MB "
            f"| {result.log_loss:.4f} | {result.accuracy:.4f} |",
            flush=True,
        )


def missed_bars(comparison: Comparison, results: dict[str, Result]) -> list[str]:
    ours = results["Covey"]
    peers = [result for tool, result in results.items() if tool != "Covey"]
    bars = {
        f"{comparison.least_speedup}× the speed of each peer": all(
            peer.train_seconds >= comparison.least_speedup * ours.train_seconds for peer in peers
        ),
        f"{comparison.least_predict_speedup}× in predicting": all(
            peer.predict_seconds >= comparison.least_predict_speedup * ours.predict_seconds
            for peer in peers
        ),
        f"{comparison.most_loss_ratio}× the best peer's loss": all(
            ours.log_loss <= comparison.most_loss_ratio * peer.log_loss for peer in peers
        ),
        f"log-loss {comparison.most_log_loss}": ours.log_loss <= comparison.most_log_loss,
        f"accuracy {comparison.least_accuracy}": ours.accuracy >= comparison.least_accuracy,
    }
    return [bar for bar, met in bars.items() if not met]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("covey", type=find_command, help="the command to measure")
    parser.add_argument("--only", action="append", choices=COMPARISONS, help="may be repeated")
    parser.add_argument("--peer", action="append", help="run only this peer; may be repeated")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the median of")
    parser.add_argument("--tables", type=Path, help="a folder that keeps tables between runs")
    parser.add_argument("--real", type=Path, help="a folder with adult.{train,test}.csv")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    status = 0
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.covey, Path(scratch), arguments.threads)
        folder = arguments.tables or bench.scratch
        folder.mkdir(parents=True, exist_ok=True)
        for name in arguments.only or COMPARISONS:
            comparison = COMPARISONS[name]
            peers = [peer for peer in comparison.peers if peer in (arguments.peer or [peer])]
            is_real = comparison.table in tables.REAL_TARGETS
            if not peers or (is_real and not arguments.real):
                continue
            if is_real:
                table = tables.find_real(comparison.table, arguments.real)
            else:
                table = tables.provide(comparison.table, folder)
            results = measure(bench, comparison, table, peers, arguments.repeats)
            print_table(name, results)
            for bar in missed_bars(comparison, results):
                print(f"{name}: missed {bar}", file=sys.stderr)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
