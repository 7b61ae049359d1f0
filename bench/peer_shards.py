#!/usr/bin/env python3
"""Trains on eight emulated nodes whose reads of the table are slow, under both schedules.

Each rank has a fifth of a core, and is told that it has a node of its own, four to a switch. The
network is this machine's memory. slow-reads.c gives each node a page cache, and either a rate of
its own or a share of one server's. Exits with status 1 if the fits read a shard over 1.3 times on
average, if the job is not 1.5 times as fast as under fifo, or if the models differ. The last column
also counts the reads before the first fit, for the labels.
"""

import argparse
import json
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from command import find_command
from measure import run

NODES, ROWS, COLUMNS = 8, 960_000, 20
MOST_READS, LEAST_SPEED_UP = 1.3, 1.5
MEMBERS = ("--member", "tree:depth=4,count=15,features=none", "--member", "linear:features=none")
PLACE = ('SLURM_TOPOLOGY_ADDR=top.leaf$((PMI_RANK / 4)).node$PMI_RANK '
         'SLURM_TOPOLOGY_ADDR_PATTERN=switch.switch.node exec "$@"')


@dataclass(frozen=True)
class Outcome:
    seconds: float
    bytes_read: int
    misses: int
    from_peers: int
    bytes_served: int
    model: bytes


def make_table(covey: Path, scratch: Path, shards: int) -> Path:
    raw, table = scratch / "raw.h5", scratch / f"{shards}.h5"
    random = np.random.default_rng(0)
    with h5py.File(raw, "w") as file:
        cells = random.normal(size=(ROWS, COLUMNS)).astype(np.float32)
        file["x"] = cells
        file["y"] = cells[:, 0] * cells[:, 1] + cells[:, 2] + random.normal(size=ROWS)
    run(covey, "import", raw, "--shard-rows", ROWS // shards, "--quiet", "-o", table)
    return table


def train(arguments: argparse.Namespace, table: Path, shared: bool, schedule: str) -> Outcome:
    log, model = table.with_name("reads"), table.with_name("model.h5")
    log.unlink(missing_ok=True)
    trained = run(arguments.mpiexec, "-n", NODES, sys.executable,
                  Path(__file__).with_name("capped.py"), "0.2", "sh", "-c", PLACE, "-", "env",
                  f"LD_PRELOAD={table.with_name('slow-reads.so')}", f"SLOW_READS_FILE={table}",
                  f"SLOW_READS_RATE={(arguments.shared_rate if shared else arguments.rate) * 1e6}",
                  f"SLOW_READS_SHARED={int(shared)}", f"SLOW_READS_LOG={log}",
                  arguments.covey, "train", table, "--target", "y", "--folds", 1, *MEMBERS,
                  "--threads", 1, "--schedule", schedule, "--no-history", "--quiet", "--json",
                  "-o", model)
    counts = json.loads(trained.output)["shard_cache"]
    return Outcome(trained.seconds, counts["bytes_read"], counts["misses"], counts["from_peers"],
                   sum(map(int, log.read_text().split())), model.read_bytes())


def compare(arguments: argparse.Namespace, table: Path, shards: int, shared: bool) -> bool:
    placed, plain = (train(arguments, table, shared, name) for name in ("longest", "fifo"))
    table_bytes = shards * plain.bytes_read / plain.misses
    for name, outcome in (("longest", placed), ("fifo", plain)):
        print(f"| {shards} | {'shared' if shared else 'own'} | `{name}` "
              f"| {outcome.bytes_read / table_bytes:.2f} "
              f"| {outcome.from_peers} | {outcome.seconds:.1f} s "
              f"| {plain.seconds / outcome.seconds:.2f} "
              f"| {outcome.bytes_served / table.stat().st_size:.2f} |", flush=True)
    if placed.model != plain.model:
        raise SystemExit("the models differ")
    return (placed.bytes_read <= MOST_READS * table_bytes and
            plain.seconds >= LEAST_SPEED_UP * placed.seconds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("covey", type=find_command, help="the command to measure")
    parser.add_argument("--shards", type=int, action="append", help="repeatable (6 and 20)")
    parser.add_argument("--rate", type=float, default=10, help="MB a second for each node (10)")
    parser.add_argument("--shared-rate", type=float, default=40, help="and for all together (40)")
    parser.add_argument("--mpiexec", default="mpiexec.mpich")
    arguments = parser.parse_args()
    print("| Shards | Rate | `--schedule` | Reads of each by fits | From peers | Time | Speed-up "
          "| Reads of the file in all |\n|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        run(os.environ.get("CC", "cc"), "-shared", "-fPIC", "-D_GNU_SOURCE", "-o",
            scratch / "slow-reads.so", Path(__file__).with_name("slow-reads.c"), "-ldl")
        tables = {shards: make_table(arguments.covey, scratch, shards)
                  for shards in arguments.shards or (6, 20)}
        met = [compare(arguments, table, shards, shared)
               for shards, table in tables.items() for shared in (False, True)]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
