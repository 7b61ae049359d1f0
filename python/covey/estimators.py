"""Covey's ensembles as scikit-learn estimators. docs/python.md describes them."""

from __future__ import annotations

import ctypes
import numbers
import os
import re
from dataclasses import dataclass
from typing import Any, ClassVar, Mapping, Sequence, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import assert_all_finite, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from covey import _labels
from covey._job import Job, Rows, leading, serve
from covey._library import Handle, InputError, call_for_json, library, path_of
from covey._model import Model
from covey._table import Table, column_of, free_name

Fitted = TypeVar("Fitted", bound="_Estimator")

_CSV_OPTIONS = ("delimiter", "decimal", "thousands", "encoding", "no-header")


@dataclass(repr=False, eq=False)
class _Estimator(BaseEstimator):  # type: ignore[misc]
    preset: str | None = None
    members: Sequence[str] | None = None
    time_limit: float | str | None = None
    folds: int | None = None
    metric: str | None = None
    stack: bool | None = None
    categorical: Sequence[str] | None = None
    text: Sequence[str] | None = None
    ignore: Sequence[str] | None = None
    monotone: Mapping[str, int] | None = None
    group: str | None = None
    time: str | None = None
    random_state: Any = None
    n_jobs: int | None = None
    verbose: bool | None = None
    options: Mapping[str, Any] | None = None

    _task: ClassVar[str]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _more_tags(self) -> dict[str, bool]:
        """The same before scikit-learn 1.6."""
        return {"allow_nan": True}

    def _threads(self) -> int:
        """Negative numbers count back from all cores, as in joblib."""
        wanted = self.n_jobs or -1
        return wanted if wanted > 0 else max(len(os.sched_getaffinity(0)) + 1 + wanted, 1)

    def _settings(self) -> dict[str, Any]:
        seed = self.random_state
        if seed is not None and not isinstance(seed, numbers.Integral):
            seed = check_random_state(seed).randint(2**31)
        return {
            "task": self._task,
            "preset": self.preset,
            "member": self.members,
            "seed": seed,
            "time-limit": self.time_limit,
            "folds": self.folds,
            "metric": self.metric,
            "stack": self.stack,
            "categorical": self.categorical,
            "text": self.text,
            "ignore": self.ignore,
            "group": self.group,
            "time": self.time,
            "monotone": [
                f"{name}:{'+' if sign > 0 else '-'}"
                for name, sign in (self.monotone or {}).items()
                if sign != 0
            ],
            "threads": None if self.n_jobs in (None, -1) else self._threads(),
            **(self.options or {}),
        }

    def _add_target(self, table: Table, name: str, values: Any) -> Any:
        """Returns the classes, if there are any."""
        raise NotImplementedError

    def _split(self, X: Any, y: Any) -> tuple[Table, str, Any]:
        """Gives the table with its target, the target's name, and any classes."""
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is "
                "None. Pass its values, or the name of its column."
            )
        name: Any
        if isinstance(y, (str, int)):
            # Classes are handed over as values, so that they come back as the frame has them.
            values = column_of(X, y) if self._task == "classify" else None
            if values is None:
                return Table(X), str(y), None
            table, name = Table(X, without=str(y)), str(y)
        else:
            table, name = Table(X), getattr(y, "name", None)
            values = column_or_1d(np.asarray(y), warn=True)
            if pd.isna(values).any():
                raise InputError("y contains NaN or another missing value. Drop those rows.")
            if name is not None and np.array_equal(column_of(X, name), values):
                raise InputError(
                    f'X holds the target "{name}" too. Drop that column, or pass its name as y.'
                )
        if table.rows is not None and table.rows < 2:
            raise InputError(f"there is nothing to learn from {table.rows} sample(s)")
        name = table.name_for(values, "target", name)
        return table, name, self._add_target(table, name, values)

    def fit(self: Fitted, X: Any, y: Any, sample_weight: Any = None, *, comm: Any = None) -> Fitted:
        """Trains on a frame, an array or a path. `y` and `sample_weight` may be names of columns.

        With an mpi4py communicator, every rank calls it. Only rank 0's arguments count, and every
        rank gets the model.
        """
        if comm is not None and comm.rank > 0:
            self.__dict__.update(serve(comm, "train"))
            return self
        with leading(comm, "train"):
            table, target, classes = self._split(X, y)
            settings = {"target": target, "weight": _add_weights(table, sample_weight)}
            job = Job({**self._settings(), **settings}, self.verbose)
        with job:
            job.join_ranks(comm)
            trained, held_out = Handle("model"), Rows()
            library.covey_options_set_oof_receiver(job.options, held_out.receiver, None)
            job.run("train", job.context, table.handle, job.options, ctypes.byref(trained))
            model = Model(trained)
            others = (model.description["target"], *settings.values())
            names = table.names and [name for name in table.names if name not in others]
            self._adopt(model, names, table.has_names, classes)
            self.summary_ = job.summary()
            self.leaderboard_ = _leaderboard(self.summary_["members"])
            if comm is not None:
                job.share({name: value for name, value in vars(self).items() if name[-1] == "_"})
        if held_out:
            self.oof_predictions_ = self._frame(held_out.array(self.model_.width), table.index)
        return self

    def _adopt(self, model: Model, names: list[str] | None, are_given: bool, classes: Any) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        self.model_ = model
        self.columns_ = names or model.features
        self.n_features_in_ = len(self.columns_)
        if are_given:
            self.feature_names_in_ = np.array(self.columns_, dtype=object)
        shares = {each["name"]: each["importance"] for each in model.description["features"]}
        self.feature_importances_ = np.array(
            [shares.get(name.strip(), 0) for name in self.columns_]
        )
        self.leaderboard_ = _leaderboard(model.description["members"])

    def _frame(self, predictions: Any, index: Any) -> Any:
        """With the columns that `covey predict` writes."""
        raise NotImplementedError

    def _table(self, X: Any, without: str | None = None) -> Table:
        check_is_fitted(self, "model_")
        model, is_by_place = self.model_, not hasattr(self, "feature_names_in_")
        if (
            is_by_place
            and isinstance(X, pd.DataFrame)
            and set(model.features).isdisjoint(X.columns)
        ):
            X = X.to_numpy()
        # A file doesn't say how wide the arrays were, but a column's name tells its place.
        is_wider = (
            is_by_place
            and not hasattr(self, "summary_")
            and np.shape(X)[1:] != (self.n_features_in_,)
        )
        expected = None if is_wider else self.columns_
        return Table(X, expected, type(self).__name__, without=without, has_dates=model.has_dates)

    def _job(self, table: Table, **settings: Any) -> Job:
        """Of the user's options, those that say how CSV is written apply to later CSV too."""
        is_csv = table.path and not table.path.endswith((b".parquet", b".h5", b".hdf5"))
        for name, value in (self.options or {}).items():
            if is_csv and name.replace("_", "-") in _CSV_OPTIONS:
                settings[name] = value
        return Job({"threads": self._threads(), **settings}, self.verbose)

    def _predict(self, table: Table) -> Any:
        rows = Rows()
        with self._job(table) as job:
            job.run(
                "model_predict_to",
                self.model_.handle,
                table.handle,
                job.options,
                rows.receiver,
                None,
            )
        return rows.array(self.model_.width)

    def predict_frame(self, X: Any) -> Any:
        """The prediction and its probabilities or quantiles, as `covey predict` writes them."""
        table = self._table(X)
        return self._frame(self._predict(table), table.index)

    def _explain(self, X: Any, background: Any, **settings: Any) -> tuple[Any, Any]:
        table, rows = self._table(X), Rows()
        others = None if background is None else self._table(background).handle
        with self._job(table, **settings) as job:
            job.run(
                "model_explain",
                self.model_.handle,
                table.handle,
                others,
                job.options,
                rows.receiver,
                None,
            )
        features = self.model_.features
        values = rows.array(2 + len(features))
        return values[:, 0].astype(int), pd.DataFrame(
            values[:, 1:], table.index, [free_name("base", features), *features]
        )

    def evaluate(self, X: Any, y: Any = None, *, page: Any = None) -> dict[str, Any]:
        """The scores of `covey eval`, and its HTML page if `page` is a path.

        Without `y`, the table must have the target's column. `y` may name a frame's column too.
        """
        check_is_fitted(self, "model_")
        target = self.model_.description["target"]
        if isinstance(y, (str, int)):
            y = None if str(y) == target else X[y]
        is_replaced = y is not None and column_of(X, target) is not None
        table = self._table(X, target if is_replaced else None)
        if y is not None:
            values = column_or_1d(np.asarray(y), warn=True)
            table.name_for(values, "target")
            self._add_target(table, target, values)
        path = None if page is None else path_of(page)
        with self._job(table) as job:
            job.start(
                lambda: call_for_json(
                    "model_write_page", self.model_.handle, table.handle, job.options, path
                )
            )
            return dict(job.wait())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model file that `covey.load` and the command read."""
        check_is_fitted(self, "model_")
        self.model_.save(path)


@dataclass(repr=False, eq=False)
class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """An ensemble that predicts classes. Its parameters are the options of `covey train`."""

    _task: ClassVar[str] = "classify"

    def _add_target(self, table: Table, name: str, values: Any) -> Any:
        codes, classes = pd.factorize(values, sort=True)
        classes = np.asarray(classes, dtype=values.dtype)
        if codes.min() < 0:  # the blanks may have made objects of the rest
            classes = pd.Series(classes).infer_objects().to_numpy()
        assert_all_finite(classes, input_name="y")
        check_classification_targets(classes[codes[codes >= 0]])
        if _labels.are_numbers(classes):
            table.add_numbers(name, np.where(codes < 0, np.nan, classes[codes]))
        else:
            table.add_labels(name, _labels.spell(classes), codes)
        return classes

    def _adopt(self, model: Model, names: list[str] | None, are_given: bool, classes: Any) -> None:
        super()._adopt(model, names, are_given, classes)
        if classes is None:
            are_text = model.description["target_kind"] == "category"
            classes, self.places_ = np.unique(
                _labels.parse(model.labels, are_text), return_inverse=True
            )
        else:
            self.places_ = _labels.places(model.labels, classes)
        self.classes_ = classes

    def _decide(self, probabilities: Any) -> Any:
        factors = self.model_.description.get("decision_factors", 1)
        return self.classes_[self.places_[np.argmax(probabilities * factors, axis=1)]]

    def _frame(self, predictions: Any, index: Any) -> Any:
        frame = pd.DataFrame(predictions, index, [f"p_{label}" for label in self.model_.labels])
        decided = pd.Series(self._decide(predictions), frame.index)
        frame.insert(0, "prediction", decided.mask(np.isnan(predictions[:, 0])).array)
        return frame

    def predict(self, X: Any) -> Any:
        return self._decide(self._predict(self._table(X)))

    def predict_proba(self, X: Any) -> Any:
        """A class whose rows all had the weight 0 gets the probability 0."""
        known = self._predict(self._table(X))
        probabilities = np.zeros((len(known), len(self.classes_)))
        probabilities[:, self.places_] = known
        return probabilities

    def explain(
        self, X: Any, *, label: Any = None, background: Any = None, samples: int | None = None
    ) -> Any:
        """Shapley values, which with "base" add up to the probability of `label`.

        By default that is the second of two classes, or else each row's predicted one, which the
        column "class" then names.
        """
        check_is_fitted(self, "model_")
        spellings = dict(zip(self.classes_[self.places_].tolist(), self.model_.labels))
        if label is None and len(spellings) == 2:
            label = self.classes_[self.places_.max()]
        explained, frame = self._explain(
            X, background, samples=samples, **{"class": spellings.get(label, label)}
        )
        if label is None:
            frame.insert(
                0, free_name("class", frame.columns), self.classes_[self.places_[explained]]
            )
        return frame


@dataclass(repr=False, eq=False)
class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """An ensemble that predicts numbers. Its parameters are the options of `covey train`."""

    loss: str | None = None
    quantiles: Sequence[float] | None = None

    _task: ClassVar[str] = "regress"

    def _settings(self) -> dict[str, Any]:
        quantiles = None if self.quantiles is None else ",".join(map(str, self.quantiles))
        return {"loss": self.loss, "quantiles": quantiles, **super()._settings()}

    def _add_target(self, table: Table, name: str, values: Any) -> None:
        if values.dtype.kind in "mM":  # as seconds, like any column
            values = (values - np.zeros((), values.dtype)) / np.timedelta64(1, "s")
        values = np.asarray(values, dtype=np.float64)
        assert_all_finite(values, input_name="y")
        table.add_numbers(name, values)

    def _frame(self, predictions: Any, index: Any) -> Any:
        titles = [f"q_{share}" for share in self.model_.description["quantiles"]]
        return pd.DataFrame(predictions, index, ["prediction", *titles])

    def predict(self, X: Any) -> Any:
        return self._predict(self._table(X))[:, 0]

    def explain(self, X: Any, *, background: Any = None, samples: int | None = None) -> Any:
        """Shapley values, which with "base" add up to the prediction."""
        return self._explain(X, background, samples=samples)[1]


def _add_weights(table: Table, weights: Any) -> str | None:
    """Gives the name of their column."""
    if weights is None or isinstance(weights, str):
        return weights
    values = np.asarray(weights, dtype=np.float64)
    if values.ndim != 1:
        raise InputError("sample_weight must have one number for each row")
    if not values.any():
        raise InputError("sample_weight must have a weight that is not zero")
    name = table.name_for(values, "sample_weight")
    table.add_numbers(name, values)
    return name


def _leaderboard(members: list[dict[str, Any]]) -> Any:
    board = pd.DataFrame(members).astype({"score": float})
    return board.sort_values("weight", ascending=False, kind="stable", ignore_index=True)


def load(path: str | os.PathLike[str]) -> Classifier | Regressor:
    """Opens any model file, whether Python or the command trained it."""
    model = Model.load(path)
    estimator = Classifier() if model.labels else Regressor()
    has_names = not all(re.fullmatch(r"x\d+", name) for name in model.features)
    estimator._adopt(model, None, has_names, None)
    return estimator
