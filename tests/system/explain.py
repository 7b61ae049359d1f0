"""Explanations against Shapley's formula, and out-of-fold predictions against their own score."""

import json
import math
import os
import subprocess
import unittest

import h5py
import numpy as np
import pandas as pd

MEMBERS = [
    "tree:depth=7",
    "forest:trees=10",
    "extra:trees=10",
    "gbt:trees=60,leaves=12",
    "mlp:hidden=24x24,epochs=15",
    "linear",
]


def covey(*words):
    return json.loads(
        subprocess.run(
            [os.environ["COVEY"], *map(str, words), "--json", "--quiet"],
            check=True,
            stdout=subprocess.PIPE,
        ).stdout
    )


def make_table(task, extra_columns=0, rows=1200):
    """Three columns act together, so that no short cut for pairs is exact."""
    random = np.random.default_rng(3)
    table = pd.DataFrame(
        {
            "a": random.normal(size=rows),
            "b": random.normal(size=rows),
            "c": random.random(rows) + 0.5,
            "shop": random.integers(0, 60, rows).astype(str),
            "kind": random.choice(list("pqr"), rows),
            "day": pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(0, 700, rows), "D"),
            **{f"n{i}": random.normal(size=rows) for i in range(extra_columns)},
        }
    ).round(3)
    score = (
        table.a * (1 + (table.kind == "p") * np.sign(table.b))
        + table.b / table.c
        + np.sin(table.shop.astype(int))
        + (table.day.dt.weekday > 4)
        + table.iloc[:, 6:].sum(axis=1) / 2
    )
    table["shop"] = "s" + table.shop
    table.loc[::11, "b"] = None
    table["y"] = {
        "number": score,
        "amount": np.exp(score / 3),
        "clipped": score.clip(0),
        "binary": np.where(score > 0, "yes", "no"),
        "classes": pd.cut(score, [-99, -1, 1, 99], labels=["low", "fair", "high"]),
    }[task]
    return table


def train(table, *options):
    table.to_csv("train.csv", index=False)
    return covey("train", "train.csv", "--target", "y", "-o", "model.h5", "--no-history", *options)


def run_on(job, rows, *options):
    rows.to_csv("rows.csv", index=False)
    covey(job, "model.h5", "rows.csv", "-o", "out.csv", *options)
    return pd.read_csv("out.csv")


def brute_force(rows, background, titles):
    """From the predictions for every coalition, as the command gives them for plain tables."""
    count = rows.shape[1]
    coalition, row, other = np.meshgrid(
        range(2**count), range(len(rows)), range(len(background)), indexing="ij"
    )
    predicted = run_on(
        "predict",
        pd.DataFrame(
            {
                name: np.where(
                    coalition >> f & 1,
                    rows[name].to_numpy()[row],
                    background[name].to_numpy()[other],
                ).ravel()
                for f, name in enumerate(rows)
            }
        ),
    )
    worth = np.stack(
        [
            predicted[title].to_numpy().reshape(row.shape)[:, i].mean(axis=1)
            for i, title in enumerate(titles)
        ]
    )
    values = np.zeros(rows.shape)
    for joined in range(2**count - 1):
        weight = 1 / count / math.comb(count - 1, bin(joined).count("1"))
        for f in range(count):
            values[:, f] += weight * (worth[:, joined | 1 << f] - worth[:, joined])
    return worth[:, 0], values


