"""Runs an exported model with onnxruntime, and compares it with what `covey predict` wrote.

    run-onnx.py MODEL.onnx DATA.csv PREDICTIONS.csv [TOLERANCE]

Prints the worst difference, of a probability or in standard deviations of the target, and fails
if it is above the tolerance (1e-4). Dates must be in ISO 8601.
"""
import csv
import json
import sys
from datetime import datetime, timezone

import numpy as np
import onnxruntime


def read_columns(path):
    with open(path, newline="", encoding="utf-8") as stream:
        names, *rows = csv.reader(stream)
    return {name: [row[i] for row in rows] for i, name in enumerate(names)}


def unix_time(text):
    return datetime.fromisoformat(text).replace(tzinfo=timezone.utc).timestamp()


def tensor(kind, cells):
    if kind == "category":
        return np.array(cells, dtype=object)
    read = unix_time if kind == "date" else float
    return np.array([np.nan if cell in ("", "NA") else read(cell) for cell in cells])


def differences(facts, outputs, table, expected):
    if facts["task"] == "regression":
        deviation = np.nanstd(tensor("number", table[facts["target"]]))
        titles = ["prediction", *(f"q_{share}" for share in facts.get("quantiles", []))]
        wanted = np.column_stack([tensor("number", expected[title]) for title in titles])
        return abs(np.column_stack(outputs) - wanted).max(axis=1) / deviation
    labels, probabilities = outputs
    classes = np.array(facts["classes"], dtype=labels.dtype)
    assert np.isin(labels, classes).all()
    assert np.mean(labels == np.array(expected["prediction"], dtype=labels.dtype)) > 0.995
    wanted = np.array([expected[f"p_{label}"] for label in facts["classes"]], dtype=float).T
    return abs(probabilities - wanted).max(axis=1)


def main(model, data, predictions, tolerance="1e-4"):
    session = onnxruntime.InferenceSession(model)
    facts = json.loads(session.get_modelmeta().custom_metadata_map["covey"])
    table = read_columns(data)
    feed = {each["input"]: tensor(each["kind"], table[each["column"]]) for each in facts["inputs"]}
    names = ["prediction"] + ["probability"] * (facts["task"] != "regression")
    names += ["predicted_quantiles"] * ("quantiles" in facts)
    assert [output.name for output in session.get_outputs()] == names

    for rows in 0, 1:
        few = session.run(names, {name: cells[:rows] for name, cells in feed.items()})
        assert all(len(output) == rows for output in few)
    found = differences(facts, session.run(names, feed), table, read_columns(predictions))
    beyond = np.count_nonzero(~(found <= float(tolerance)))
    print(f"worst {found.max():.1e}; {beyond} of {len(found)} rows beyond {tolerance}")
    return int(beyond > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
