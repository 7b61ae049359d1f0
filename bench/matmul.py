#!/usr/bin/env python3
"""Times products on six capped ranks, healthy and with one ten times slower, and on two free ones.
With --root-bytes, it counts what passes through rank 0 on 8 and on 64 ranks instead.

Exits with status 1 if a product is wrong, or if the chosen rows show a target to be missed.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from command import find_command

CODES = ("polynomial", "mds", "matdot", "entangled", "replicate", "none", "auto", "scalapack")
CAPS = {"healthy": "0.25", "slow": "0.25,2=0.025", "frozen": "0.25,2=freeze@2", "free": ""}
CAPS["slow-root"] = "0.25,0=0.025"
RANKS = dict.fromkeys(CAPS, 6) | {"free": 2}
ROWS = [f"{code}:{case}" for code in CODES for case in ("healthy", "slow")]
ROWS += ["polynomial:slow-root", "auto:slow-root"]
ROWS += ["polynomial:frozen", "auto:free", "scalapack:free"]
MOST_ERROR = 1e-10
FEW_RANKS, MANY_RANKS, MOST_GROWTH = 8, 64, 2

# Linux adds what a child has read and written to its parent's counts.
COUNT_FILE_BYTES = '"$@" && cp "/proc/$$/io" "$BYTES_MOVED.${PMI_RANK:-$PMIX_RANK}"'


@dataclass(frozen=True)
class Result:
    seconds: float  # from launch until the output is there
    multiply_seconds: float
    machine_seconds: float
    error: float
    method: str
    decoded: int
    recomputed: int


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("covey", type=find_command, help="the command to measure")
    parser.add_argument(
        "rows", nargs="*", default=ROWS, metavar="CODE:CASE", help=f"cases: {', '.join(CAPS)}"
    )
    parser.add_argument("--size", type=int, default=6144)
    parser.add_argument("--repeats", type=int, default=1, help="runs to take the median of")
    parser.add_argument("--root-bytes", action="store_true")
    parser.add_argument("--mpicc", default="mpicc.mpich")
    parser.add_argument("--mpiexec", default="mpiexec.mpich")
    parser.add_argument("--scratch", type=Path, help="a folder on the disk to measure")
    return parser.parse_intermixed_args()


def times_vector(folder: Path, name: str, vector: NDArray[np.float64]) -> NDArray[np.float64]:
    with h5py.File(folder / f"{name}.h5") as file:
        return np.asarray(file[name][:] @ vector)


def write_operands(folder: Path, size: int) -> None:
    for seed, name in enumerate("AB"):
        with h5py.File(folder / f"{name}.h5", "w") as file:
            file[name] = np.random.default_rng(seed).standard_normal((size, size))
    subprocess.run(["sync", folder / "A.h5", folder / "B.h5"], check=True)


def relative_error(folder: Path, size: int) -> float:
    """Estimates the error in the Frobenius norm from products with a few random vectors."""
    probes = np.random.default_rng(2).standard_normal((size, 8))
    truth = times_vector(folder, "A", times_vector(folder, "B", probes))
    return float(np.linalg.norm(times_vector(folder, "C", probes) - truth) / np.linalg.norm(truth))


def measure(arguments: argparse.Namespace, folder: Path, row: str) -> Result:
    code, case = row.split(":")
    output = folder / "C.h5"
    output.unlink(missing_ok=True)
    launch = [arguments.mpiexec, "-n", str(RANKS[case])]
    if CAPS[case]:
        launch += [sys.executable, str(Path(__file__).with_name("capped.py")), CAPS[case]]
    job = ["matmul", f"{folder}/A.h5", f"{folder}/B.h5", "-o", str(output), "--code", code]
    started = time.time()
    finished = subprocess.run(
        [*launch, arguments.covey, *job, "--threads", "1", "--json", "--quiet"],
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    summary = json.loads(finished.stdout)
    return Result(
        output.stat().st_ctime - started,  # the rename sets it
        summary["multiply_seconds"],
        summary["machine_seconds"],
        relative_error(folder, arguments.size),
        f"{summary['code']} {summary['split']}",
        summary["decoded_blocks"],
        summary["recomputed_blocks"],
    )


def median(runs: list[Result]) -> Result:
    middle = statistics.median_low(run.seconds for run in runs)
    return next(run for run in runs if run.seconds == middle)


def meets_targets(results: dict[str, Result]) -> bool:
    times = {row: result.seconds for row, result in results.items()}
    if "scalapack:slow" in results:
        times["pdgemm alone, slow"] = results["scalapack:slow"].multiply_seconds
    met = all(result.error <= MOST_ERROR for result in results.values())
    for ours, other, most in (
        ("polynomial:slow", "pdgemm alone, slow", 1 / 7),
        ("polynomial:slow", "polynomial:healthy", 1.4),
        ("polynomial:slow-root", "polynomial:healthy", 1.6),
        ("auto:slow-root", "auto:healthy", 1.6),
        ("auto:free", "scalapack:free", 1.1),
    ):
        if ours in times and other in times:
            ratio = times[ours] / times[other]
            print(f"{ours} takes {ratio:.3f}× the time of {other}; the target is {most:.3f}×")
            met &= ratio <= most
    return met


def root_bytes(
    arguments: argparse.Namespace, folder: Path, code: str, ranks: int
) -> tuple[float, float]:
    """In messages, and in calls that read or write. The operands are mapped, and so left out."""
    tally = folder / f"tally-{code}-{ranks}"
    launch = [arguments.mpiexec, "-n", str(ranks), "env", f"BYTES_MOVED={tally}"]
    launch += ["sh", "-c", COUNT_FILE_BYTES, "-", "env", f"LD_PRELOAD={folder}/count-bytes.so"]
    job = ["matmul", f"{folder}/A.h5", f"{folder}/B.h5", "-o", f"{folder}/C.h5", "--code", code]
    subprocess.run([*launch, arguments.covey, *job, "--quiet"], capture_output=True, check=True)
    if relative_error(folder, arguments.size) > MOST_ERROR:
        raise SystemExit(f"the product of {code} on {ranks} ranks is wrong")
    counts = dict(line.split(": ") for line in Path(f"{tally}.0").read_text().splitlines())
    return min(np.loadtxt(tally).tolist())[1], int(counts["rchar"]) + int(counts["wchar"])


def compare_root_bytes(arguments: argparse.Namespace, folder: Path) -> bool:
    source = Path(__file__).with_name("count-bytes.c")
    library = folder / "count-bytes.so"
    subprocess.run([arguments.mpicc, "-shared", "-fPIC", source, "-o", library], check=True)
    print(f"| Code | {FEW_RANKS} ranks: messages + files | {MANY_RANKS} ranks | Growth |")
    print("|---|---|---|---|")
    met = True
    for code in "none", "polynomial":
        few, many = (root_bytes(arguments, folder, code, n) for n in (FEW_RANKS, MANY_RANKS))
        cells = [f"{sent / 1e6:.1f} + {filed / 1e6:.1f} MB" for sent, filed in (few, many)]
        print(f"| {code} | {' | '.join(cells)} | {sum(many) / sum(few):.2f}× |", flush=True)
        met &= sum(many) <= MOST_GROWTH * sum(few)
    return met


def compare_times(arguments: argparse.Namespace, folder: Path) -> bool:
    results = {}
    print("| Row | Method | Until written | Multiply | Machine | Decoded | Recomputed | Error |")
    print("|---|---|---|---|---|---|---|---|")
    for row in arguments.rows:
        runs = [measure(arguments, folder, row) for _ in range(arguments.repeats)]
        results[row] = run = median(runs)
        print(
            f"| {row} | {run.method} | {run.seconds:.2f} s | {run.multiply_seconds:.2f} s "
            f"| {run.machine_seconds:.1f} s | {run.decoded} | {run.recomputed} "
            f"| {run.error:.0e} |",
            flush=True,
        )
    return meets_targets(results)


def main() -> int:
    arguments = parse_arguments()
    compare = compare_root_bytes if arguments.root_bytes else compare_times
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as scratch:
        write_operands(Path(scratch), arguments.size)
        return int(not compare(arguments, Path(scratch)))


if __name__ == "__main__":
    sys.exit(main())
