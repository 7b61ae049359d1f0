#!/usr/bin/env python3
"""Measures one model from all rows, beside LightGBM and XGBoost's collective mode.

Run it with the peers' Python. It exits with status 1 if a target is missed.
"""

import argparse
import contextlib
import importlib
import json
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import tables
from command import find_command
from measure import Bench, Finished, run
from peers import Settings

HERE = Path(__file__).resolve().parent
ON_CLICKS: Settings = {"trees": 200, "leaves": 255, "rate": 0.1, "patience": 0}
ON_TALL: Settings = {"trees": 200, "leaves": 63, "rate": 0.1, "patience": 0}
HEALTHY, SLOW = ["0.4"], ["0.4,2=0.04"]
PEER_START_SECONDS = 8


@dataclass
class Study:
    bench: Bench
    arguments: argparse.Namespace
    clicks: tables.Table
    has_missed: bool = False

    @property
    def model(self) -> Path:
        return self.bench.scratch / "model.h5"

    def judge(self, figure: str, value: float, least: float = 0, most: float = math.inf) -> None:
        is_met = least <= value <= most
        self.has_missed |= not is_met
        print(f"{figure}: {value:.3f}{'' if is_met else ', a MISS'}", flush=True)

    def imported(self, table: tables.Table) -> Path:
        path = self.bench.scratch / table.train.name
        if not path.exists():
            run(self.bench.covey, "import", table.train, "-o", path, "--quiet")
        return path

    def train(self, data: Path, options: Sequence[object], ranks: int = 1,
              through: Sequence[object] = (), target: str = "y", output: str = "model") -> Finished:
        return run(self.arguments.mpiexec, "-n", ranks, *through, self.bench.covey, "train", data,
                   "--target", target, "--threads", 1, "--no-history", "--quiet", "--json",
                   "-o", self.model.with_stem(output), *options)

    def loss(self, test: Path) -> float:
        scores = json.loads(run(self.bench.covey, "eval", self.model, test, "--json").output)
        return float(scores.get("log_loss") or scores["rmse"])

    def lightgbm(self, settings: Settings) -> tuple[float, float]:
        """Its test loss on clicks, and the seconds that its one thread trains."""
        files = self.clicks.train, self.clicks.test, self.bench.predictions
        finished = run(sys.executable, HERE / "peers.py", "LightGBM", json.dumps(settings), 1, "y",
                       *files)
        return self.bench.score(self.clicks)[0], json.loads(finished.output)[0]


def member(settings: Settings) -> list[str]:
    return ["--member", "gbt:span=all," + ",".join(f"{k}={v}" for k, v in settings.items())]


def capped(shares: list[str], after: float = 0.5) -> list[object]:
    return [sys.executable, HERE / "capped.py", "--after", after, *shares]


def measure_loss(study: Study) -> None:
    seconds = study.train(study.clicks.train, member(ON_CLICKS)).cpu_seconds
    loss, (peer_loss, peer_seconds) = study.loss(study.clicks.test), study.lightgbm(ON_CLICKS)
    print(f"Covey {loss:.4f} in {seconds:.0f} s, LightGBM {peer_loss:.4f} in {peer_seconds:.0f} s")
    study.judge("Loss against LightGBM's", loss / peer_loss, most=1.003)
    study.judge("CPU time against LightGBM's", seconds / peer_seconds, most=0.4)


def measure_preset(study: Study) -> None:
    seconds = study.train(study.clicks.train, [], ranks=2).cpu_seconds
    loss = study.loss(study.clicks.test)
    peer_loss, peer_seconds = study.lightgbm(
        ON_CLICKS | {"trees": 3000, "patience": 20, "held_out": 100_000})
    print(f"Covey {loss:.4f} in {seconds:.0f} s, LightGBM {peer_loss:.4f} in {peer_seconds:.0f} s")
    study.judge("The default preset's loss against LightGBM's", loss / peer_loss, most=1)


