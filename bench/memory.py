#!/usr/bin/env python3
"""Measures the memory of jobs on a table larger than their limit, and of ranks that share a node.

The status is 1 if a target is missed. docs/benchmarks.md explains the figures.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py

import tables
from command import find_command
from measure import run

LIMIT_MEGABYTES = 512
MEMBERS = ("gbt:trees=30,rate=0.3", "mlp:hidden=32,embed=0,epochs=1")
SHARING_TARGET = 1.3
COPY_MEGABYTES = 32e6 / 2**20  # of the bins of tall, in records of 32 bytes
MAPPING = re.compile(r"^[0-9a-f]+-[0-9a-f]+ (?:\S+ ){4}\s*(.*)\n(?:.*\n)*?Pss:\s+(\d+)", re.M)


def training(data: Path, model: Path, *members: str) -> list[object]:
    specs = [word for member in members for word in ("--member", member)]
    return ["train", data, "--target", "y", "-o", model, "--no-history", *specs]


def run_limited(launch: list[str], covey: Path, scratch: Path, words: list[object]) -> bool:
    """On two ranks, each under GNU time, whose peak counts mapped pages too."""
    peaks = scratch / f"{words[0]}.peaks"
    timed = ["time", "--format=%M", "--append", f"--output={peaks}"]
    limited = ["--memory", f"{LIMIT_MEGABYTES}M", "--threads", 1, "--quiet"]
    seconds = run(*launch, 2, *timed, covey, *words, *limited).seconds
    megabytes = [round(int(peak) / 1024) for peak in peaks.read_text().split()]
    print(f"{words[0]}: {seconds:.0f} s, and the ranks peak at {megabytes} MB", flush=True)
    return max(megabytes) < LIMIT_MEGABYTES


def check_limit(launch: list[str], covey: Path, folder: Path, scratch: Path) -> bool:
    huge, shard = folder / "huge.train.h5", tables.provide("tall", folder)
    if not huge.exists():
        tables.write_tall(huge, 20)
    whole, single = scratch / "whole.h5", scratch / "single.h5"
    trains = run_limited(launch, covey, scratch, training(huge, whole, *MEMBERS))
    # The huge table's shards are drawn as tall is, and are as long. Its hold-out is as long too.
    valid = scratch / "valid.h5"
    with h5py.File(valid, "w") as file:
        file["X"], file["y"] = tables.draw_tall(100_000, seed=3)
    run(covey, *training(shard.train, single, *MEMBERS), "--valid", valid, "--quiet")
    losses = [
        json.loads(run(covey, "eval", model, shard.test, "--json").output)["log_loss"]
        for model in (whole, single)
    ]
    print(f"test log-loss: {losses[0]:.4f}, and {losses[1]:.4f} from one shard", flush=True)
    predicts = run_limited(launch, covey, scratch, ["predict", whole, huge, "-o", scratch / "p.h5"])
    return trains and predicts and bool(losses[0] < losses[1])


def proportional_megabytes(process_ids: list[str], scratch: Path) -> tuple[float, float]:
    """Of the table, its labels and its hold-out, which are the files in `scratch`; and in all."""
    maps = [Path(f"/proc/{each}/smaps").read_text() for each in process_ids]
    sizes = [(name, int(size) / 1024) for text in maps for name, size in MAPPING.findall(text)]
    of_table = sum(size for name, size in sizes if name.startswith(str(scratch)))
    return of_table, sum(size for _, size in sizes)


def measure_sharing(
    launch: list[str], covey: Path, ranks: int, table: Path, scratch: Path
) -> tuple[float, float]:
    """Samples a job that would not end soon, once every rank has been at work for a while."""
    ids = scratch / f"{ranks}.ids"
    members = ("gbt:trees=100000,patience=0,count=8",)
    words = [*training(table, scratch / f"{ranks}.h5", *members), "--folds", 1, "--threads", 1]
    noted = ["sh", "-c", f'echo $$ >>"{ids}"; exec "$@"', "-"]
    command = [str(word) for word in (*launch, ranks, *noted, covey, *words, "--quiet")]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as job:
        try:
            while job.poll() is None and not (scratch / f"{ranks}.h5.journal").exists():
                time.sleep(0.1)
            time.sleep(2 + ranks)
            return proportional_megabytes(ids.read_text().split(), scratch)
        finally:
            job.terminate()


def check_sharing(launch: list[str], covey: Path, folder: Path, scratch: Path) -> bool:
    """A rank that is alone on its node copies the bins, in place of mapping their second form."""
    table = tables.provide("tall", folder).train
    found = {n: measure_sharing(launch, covey, n, table, scratch) for n in (1, 2, 8)}
    for ranks, (of_table, total) in found.items():
        print(f"{ranks} ranks: PSS of {of_table:.0f} MB for the table, {total:.0f} MB in all")
    return found[8][0] <= SHARING_TARGET * (found[1][0] + COPY_MEGABYTES)


def main() -> int:
    checks = {"limit": check_limit, "sharing": check_sharing}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("covey", type=find_command, help="the command to measure")
    parser.add_argument("--tables", type=Path, required=True, help="keeps the generated tables")
    parser.add_argument("--mpiexec", default="mpiexec.mpich")
    parser.add_argument("--only", choices=checks)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=given.tables) as scratch:
        met = [
            check([given.mpiexec, "-n"], given.covey, given.tables, Path(scratch).resolve())
            for name, check in checks.items()
            if given.only in (None, name)
        ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
