#!/usr/bin/env python3
"""The peer of serving.py: ONNX Runtime behind grpcio, with the same call as `covey serve`.

onnx_server.py MODEL.onnx PORT
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
import numpy as np
import onnxruntime
from tritonclient.grpc import service_pb2
from tritonclient.utils import deserialize_bytes_tensor, serialize_byte_tensor


def open_session(path: str) -> Any:
    """One thread is the fastest for one row."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def infer(session: Any, request: Any) -> Any:
    feed = {
        each.name: (
            np.array([text.decode() for text in deserialize_bytes_tensor(raw)], object)
            if each.datatype == "BYTES"
            else np.frombuffer(raw)
        )
        for each, raw in zip(request.inputs, request.raw_input_contents)
    }
    response = service_pb2.ModelInferResponse(model_name=request.model_name)
    for output, values in zip(session.get_outputs(), session.run(None, feed)):
        is_text = values.dtype == object
        response.outputs.add(
            name=output.name, datatype="BYTES" if is_text else "FP64", shape=values.shape
        )
        raw = serialize_byte_tensor(values).item() if is_text else values.tobytes()
        response.raw_output_contents.append(raw)
    return response


def main() -> None:
    session = open_session(sys.argv[1])
    call = grpc.unary_unary_rpc_method_handler(
        lambda request, _: infer(session, request),
        service_pb2.ModelInferRequest.FromString,
        service_pb2.ModelInferResponse.SerializeToString,
    )
    service = "inference.GRPCInferenceService"
    handler = grpc.method_handlers_generic_handler(service, {"ModelInfer": call})
    server = grpc.server(ThreadPoolExecutor(2), [handler])
    server.add_insecure_port(f"127.0.0.1:{sys.argv[2]}")
    server.start()
    server.wait_for_termination()


if __name__ == "__main__":
    main()
