#!/usr/bin/env python3
"""Training from a frame in Python, beside `covey import` and `covey train` of the same table."""

import argparse
import json
import re
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from command import find_command
from measure import run

ROWS, COLUMNS, TURNS = 1_000_000, 28, 7
MEMBER = "gbt:trees=100"
FORMS = ("pandas", "pandas-float32", "polars", "numpy")


def make_columns() -> tuple[dict[str, Any], Any]:
    random = np.random.default_rng(0)
    columns = {f"x{i:02}": random.normal(size=ROWS) for i in range(COLUMNS)}
    score = columns["x00"] * columns["x01"] + np.sin(2 * columns["x02"]) + columns["x03"]
    return columns, (score + random.normal(size=ROWS) > 0).astype(np.int8)


def megabytes(key: str) -> float:
    return int(re.findall(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def fit(form: str) -> None:
    """Prints the seconds, and the most memory that the fit adds to the process."""
    import covey
    import pandas
    import polars

    columns, y = make_columns()
    frame = (
        polars.DataFrame(columns)
        if form == "polars"
        else np.column_stack(list(columns.values()))
        if form == "numpy"
        else pandas.DataFrame(columns, dtype=np.float32 if "32" in form else None)
    )
    del columns
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before, started = megabytes("VmRSS"), time.perf_counter()
    covey.Classifier(members=[MEMBER], folds=1, verbose=False, options={"no_history": True}).fit(
        frame, y
    )
    print(json.dumps([time.perf_counter() - started, megabytes("VmHWM") - before]))


def run_command(covey: Path, folder: Path) -> tuple[float, float]:
    imported = run(covey, "import", folder / "plain.h5", "-o", folder / "table.h5", "--quiet")
    trained = run(
        covey,
        "train",
        folder / "table.h5",
        "--target",
        "y",
        "--member",
        MEMBER,
        "--folds",
        1,
        "--no-history",
        "--quiet",
        "-o",
        folder / "model.h5",
    )
    return imported.seconds + trained.seconds, trained.peak_megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("covey", type=find_command)
    parser.add_argument("--fit", choices=FORMS, help="one fit alone, in this process")
    arguments = parser.parse_args()
    if arguments.fit:
        return fit(arguments.fit)
    with tempfile.TemporaryDirectory() as name:
        columns, y = make_columns()
        with h5py.File(Path(name, "plain.h5"), "w") as plain:
            plain.update(columns, y=y)
        found = np.median(
            [
                [
                    run_command(arguments.covey, Path(name)),
                    *(
                        json.loads(
                            run(sys.executable, __file__, arguments.covey, "--fit", form).output
                        )
                        for form in FORMS
                    ),
                ]
                for _ in range(TURNS)
            ],
            axis=0,
        )
    print(
        f"One copy is {ROWS * COLUMNS * 8 / 2**20:.0f} MB.\n| From | Seconds | Ratio | MB added |"
    )
    for form, (seconds, added) in zip(("the command", *FORMS), found):
        print(f"| {form} | {seconds:.1f} | {seconds / found[0, 0]:.2f} | {added:.0f} |")


if __name__ == "__main__":
    main()