def measure_shards(study: Study) -> None:
    for name, target, shards in ("protein", "RMSD", 16), ("letter", "lettr", 8):
        train, test = (study.arguments.real / f"{name}.{part}.csv" for part in ("train", "test"))
        rows = len(train.read_text(encoding="utf-8").splitlines()) - 1
        losses = []
        for shard_rows in rows, math.ceil(rows / shards):
            seconds = study.train(train, ["--shard-rows", shard_rows], 2, target=target).seconds
            losses.append(study.loss(test))
            print(f"{name} in shards of {shard_rows} rows: {losses[-1]:.4g} in {seconds:.0f} s")
        study.judge(f"{name} in {shards} shards against one", losses[1] / losses[0], most=1.03)


def measure_ranks(study: Study) -> None:
    data = study.imported(study.clicks)
    runs = [[study.train(data, member(ON_CLICKS), ranks).seconds for ranks in (1, 2)]
            for _ in range(3)]
    print("One and two ranks, in turns:", np.round(runs, 1).tolist())
    one, two = np.median(runs, axis=0)
    with ThreadPoolExecutor() as pool:  # what the two cores give to jobs that never wait
        side_by_side = max(pool.map(
            lambda name: study.train(data, member(ON_CLICKS), output=name).seconds, "ab"))
    print(f"One rank {one:.1f} s, two {two:.1f} s, two jobs side by side {side_by_side:.1f} s")
    study.judge("Two ranks against one", one / two, least=1.7)


def measure_stragglers(study: Study) -> None:
    data = study.imported(study.clicks)
    healthy = study.train(data, member(ON_CLICKS), 4, capped(HEALTHY)).seconds
    expected = study.model.read_bytes()
    print(f"Four healthy ranks: {healthy:.1f} s")
    for case, shares, most in (("slow", SLOW, 1.5), ("frozen", ["0.4,2=freeze@10"], 1.5),
                               ("moving", ["--roam", "0.04", "--every", "4", *HEALTHY], math.inf)):
        seconds = study.train(data, member(ON_CLICKS), 4, capped(shares)).seconds
        study.judge(f"With a {case} straggler, {seconds:.1f} s", seconds / healthy, most=most)
        if study.model.read_bytes() != expected:
            raise SystemExit(f"the {case} straggler changed the model")


def collective_seconds(study: Study, data: Path, shares: list[str]) -> float:
    tracker = importlib.import_module("xgboost.tracker").RabitTracker(4, "127.0.0.1")
    tracker.start()
    finished = run(study.arguments.mpiexec, "-n", 4, *capped(shares, PEER_START_SECONDS),
                   sys.executable, HERE / "collective_peer.py", json.dumps(tracker.worker_args()),
                   json.dumps(ON_TALL), data, time.monotonic() + PEER_START_SECONDS)
    with contextlib.suppress(ValueError):  # it misses the goodbyes: see collective_peer.py
        tracker.free()
    return float(finished.output.split()[-1])


def measure_collective(study: Study) -> None:
    data = tables.provide("tall", study.arguments.tables).train
    for case, shares, least in ("Healthy", HEALTHY, 2), ("With a slow rank", SLOW, 10):
        ours = study.train(data, [*member(ON_TALL), "--folds", 1], 4, capped(shares)).seconds
        peer = collective_seconds(study, data, shares)
        study.judge(f"{case}, {ours:.1f} s against XGBoost's {peer:.1f} s", peer / ours, least)


def cost_of_a_tree(study: Study, data: Path, ranks: int, trees: int) -> tuple[float, float]:
    """The most bytes of any rank, less those of a job with one tree, and the CPU time that a
    message takes rank 0."""
    counter, tally = study.bench.scratch / "count-bytes.so", study.bench.scratch / "tally"
    subprocess.run([study.arguments.mpicc, "-shared", "-fPIC", HERE / "count-bytes.c", "-o",
                    counter], check=True)
    totals = []
    for count in 1, 1 + trees:
        tally.unlink(missing_ok=True)
        study.train(data, member(ON_CLICKS | {"trees": count}), ranks,
                    ["env", f"LD_PRELOAD={counter}", f"BYTES_MOVED={tally}"])
        totals.append(np.array(sorted(np.loadtxt(tally).tolist())))
    return (totals[1] - totals[0])[:, 1].max() / trees, totals[1][0, 2]


