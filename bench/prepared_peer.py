"""LightGBM after the feature preparation that a practised user would do.

    prepared_peer.py TRAIN.csv TEST.csv TARGET classify|regress

Prints the test loss. Five early-stopped folds are averaged, on one thread. They see calendar parts,
counts and cross-fitted target means of categories and pairs, and a linear model's scores of text.
"""

import sys
from importlib import import_module
from itertools import combinations
from typing import Any

import numpy as np

FOLDS, SMOOTHING, PAIRED_COLUMNS, MOST_MEANS = 5, 10, 9, 5
pandas = import_module("pandas")


class Preparation:
    """The rows are those of the training table, and then those of the test table."""

    def __init__(self, truth: Any, classifies: bool) -> None:
        self.truth, self.classifies = truth, classifies
        self.parts = np.random.default_rng(0).integers(FOLDS, size=len(truth))
        self.ideals = truth[:, None].astype(float)
        if classifies:
            self.ideals = np.eye(truth.max() + 1)[truth][:, 1:][:, :MOST_MEANS]

    def cross_fit(self, rows: int, learn: Any) -> Any:
        """`learn` gives the features of its second rows from the targets of its first."""
        known = np.arange(len(self.truth))
        later = learn(known, np.arange(len(known), rows)).reshape(rows - len(known), -1)
        own = np.zeros((len(known), later.shape[1]))
        for part in range(FOLDS):
            inside = self.parts == part
            own[inside] = learn(known[~inside], known[inside]).reshape(inside.sum(), -1)
        return np.vstack([own, later])

    def of_codes(self, codes: Any) -> list[Any]:
        def means(first: Any, second: Any) -> Any:
            size = codes.max() + 1
            centred = self.ideals[first] - self.ideals[first].mean(axis=0)
            sums = np.column_stack([np.bincount(codes[first], each, size) for each in centred.T])
            return (sums / (np.bincount(codes[first], None, size)[:, None] + SMOOTHING))[
                codes[second]
            ]

        return [np.bincount(codes)[codes], *self.cross_fit(len(codes), means).T]

    def of_text(self, texts: Any) -> list[Any]:
        linear = import_module("sklearn.linear_model")
        vectoriser = import_module("sklearn.feature_extraction.text").TfidfVectorizer
        terms = vectoriser(ngram_range=(1, 2), min_df=2, sublinear_tf=True).fit_transform(texts)

        def scores(first: Any, second: Any) -> Any:
            if not self.classifies:
                return linear.Ridge().fit(terms[first], self.ideals[first]).predict(terms[second])
            model = linear.LogisticRegression(C=5, max_iter=200)
            return model.fit(terms[first], self.truth[first]).predict_proba(terms[second])

        return list(self.cross_fit(len(texts), scores).T)

    def prepare(self, table: Any) -> Any:
        made, codes = [], []
        for name in table.select_dtypes(exclude="number"):
            texts = table.pop(name).fillna("").astype(str)
            times = pandas.to_datetime(texts, format="ISO8601", errors="coerce")
            if times.notna().mean() > 0.9:
                made += [times.rank(), times.dt.hour, times.dt.dayofweek, times.dt.dayofyear]
            elif texts[texts != ""].str.count(" ").mean() > 3:
                made += self.of_text(texts)
            else:
                table[name] = texts.astype("category")
                codes.append(pandas.factorize(texts)[0])
        for each in codes:
            made += self.of_codes(each)
        for one, other in combinations(sorted(codes, key=np.max)[-PAIRED_COLUMNS:], 2):
            made += self.of_codes(pandas.factorize(one * (other.max() + 1) + other)[0])
        table = pandas.concat([table, pandas.DataFrame(dict(enumerate(made)))], axis=1)
        return table.set_axis([f"x{i}" for i in range(table.shape[1])], axis=1)


def main(train: str, test: str, target: str, task: str) -> None:
    lightgbm, classifies = import_module("lightgbm"), task == "classify"
    known = pandas.read_csv(train)
    table = pandas.concat([known, pandas.read_csv(test)], ignore_index=True)
    truth = table.pop(target).to_numpy()
    if classifies:
        truth = pandas.factorize(truth)[0]
    count = len(known)
    table = Preparation(truth[:count], classifies).prepare(table)
    settings: dict[str, Any] = {"learning_rate": 0.04, "feature_fraction": 0.5}
    settings |= {"verbose": -1, "num_threads": 1}
    if classifies and truth.max() > 1:
        settings |= {"objective": "multiclass", "num_class": truth.max() + 1}
    elif classifies:
        settings |= {"objective": "binary"}
    folds, predicted = np.arange(count) % FOLDS, 0
    for fold in range(FOLDS):
        sides = [
            lightgbm.Dataset(table[:count][side], truth[:count][side])
            for side in (folds != fold, folds == fold)
        ]
        stop = lightgbm.early_stopping(50, verbose=False)
        model = lightgbm.train(settings, sides[0], 3000, [sides[1]], callbacks=[stop])
        predicted += model.predict(table[count:], num_threads=1) / FOLDS
    print(loss_of(np.asarray(predicted), truth[count:], classifies))


def loss_of(predicted: Any, truth: Any, classifies: bool) -> float:
    if not classifies:
        return float(np.sqrt(np.mean((predicted - truth) ** 2)))
    if predicted.ndim == 1:
        predicted = np.column_stack([1 - predicted, predicted])
    return float(-np.log(np.maximum(predicted[np.arange(len(truth)), truth], 1e-7)).mean())


if __name__ == "__main__":
    main(*sys.argv[1:])