class Explanations(unittest.TestCase):
    def compare(self, table, *options, explaining=(), others=32):
        train(table, *options)
        features = table[[each["name"] for each in covey("info", "model.h5")["features"]]]
        rows, background = features[100:104], features[:others]
        background.to_csv("background.csv", index=False)
        found = run_on("explain", rows, "--background", "background.csv", *explaining)
        predicted = run_on("predict", features)
        titles = (
            "p_" + found.pop("class")
            if "class" in found
            else ["p_yes" if "p_yes" in predicted else "prediction"] * len(rows)
        )
        self.assertEqual(list(found), ["base", *features])
        base, values = brute_force(rows, background, titles)
        deviation = predicted[titles[0]].std()
        whole = [predicted[title][100 + i] for i, title in enumerate(titles)]
        np.testing.assert_allclose(found.sum(axis=1), whole, atol=1e-5 * deviation)
        np.testing.assert_allclose(found["base"], base, atol=1e-5 * deviation)
        worst = abs(found.iloc[:, 1:].to_numpy() - values).max() / deviation
        print(f"{worst:.5f} of the deviation: {' '.join(options)}")
        self.assertLess(worst, 0.01)
        return worst

    def test_every_kind_on_every_task(self):
        for task in "number", "binary", "classes":
            for member in MEMBERS:
                with self.subTest(task=task, member=member):
                    self.compare(make_table(task), "--folds=2", "--member", member)

    def test_trees_that_regress_are_exact_with_generated_features(self):
        worst = self.compare(
            make_table("number", rows=4000),
            "--folds=2",
            "--quantiles=0.9",
            "--member=gbt:trees=80,features=all",
            "--member=forest:trees=4",
            explaining=["--samples=1"],
            others=70,
        )
        self.assertLess(worst, 1e-4)
        generated = covey("info", "model.h5")["generated"]
        self.assertGreater(max(len(each["columns"]) for each in generated), 1)

    def test_ensembles_links_and_stacks(self):
        members = [f"--member={member}" for member in MEMBERS[2:]]
        self.compare(make_table("classes"), "--folds=2", "--stack", *members)
        self.compare(make_table("binary", 4), "--folds=2", *members, others=12)
        self.compare(make_table("amount"), "--folds=2", "--loss=poisson", members[1])
        self.compare(make_table("clipped"), "--folds=2", members[1])

    def test_text_is_one_feature(self):
        table = make_table("number")[["a", "kind", "y"]]
        words = np.random.default_rng(0).choice([f"word{i}" for i in range(300)], (len(table), 5))
        table["review"] = [
            " ".join([*some, "fine" if y > 0 else "awful"]) for some, y in zip(words, table.y)
        ]
        self.compare(table, "--folds=2", "--text=review", "--member", MEMBERS[3], "--member=linear")
        self.assertGreater(run_on("explain", table[:20]).review.abs().mean(), 0.5)

    def test_more_samples_bring_a_wide_model_closer(self):
        self.compare(
            make_table("binary", 6),
            "--folds=1",
            "--member",
            MEMBERS[3],
            others=4,
            explaining=["--samples=100000"],
        )

    def test_the_reference_rows_are_usual_but_not_real(self):
        table = make_table("number", 4)
        train(table, "--member=linear", "--member", MEMBERS[3])
        found = run_on("explain", table[:300])
        self.assertLess(abs(found["base"][0] - table.y.mean()), 0.15 * table.y.std())
        self.assertLess(found.iloc[:, 1:].mean().abs().max(), 0.15 * table.y.std())
        with h5py.File("model.h5") as model:
            reference = model["reference"][:].reshape(32, -1)[:, [0, 2, 6, 7, 8, 9]]
        real = table.iloc[:, [0, 2, 6, 7, 8, 9]].to_numpy()
        self.assertLessEqual((reference[:, None] == real).sum(axis=2).max(), 3)

    def test_awkward_names_in_csv_and_hdf5(self):
        table = make_table("classes").rename(columns={"a": "base", "b": "class", "c": "km/h"})
        train(table, "--member=tree")
        found = run_on("explain", table[:5], "--keep=kind")
        self.assertEqual(list(found)[:6], ["kept_kind", "class_", "base_", "base", "class", "km/h"])
        covey("explain", "model.h5", "rows.csv", "-o", "out.h5")
        with h5py.File("out.h5") as stored:
            np.testing.assert_allclose(
                [stored["km_h"], stored["base_"]], found[["km/h", "base_"]].T
            )
            self.assertEqual(list(stored["class_"].asstr()), list(found["class_"]))


class OutOfFold(unittest.TestCase):
    def check(self, table, *options):
        """Gives the rows with a prediction. Those must line up, and give the held-out score."""
        summary = train(table, "--oof=oof.csv", *options)
        found = pd.read_csv("oof.csv")
        self.assertEqual(len(found), len(table))
        held_out = found.prediction.notna()
        truth, found = table.y[held_out], found[held_out]
        if summary["metric"] == "rmse":
            score = np.sqrt(np.mean((truth - found.prediction) ** 2))
        else:
            score = -np.mean([np.log(found[f"p_{y}"][i]) for i, y in truth.items()])
        self.assertAlmostEqual(score / summary["score"], 1, 3)
        return held_out

    def test_folds_of_every_task_with_rows_left_out(self):
        for task, more in (
            ("number", "--quantiles=0.2"),
            ("binary", "--stack"),
            ("classes", "--stack"),
        ):
            table = make_table(task)
            table.loc[5::50, "y"] = None
            table.loc[[7, 1199]] = None
            held_out = self.check(table, "--member", MEMBERS[3], "--member=linear", more)
            self.assertEqual(list(held_out), list(table.y.notna()))

    def test_shards_and_hold_outs(self):
        table = make_table("number")
        whole = "--member=gbt:trees=30,span=all"
        self.assertTrue(self.check(table, "--shard-rows=250", whole, "--folds=3").all())
        self.assertLess(self.check(table, "--shard-rows=250", "--member=linear").mean(), 0.2)
        newest = self.check(table, "--time=day", "--member", MEMBERS[3])
        self.assertGreater(table.day[newest].min(), table.day[~newest].max())

    def test_hdf5_has_blanks_too(self):
        table = make_table("number").assign(y=lambda t: (t.y > 0).astype(int).mask(t.index == 2))
        train(table, "--oof=oof.h5", "--member=tree")
        with h5py.File("oof.h5") as stored:
            for name in "prediction", "probability":
                self.assertEqual(set(np.nonzero(np.isnan(stored[name]))[0]), {2})


if __name__ == "__main__":
    unittest.main(verbosity=2)