def measure_traffic(study: Study) -> None:
    data = study.imported(study.clicks)
    few, many = (cost_of_a_tree(study, data, ranks, 16)[0] for ranks in (8, 64))
    print(f"For a tree: {few / 1e6:.1f} MB on 8 ranks, and {many / 1e6:.1f} MB on 64")
    study.judge("Bytes on 64 ranks against 8", many / few, most=2)


def tree_seconds(study: Study, data: Path, trees: int) -> float:
    """Of one more tree, on one rank."""
    first, last = (study.train(data, [*member(ON_CLICKS | {"trees": count}), "--folds", 1])
                   for count in (2, 2 + trees))
    return (last.seconds - first.seconds) / trees


def simulate(study: Study) -> None:
    """With one rank on each node. A few rows leave only the costs that do not shrink with more
    nodes. In each step, rank 0 sends every rank an order, and reads its answer."""
    rows, threads, block_rows, network_rate, latency, steps = 1.7e9, 32, 65536, 12.5e9, 5e-6, 17
    data, few_rows = study.imported(study.clicks), study.bench.scratch / "few.h5"
    tables.write_clicks(few_rows, 8000, seed=1)
    per_row, fixed = tree_seconds(study, data, 40) / 4e6, tree_seconds(study, few_rows, 400)
    narrow, per_message = cost_of_a_tree(study, data, 64, 16)
    moved = 2 * narrow  # sums over so many rows are wide
    per_rank = 2 * steps * per_message
    print(f"Measured for a tree: {per_row * 1e9:.0f} ns a row, {fixed * 1e3:.1f} ms in any case, "
          f"{per_rank * 1e3:.2f} ms for each rank")
    print("\n| Nodes (simulated) | Summing | Exchange | Rank 0 | 200 trees |\n" + "|---" * 5 + "|")
    for nodes in 16, 32, 64, 128, 256, 512, 1024:
        summing = math.ceil(rows / block_rows / nodes / threads) * block_rows * per_row
        hops = 3 + math.ceil(math.log(max(nodes / 24, 1), 4))
        exchange = fixed + moved / network_rate * hops / 3 + steps * hops * latency
        total = summing + exchange + nodes * per_rank
        print(f"| {nodes} | {summing * 1e3:.0f} ms | {exchange * 1e3:.0f} ms "
              f"| {nodes * per_rank * 1e3:.0f} ms | {200 * total:.0f} s |")


PARTS: dict[str, Callable[[Study], None]] = {
    "loss": measure_loss,
    "preset": measure_preset,
    "shards": measure_shards,
    "ranks": measure_ranks,
    "stragglers": measure_stragglers,
    "collective": measure_collective,
    "traffic": measure_traffic,
    "simulation": simulate,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("covey", type=find_command, help="the command to measure")
    parser.add_argument("tables", type=Path, help="a folder that keeps tables between runs")
    parser.add_argument("--real", type=Path, help="a folder with protein and letter as CSV")
    parser.add_argument("--only", action="append", choices=PARTS, help="may be repeated")
    parser.add_argument("--mpiexec", default="mpiexec.mpich")
    parser.add_argument("--mpicc", default="mpicc.mpich")
    arguments = parser.parse_args()
    if "shards" in (arguments.only or PARTS) and not arguments.real:
        parser.error("the part 'shards' needs --real")
    with tempfile.TemporaryDirectory() as scratch:
        study = Study(Bench(arguments.covey, Path(scratch), 1), arguments,
                      tables.provide_clicks(arguments.tables))
        for part in arguments.only or PARTS:
            PARTS[part](study)
    return int(study.has_missed)


if __name__ == "__main__":
    sys.exit(main())
