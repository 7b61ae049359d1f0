"""tritonclient against a server of the models in this folder: see serve.sh."""

import csv
import glob
import json
import sys

import numpy as np
import tritonclient.grpc as grpc
import tritonclient.http as http
from tritonclient.utils import InferenceServerException


def read(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def inputs_for(api, described, rows, **form):
    inputs = []
    for each in described:
        cells = [row[each["name"]] for row in rows]
        as_text = each["datatype"] == "BYTES" or form  # this client writes NaN into JSON
        array = np.array(cells, object) if as_text else np.array([float(c or "nan") for c in cells])
        inputs.append(api.InferInput(each["name"], [len(rows)], "BYTES" if as_text else "FP64"))
        inputs[-1].set_data_from_numpy(array, **form)
    return inputs


def compare(result, expected, tolerance):
    predicted = result.as_numpy("prediction")
    first, *others = zip(*(row.values() for row in expected))
    if predicted.dtype == object:
        assert [p.decode() if isinstance(p, bytes) else p for p in predicted] == list(first)
    else:
        np.testing.assert_allclose(predicted, np.array(first, float), rtol=0, atol=tolerance)
    if others:
        name = "probability" if predicted.dtype == object else "predicted_quantiles"
        wanted = np.array(others, float).T
        np.testing.assert_allclose(result.as_numpy(name), wanted, rtol=0, atol=tolerance)


def refused(call, words):
    try:
        call()
    except InferenceServerException as error:
        assert words in str(error), error
    else:
        raise AssertionError(words)


def check(api, name):
    client = api.InferenceServerClient(sys.argv[1])
    as_json = {"as_json": True} if api is grpc else {}
    assert client.is_server_live() and client.is_server_ready() and client.is_model_ready(name)
    assert client.get_server_metadata(**as_json)["extensions"] == ["binary_tensor_data"]
    metadata = client.get_model_metadata(name, **as_json)
    rows, expected = read(name + ".rows"), read(name + ".csv")
    inputs = inputs_for(api, metadata["inputs"], rows)
    result = client.infer(name, inputs, model_version=metadata["versions"][0], request_id="é 1")
    assert result.get_response(**as_json)["id"] == "é 1"
    compare(result, expected, 0)

    # A network rounds differently among other rows.
    for count in 1, 3, 40:
        some = inputs_for(api, metadata["inputs"], rows[7:][:count])
        compare(client.infer(name, some[::-1]), expected[7:][:count], 1e-5)
    if api is http:
        plain = inputs_for(api, metadata["inputs"], rows, binary_data=False)
        outputs = [http.InferRequestedOutput(o["name"], False) for o in metadata["outputs"]]
        compare(client.infer(name, plain, outputs=outputs), expected, 0)
        if "classes" in metadata["properties"]:
            classes = json.loads(metadata["properties"]["classes"])
            assert all(a.endswith(b) for a, b in zip(list(expected[0])[1:], classes, strict=True))

    only = client.infer(name, inputs, outputs=[api.InferRequestedOutput("prediction")])
    assert len(only.get_response(**as_json)["outputs"]) == 1
    refused(lambda: client.infer(name, inputs[1:]), "lacks the input")
    refused(lambda: client.infer(name, inputs, model_version="1"), "is at version")
    refused(lambda: client.infer(name + "x", inputs), "there is no model")
    compressing = "compression_algorithm" if api is grpc else "request_compression_algorithm"
    refused(lambda: client.infer(name, inputs, **{compressing: "gzip"}), "no compressed bodies")
    client.close()


names = [path.removesuffix(".rows") for path in glob.glob("*.rows")]
assert len(names) == 5
for name in names:
    check(http, name)
    check(grpc, name)
