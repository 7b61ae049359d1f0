"""The estimators, as scikit-learn and its users expect them."""

import contextlib
import io
import os
import pickle
import signal
import subprocess
import sys
import threading
import types
import warnings
from pathlib import Path
from unittest import mock

import covey
import numpy as np
import pandas as pd
import polars as pl
from common import QUICK, QUICK_FLAGS, InFolder, command, make_sales, read_csv
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

ENDLESS = {"members": ["mlp:epochs=100000,patience=0"], "folds": 2}


class ScikitLearn(InFolder):
    def test_its_checks_fail_only_where_the_manual_says(self):
        manual = Path(os.environ["COVEY_SOURCE"], "docs/python.md").read_text()
        for estimator in covey.Classifier(preset="fast"), covey.Regressor(preset="fast"):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                results = check_estimator(estimator, on_fail=None)
            failed = [each["check_name"] for each in results if each["status"] == "failed"]
            self.assertGreater(len(results), 50)
            self.assertLessEqual(len(failed), 3)
            self.assertEqual([name for name in failed if name not in manual], [])

    def test_a_pipeline_in_a_search_on_two_processes(self):
        scale = make_column_transformer(
            (StandardScaler(), ["price", "count"]), remainder="passthrough"
        )
        search = GridSearchCV(
            make_pipeline(scale, covey.Classifier(folds=2)),
            cv=2,
            n_jobs=2,
            param_grid={"classifier__members": [["tree:depth=1"], ["linear"]]},
            error_score="raise",
        ).fit(self.X, self.outcome)
        self.assertEqual(search.best_params_, {"classifier__members": ["linear"]})
        self.assertGreater(search.score(self.X, self.outcome), 0.88)

    def test_classes_come_back_as_they_went_in(self):
        won = (self.outcome == "won").to_numpy()
        for names in (
            [False, True],
            [10, 2],
            [-1.0, 3.0],
            ["NA", "1.0"],
            [" x", "=x"],
            [2**62 + 1, 2**62],
        ):
            y = np.array(names)[won.astype(int)]
            model = covey.Classifier(members=["gbt:trees=30"]).fit(self.X, y)
            assert_array_equal(model.classes_, sorted(names))
            self.assertEqual(model.predict(self.X).dtype, y.dtype)
            self.assertGreater(model.score(self.X, y), 0.85)
            assert_array_equal(
                model.classes_[model.predict_proba(self.X).argmax(1)], model.predict(self.X)
            )

    def test_a_named_column_keeps_its_classes_too(self):
        for names in (
            ["10", "9"],
            [" a", " b"],
            ["1.1", "1.10"],
            [True, False],
            ["2020-01-01", "2021-01-01"],
        ):
            y = pd.Series(np.array(names, dtype=object)[(self.outcome == "won").astype(int)])
            frame = self.X.assign(y=y.mask(y.index == 3))
            for form in frame, pl.from_pandas(frame):
                model = covey.Classifier(members=["gbt:trees=30"]).fit(form, "y")
                self.assertGreater(np.mean(model.predict(form) == y), 0.85)
                self.assertEqual(model.evaluate(form, "y")["rows"], 899)
            model.save("model.h5")
            assert_array_equal(
                covey.load("model.h5").classes_, model.classes_ if names[0] != " a" else ["a", "b"]
            )

    def test_numbered_columns_are_names_and_durations_are_seconds(self):
        frame = self.X.set_axis(range(5), axis=1)
        waits = pd.to_timedelta(self.amount, "s")
        model = covey.Regressor(**QUICK).fit(frame, waits)
        assert_array_equal(model.predict(frame.iloc[:, ::-1]), model.predict(frame))
        self.assertGreater(model.evaluate(frame, self.amount)["r2"], 0.8)
        with self.assertRaisesRegex(covey.InputError, "missing value"):
            model.fit(frame, waits.mask(waits.index == 3))

    def test_a_saved_model_takes_the_arrays_that_it_was_trained_on(self):
        array = np.column_stack([np.ones(900), self.X["price"], np.ones(900)])
        model = covey.Regressor(**QUICK).fit(array, self.amount)
        model.save("model.h5")
        assert_array_equal(covey.load("model.h5").predict(array), model.predict(array))

    def test_a_loaded_model_whose_names_look_like_places(self):
        frame = self.X[["price", "count"]].set_axis(["x1", "x2"], axis=1)
        model = covey.Regressor(**QUICK).fit(frame, self.amount)
        model.save("model.h5")
        loaded = covey.load("model.h5")
        assert_array_equal(loaded.predict(frame.to_numpy()), model.predict(frame))
        with self.assertRaisesRegex(covey.InputError, 'no column "x2"'):
            loaded.predict(frame.rename(columns={"x2": "other"}))

    def test_columns_match_by_name_and_arrays_by_place(self):
        numbers = self.X[["price", "count"]].assign(constant=1.0)
        model = covey.Regressor(**QUICK).fit(numbers, self.amount)
        expected = model.predict(numbers)
        assert_array_equal(model.predict(self.X.iloc[:, ::-1]), expected)
        for array in (numbers.to_numpy(), np.asfortranarray(numbers), numbers.to_numpy().tolist()):
            assert_array_equal(model.predict(array), expected)
        assert_array_equal(
            model.predict(numbers.to_numpy()[::-1]).round(4), expected[::-1].round(4)
        )
        self.assertEqual(model.feature_importances_[2], 0)


