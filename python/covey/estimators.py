"""Covey's ensembles as scikit-learn estimators. docs/python.md describes them."""

from __future__ import annotations

import ctypes
import numbers
import os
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
from covey._library import Handle, InputError, c_text, call_for_json, library
from covey._model import Model
from covey._table import Table

Fitted = TypeVar("Fitted", bound="_Estimator")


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

    def _label(self, table: Table, y: Any, weights: Any) -> tuple[dict[str, Any], Any]:
        """Adds the target and the weights, unless they are names. Gives settings and classes."""
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is "
                "None. Pass its values, or the name of its column."
            )
        if table.rows is not None and table.rows < 2:
            raise InputError(f"there is nothing to learn from {table.rows} sample(s)")
        settings, classes = {"target": y, "weight": weights}, None
        if not isinstance(y, str):
            values = column_or_1d(np.asarray(y), warn=True)
            if isinstance(getattr(y, "name", None), str) and y.name in (table.names or ()):
                raise InputError(
                    f'X holds the target "{y.name}" too. Drop that column, or pass its name as y.'
                )
            settings["target"] = table.name_for(y if hasattr(y, "name") else values, "target")
            classes = self._add_target(table, settings["target"], values)
        if weights is not None and not isinstance(weights, str):
            values = np.asarray(weights, dtype=np.float64)
            if values.ndim != 1:
                raise InputError("sample_weight must have one number for each row")
            if not values.any():
                raise InputError("sample_weight must have a weight that is not zero")
            settings["weight"] = table.name_for(values, "sample_weight")
            table.add_numbers(settings["weight"], values)
        return settings, classes

    def fit(self: Fitted, X: Any, y: Any, sample_weight: Any = None, *, comm: Any = None) -> Fitted:
        """Trains on a frame, an array or a path. `y` and `sample_weight` may be names of columns.

        With an mpi4py communicator, every rank calls it. Only rank 0's arguments count, and every
        rank gets the model.
        """
        if comm is not None and comm.rank > 0:
            self.__dict__.update(serve(comm, "train"))
            return self
        with leading(comm, "train"):
            table = Table(X)
            settings, classes = self._label(table, y, sample_weight)
            job = Job({**self._settings(), **settings}, self.verbose)
        with job:
            job.join_ranks(comm)
            trained, held_out = Handle("model"), Rows()
            library.covey_options_set_oof_receiver(job.options, held_out.receiver, None)
            job.run("train", job.context, table.handle, job.options, ctypes.byref(trained))
            names = table.names and [name for name in table.names if name not in settings.values()]
            self._adopt(Model(trained), names, table.has_names, classes)
            self.summary_ = job.summary()
            self.leaderboard_ = _leaderboard(self.summary_["members"])
            if comm is not None:
                job.share(
                    comm,
                    lambda: {
                        name: value for name, value in vars(self).items() if name.endswith("_")
                    },
                )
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

    def _table(self, X: Any) -> Table:
        check_is_fitted(self, "model_")
        is_by_place = isinstance(X, pd.DataFrame) and not hasattr(self, "feature_names_in_")
        if is_by_place and not set(self.model_.features) <= set(X.columns):
            X = X.set_axis(range(X.shape[1]), axis=1)
        return Table(X, self.columns_, type(self).__name__)

    def _job(self, **settings: Any) -> Job:
        """Of the user's options, those that say how a file is written apply to later files too."""
        kept = ("delimiter", "decimal", "thousands", "encoding", "no-header", "no_header")
        reading = {name: value for name, value in (self.options or {}).items() if name in kept}
        return Job({"threads": self._threads(), **reading, **settings}, self.verbose)

    def _predict(self, table: Table) -> Any:
        rows = Rows()
        with self._job() as job:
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
        with self._job(**settings) as job:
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
            values[:, 1:], table.index, [_free_name("base", features), *features]
        )

    def evaluate(self, X: Any, y: Any = None, *, page: Any = None) -> dict[str, Any]:
        """The scores of `covey eval`, and its HTML page if `page` is a path.

        Without `y`, the table must have the target's column.
        """
        table = self._table(X)
        if y is not None:
            values = column_or_1d(np.asarray(y), warn=True)
            table.name_for(values, "target")
            self._add_target(table, self.model_.description["target"], values)
        path = None if page is None else c_text(os.fsdecode(page))
        with self._job() as job:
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
        if pd.isna(values).any():
            raise InputError("y contains NaN or None. Drop those rows.")
        assert_all_finite(values, input_name="y")
        check_classification_targets(values)
        codes, classes = pd.factorize(values, sort=True)
        classes = np.asarray(classes, dtype=values.dtype)
        if _labels.are_numbers(classes):
            table.add_numbers(name, values)
        else:
            table.add_labels(name, _labels.spell(classes), codes)
        return classes

    def _adopt(self, model: Model, names: list[str] | None, are_given: bool, classes: Any) -> None:
        super()._adopt(model, names, are_given, classes)
        if classes is None:
            classes, self.places_ = np.unique(_labels.parse(model.labels), return_inverse=True)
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
                0, _free_name("class", frame.columns), self.classes_[self.places_[explained]]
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


def _free_name(name: str, taken: Any) -> str:
    return _free_name(name + "_", taken) if name in taken else name


def _leaderboard(members: list[dict[str, Any]]) -> Any:
    board = pd.DataFrame(members).astype({"score": float})
    return board.sort_values("weight", ascending=False, kind="stable", ignore_index=True)


def load(path: str | os.PathLike[str]) -> Classifier | Regressor:
    """Opens any model file, whether Python or the command trained it."""
    model = Model.load(path)
    estimator = Classifier() if model.labels else Regressor()
    estimator._adopt(model, None, True, None)
    return estimator
