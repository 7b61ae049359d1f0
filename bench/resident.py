#!/usr/bin/env python3
"""Round times of a resident operator with and without a code, on ranks of one machine.

    make bench/resident_rounds && bench/resident.py bench/resident_rounds [CASE...]
"""
import argparse
import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

CAPS_BEGIN = 1.2  # seconds after launch: capped.py spares MPI_Init


@dataclass(frozen=True)
class Case:
    size: int
    ranks: int
    caps: tuple[str, ...] = ()  # the arguments of capped.py


HEALTHY = ("0.25",)
ROAMING = ("--roam", "0.025", "--every", "1", *HEALTHY)
CASES = {
    "roaming": Case(8192, 6, ROAMING),
    "healthy": Case(8192, 6, HEALTHY),
    "small-roaming": Case(512, 6, ROAMING),
    "small-healthy": Case(512, 6, HEALTHY),
    "uncapped": Case(8192, 2),
}


def measure(arguments: argparse.Namespace, case: Case, path: Path, tolerate: int) -> str:
    """The cells of a row of the table."""
    capper = (Path(__file__).resolve().with_name("capped.py"), *case.caps)
    command = (arguments.mpiexec, "-n", case.ranks, *(capper if case.caps else ()),
               arguments.driver.resolve(), f"{path}:/A", arguments.width, arguments.rounds,
               tolerate, CAPS_BEGIN if case.caps else 0.2)
    printed = subprocess.check_output([str(word) for word in command], text=True, cwd=path.parent)
    run, summary = map(json.loads, printed.splitlines())
    with h5py.File(path) as file:
        x = np.sin(np.arange(case.size * arguments.width)).reshape(case.size, -1)
        truth = (file["A"][:] @ x).ravel()
    error = np.linalg.norm(run["y"] - truth) / np.linalg.norm(truth)
    times = 1000 * np.array(run["seconds"])
    return (f"{np.median(times):.3g} | {times.mean():.3g} | {np.percentile(times, 99):.3g} | "
            f"{summary['encode_seconds']:.2f} | {summary['decoded_blocks']} | "
            f"{summary['recomputed_blocks']} | {error:.0e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("driver", type=Path, help="the program resident_rounds")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)} (all)")
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--width", type=int, default=1, help="the columns of x (1)")
    parser.add_argument("--tolerate", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--mpiexec", default="mpiexec.mpich")
    arguments = parser.parse_intermixed_args()
    if not set(arguments.cases) <= set(CASES):
        parser.error(f"the cases are {', '.join(CASES)}")

    print("| Case | Tolerate | Median ms | Mean ms | p99 ms | Encoding s | Decoded | Recomputed "
          "| Error |\n" + "|---" * 9 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.cases or CASES:
            case = CASES[name]
            path = Path(folder, f"{case.size}.h5")
            if not path.exists():
                with h5py.File(path, "w") as file:
                    file["A"] = np.random.default_rng(0).uniform(-1, 1, (case.size, case.size))
            for tolerate in arguments.tolerate:
                cells = measure(arguments, case, path, tolerate)
                print(f"| {name} | {tolerate} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