class Models(InFolder):
    def test_they_pass_both_ways_and_through_pickle(self):
        self.X.assign(outcome=self.outcome).to_csv("sales.csv", index=False)
        command(
            "train",
            "sales.csv",
            "--target",
            "outcome",
            "-o",
            "theirs.h5",
            "--metric",
            "f1",
            "--oof",
            "oof.csv",
            *QUICK_FLAGS,
        )
        ours = covey.Classifier(metric="f1", **QUICK).fit(self.X, self.outcome)
        ours.save("ours.h5")
        command("predict", "ours.h5", "sales.csv", "-o", "predicted.csv")
        expected = read_csv("predicted.csv")
        for model in ours, covey.load("theirs.h5"), pickle.loads(pickle.dumps(ours)):
            pd.testing.assert_frame_equal(
                model.predict_frame(self.X), expected, check_exact=True, check_dtype=False
            )
        pd.testing.assert_frame_equal(ours.oof_predictions_, read_csv("oof.csv"), check_dtype=False)
        self.assertAlmostEqual(ours.leaderboard_["weight"].sum(), 1)

    def test_every_released_model_opens(self):
        samples = Path(os.environ["COVEY_SOURCE"], "tests/formats")
        for path in samples.glob("model-1-*.h5"):
            expected = read_csv(path.with_suffix(".csv"))
            found = covey.load(path).predict_frame(samples / "rows.csv")
            assert_allclose(
                found.select_dtypes("number"), expected.select_dtypes("number"), 1e-4, 1e-5
            )

    def test_explanations_are_the_commands_and_keep_the_index(self):
        grade = pd.cut(self.amount, 3, labels=["low", "fair", "high"])
        model = covey.Classifier(**QUICK).fit(self.X, grade)
        rows = self.X.iloc[40:48]
        model.save("model.h5")
        rows.to_csv("rows.csv", index=False)
        command("explain", "model.h5", "rows.csv", "-o", "why.csv")
        pd.testing.assert_frame_equal(
            model.explain(rows),
            read_csv("why.csv").set_axis(rows.index),
            check_exact=True,
            check_dtype=False,
        )
        why = model.explain(rows, label="low", background=self.X.iloc[:5])
        assert_allclose(why.sum(axis=1), model.predict_frame(rows)["p_low"], atol=1e-6)
        assert_allclose(
            why["base"], model.predict_frame(self.X.iloc[:5])["p_low"].mean(), atol=1e-6
        )

    def test_quantiles_directions_scores_and_the_page(self):
        model = covey.Regressor(
            members=["gbt:trees=60"], quantiles=[0.1, 0.9], monotone={"price": -1}
        ).fit(self.X, self.amount)
        self.assertEqual(list(model.oof_predictions_), ["prediction", "q_0.1", "q_0.9"])
        self.assertTrue(
            all(model.predict(self.X.assign(price=1)) <= model.predict(self.X.assign(price=0)))
        )
        scores = model.evaluate(self.X, self.amount, page="model.html")
        self.assertAlmostEqual(scores["r2"], model.score(self.X, self.amount))
        self.assertIn("Covey model", Path("model.html").read_text())


