"""Trains one peer and predicts with it: peers.py NAME SETTINGS THREADS TARGET TRAIN TEST OUTPUT.

SETTINGS is a JSON object with Covey's names. Prints the seconds of both steps as JSON. They
include reading the table, and leave out starting Python and importing the peer.
"""

import importlib
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from tables import Array, read_rows

Settings = dict[str, Any]
Predictor = Callable[[Array], Any]
Trainer = Callable[[Any, Settings, int, Array, Array], Predictor]


def lightgbm(module: Any, settings: Settings, threads: int, x: Array, y: Array) -> Predictor:
    classes = int(y.max()) + 1
    parameters = {
        "objective": "binary" if classes == 2 else "multiclass",
        "num_class": 1 if classes == 2 else classes,
        "num_leaves": settings["leaves"],
        "learning_rate": settings["rate"],
        "use_quantized_grad": settings.get("quantised", False),
        "num_threads": threads,
        "verbose": -1,
    }
    held_out = settings.get("held_out", 0)
    rows = module.Dataset(x[held_out:], y[held_out:])
    if held_out:
        parameters["early_stopping_round"] = settings["patience"]
    checked = [rows.create_valid(x[:held_out], y[:held_out])] if held_out else []
    model = module.train(parameters, rows, settings["trees"], checked)
    return lambda rows: model.predict(rows, num_threads=threads)


def lightgbm_quantised(
    module: Any, settings: Settings, threads: int, x: Array, y: Array
) -> Predictor:
    return lightgbm(module, settings | {"quantised": True}, threads, x, y)


def xgboost(module: Any, settings: Settings, threads: int, x: Array, y: Array) -> Predictor:
    classes = int(y.max()) + 1
    parameters = {
        "objective": "binary:logistic" if classes == 2 else "multi:softprob",
        "num_class": 1 if classes == 2 else classes,
        "tree_method": "hist",
        "grow_policy": "lossguide",
        "max_depth": 0,
        "max_leaves": settings["leaves"],
        "learning_rate": settings["rate"],
        "nthread": threads,
    }
    binned = module.QuantileDMatrix(x, y, nthread=threads, enable_categorical=True)
    model = module.train(parameters, binned, settings["trees"])
    return lambda rows: model.inplace_predict(rows)


def scikit_forest(module: Any, settings: Settings, threads: int, x: Array, y: Array) -> Predictor:
    model = module.RandomForestClassifier(settings["trees"], n_jobs=threads, random_state=0)
    model.fit(x, y)
    return lambda rows: model.predict_proba(rows)


def pytorch(torch: Any, settings: Settings, threads: int, x: Array, y: Array) -> Predictor:
    """For images: its inputs are bytes."""
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    inputs, labels = torch.from_numpy(x).float() / 255, torch.from_numpy(y).long()
    widths = [x.shape[1], *map(int, settings["hidden"].split("x"))]
    layers = []
    for before, after in zip(widths, widths[1:]):
        layers += [torch.nn.Linear(before, after), torch.nn.ReLU()]
    model = torch.nn.Sequential(*layers, torch.nn.Linear(widths[-1], int(y.max()) + 1))
    optimiser = torch.optim.Adam(model.parameters(), fused=True)
    for _ in range(settings["epochs"]):
        for batch in torch.randperm(len(labels)).split(settings["batch"]):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(model(inputs[batch]), labels[batch]).backward()
            optimiser.step()
    return lambda rows: model(torch.from_numpy(rows).float() / 255).softmax(1).detach().numpy()


# Each peer's module, and the function that trains with it.
PEERS: dict[str, tuple[str, Trainer]] = {
    "LightGBM": ("lightgbm", lightgbm),
    "LightGBM quantised": ("lightgbm", lightgbm_quantised),
    "XGBoost": ("xgboost", xgboost),
    "scikit-learn forest": ("sklearn.ensemble", scikit_forest),
    "PyTorch": ("torch", pytorch),
}


def main() -> None:
    name, settings, threads, target = sys.argv[1:5]
    train, test, predictions = map(Path, sys.argv[5:])
    module_name, trainer = PEERS[name]
    module = importlib.import_module(module_name)
    for late_import in {"torch": ["torch._dynamo"]}.get(module_name, ["pandas"]):
        importlib.import_module(late_import)

    started = time.perf_counter()
    x, y = read_rows(train, target)
    predict = trainer(module, json.loads(settings), int(threads), x, y)
    trained = time.perf_counter()
    probability = predict(read_rows(test, target, like=x)[0])
    predicted = time.perf_counter()

    if probability.ndim == 1:
        probability = np.column_stack([1 - probability, probability])
    with h5py.File(predictions, "w") as file:
        file["probability"] = probability
    print(json.dumps([trained - started, predicted - trained]))


if __name__ == "__main__":
    main()
