"""Tables and commands for the tests of the Python package."""

import os
import subprocess
import tempfile
import unittest

import numpy as np
import pandas as pd

QUICK = {"members": ["gbt:trees=30", "mlp:hidden=16,epochs=4", "linear"], "folds": 3}
QUICK_FLAGS = ["--folds", "3", *(f"--member={member}" for member in QUICK["members"])]


def command(*words, status=0):
    done = subprocess.run(
        [os.environ["COVEY"], *map(str, words)], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == status, (done.returncode, done.stderr)
    return done.stderr if status else done.stdout


def read_csv(path, **options):
    return pd.read_csv(path, float_precision="round_trip", **options)


def make_sales(rows=900, seed=0):
    """Has a column of each usual type, with blanks. "amount" and "outcome" depend on them all."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "price": random.normal(size=rows).round(4),
            "count": random.integers(0, 9, rows),
            "shop": random.choice(["north", "Zürich", 'a, "b"', "south side"], rows),
            "member": random.random(rows) < 0.4,
            "day": pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(0, 400, rows), "D"),
        }
    )
    frame["amount"] = (
        2 * frame["price"]
        + frame["count"] / 3
        + 2 * (frame["shop"] == "Zürich")
        + frame["member"]
        + (frame["day"].dt.weekday > 4)
        + random.normal(0, 0.3, rows)
    ).round(4)
    frame["outcome"] = np.where(frame["amount"] > 2.5, "won", "lost")
    frame.loc[::17, "price"] = None
    frame.loc[::23, "shop"] = None
    return frame


class InFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)
        sales = make_sales()
        self.X, self.amount, self.outcome = sales.iloc[:, :5], sales["amount"], sales["outcome"]