class Manners(InFolder):
    def test_mistakes_raise_with_the_cause(self):
        fit = covey.Regressor(**QUICK).fit
        fitted = fit(self.X, self.amount)
        for cause, act in {
            'no column "price"': lambda: fitted.predict(self.X.drop(columns="price")),
            '"count" holds numbers.*"many"': lambda: fitted.predict(self.X.assign(count="many")),
            '"count" holds dates': lambda: fitted.predict(self.X.assign(count=self.X["day"])),
            '"day" holds numbers': lambda: fitted.predict(self.X.assign(day=20230101)),
            '"day" holds numbers,': lambda: fitted.predict(np.ones((2, 5))),
            "900 rows, but the target has 5": lambda: fit(self.X, self.amount[:5]),
            'holds the target "amount" too': lambda: fit(make_sales(), self.amount),
            "missing.csv": lambda: fit("missing.csv", "y"),
            "gbt:leaves=": lambda: covey.Regressor(options={"num_leaves": 3}).fit(
                self.X, self.amount
            ),
            "two spellings": lambda: covey.Classifier().fit(self.X, ["1", "1.0"] * 450),
        }.items():
            with self.assertRaisesRegex(covey.InputError, cause):
                act()

    def test_a_fit_leaves_no_file_and_starts_no_process(self):
        os.mkdir("temporary")
        with mock.patch("tempfile.tempdir", "temporary"):
            children = os.times()[2:4]
            covey.Regressor(**QUICK).fit(self.X, self.amount).predict(self.X)
        self.assertEqual((os.listdir(), os.listdir("temporary")), (["temporary"], []))
        self.assertEqual(os.times()[2:4], children)

    def test_fits_run_side_by_side_on_threads(self):
        found = []
        threads = [
            threading.Thread(
                target=lambda: found.append(
                    pickle.loads(
                        pickle.dumps(covey.Regressor(**QUICK).fit(self.X, self.amount))
                    ).predict(self.X)
                )
            )
            for _ in range(3)
        ]
        for act in threading.Thread.start, threading.Thread.join:
            for thread in threads:
                act(thread)
        assert_array_equal(found, [found[0]] * 3)

    def test_a_notebook_sees_progress(self):
        shown = io.StringIO()
        with (
            mock.patch.dict(sys.modules, ipykernel=types.ModuleType("ipykernel")),
            mock.patch("covey._job._Display.QUIET_SECONDS", 0),
            contextlib.redirect_stdout(shown),
        ):
            covey.Regressor(**QUICK).fit(self.X.assign(same=1), self.amount)
        self.assertRegex(shown.getvalue(), r"\r\w+ \[[#.]{30}\] +\d+%")
        self.assertRegex(shown.getvalue(), r'covey: .*"same"')

    def test_ctrl_c_stops_a_fit_and_an_explanation(self):
        """The bar is drawn by Python while the library works, so the GIL is free."""
        script = f"""if True:
            import covey, common, os, pandas
            X = common.make_sales()
            model = covey.Regressor(**common.QUICK).fit(X, "amount").set_params(verbose=True)
            for act in (lambda: covey.Regressor(verbose=True, **{ENDLESS}).fit(X, "amount"),
                        lambda: model.explain(pandas.concat([X] * 1000))):
                try:
                    act()
                except KeyboardInterrupt:
                    print("stopped", os.listdir("temporary"), len(model.predict(X)))
        """
        os.mkdir("temporary")
        with subprocess.Popen(
            [sys.executable, "-c", script],
            stdout=subprocess.PIPE,
            text=True,
            stderr=subprocess.PIPE,
            env={**os.environ, "TMPDIR": "temporary"},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as child:
            for stage in "training [", "explaining [":
                next(line for line in child.stderr if stage in line)
                child.send_signal(signal.SIGINT)
            self.assertEqual(child.communicate(timeout=100)[0], "stopped [] 900\n" * 2)
