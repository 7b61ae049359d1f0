#!/usr/bin/env python3
"""One row through the C API and through the server, beside ONNX Runtime; many connections; the
protocols on slow links; and offloading.

It runs in a network namespace of its own, so it needs root, and h2load, ip and tc. BUILD has covey
and .libs/libcovey.so. The models are trained on TABLE.csv, whose rows are also sent.
"""

import argparse
import contextlib
import ctypes
import json
import math
import os
import re
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tritonclient.grpc as grpc
import tritonclient.http as http

from onnx_server import open_session

HERE = Path(__file__).resolve().parent
PORT, ADDRESS = 8000, "127.0.0.1:8000"
GRPC_CALL = ("-H", "content-type: application/grpc", "-H", "te: trailers", "-d", "row.grpc")
GRPC_URL = f"http://{ADDRESS}/inference.GRPCInferenceService/ModelInfer"
REST_CALL = ("--h1", "-d", "row.json", f"http://{ADDRESS}/v2/models/boosted/infer")


def run(*words: object) -> str:
    return subprocess.check_output([str(word) for word in words], text=True)


@dataclass(frozen=True)
class Setting:
    build: Path
    table: Path
    target: str
    rows: Any  # the features, with "" for missing text

    def covey(self, *words: object) -> str:
        return run(self.build / "covey", *words, "--quiet")

    def train(self, model: str, *words: object) -> None:
        self.covey("train", self.table, "--target", self.target, "-o", model, *words)

    def serve(self, *words: object) -> Any:
        return listening(self.build / "covey", "serve", "--quiet", "--json", *words)

    def arrays(self, first: int, count: int) -> dict[str, Any]:
        return {
            name: cells.to_numpy(float if cells.dtype.kind in "if" else object)
            for name, cells in self.rows[first:][:count].items()
        }


def inputs_of(api: Any, arrays: dict[str, Any], **form: bool) -> list[Any]:
    inputs = []
    for name, cells in arrays.items():
        inputs.append(
            api.InferInput(name, cells.shape, "BYTES" if cells.dtype == object else "FP64")
        )
        inputs[-1].set_data_from_numpy(cells, **form)
    return inputs


@contextlib.contextmanager
def listening(*words: object) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen([str(word) for word in words], stdout=subprocess.PIPE) as server:
        try:
            while server.poll() is None and socket.socket().connect_ex(("127.0.0.1", PORT)):
                time.sleep(0.05)
            yield server
        finally:
            server.terminate()


def limit_link(megabits: int) -> None:
    """Both directions share the bandwidth, and there is no added latency."""
    burst = max(4000, 250 * megabits)
    run(
        *f"tc qdisc replace dev lo root tbf rate {megabits}mbit burst {burst} latency 400ms".split()
    )


class Cell(ctypes.Structure):
    _fields_ = [("number", ctypes.c_double), ("text", ctypes.c_char_p)]


def microseconds(call: Callable[[Any], Any], rows: list[Any]) -> float:
    started = time.perf_counter()
    for row in rows:
        call(row)
    return 1e6 * (time.perf_counter() - started) / len(rows)


def one_row(setting: Setting) -> None:
    """Both are called from Python, with their inputs made beforehand."""
    library = ctypes.CDLL(str(setting.build / ".libs/libcovey.so"))
    model, predictor, found = ctypes.c_void_p(), ctypes.c_void_p(), (ctypes.c_double * 1000)()
    names = (ctypes.c_char_p * setting.rows.shape[1])(*(name.encode() for name in setting.rows))
    count, one = ctypes.c_size_t(len(names)), ctypes.c_size_t(1)
    assert library.covey_model_load(b"boosted.h5", ctypes.byref(model), None) == 0
    assert library.covey_predictor_create(model, names, count, ctypes.byref(predictor), None) == 0
    session = open_session("boosted.onnx")
    feeds = [setting.arrays(row, 1) for row in range(2000)]
    rows = [
        (Cell * len(names))(
            *(Cell(0, c[0].encode()) if c.dtype == object else Cell(c[0]) for c in feed.values())
        )
        for feed in feeds
    ]
    times = [
        (
            microseconds(
                lambda row: library.covey_predictor_run(predictor, row, one, found, None), rows
            ),
            microseconds(lambda feed: session.run(None, feed), feeds),
        )
        for _ in range(7)
    ]
    np.testing.assert_allclose(found[0], session.run(None, feeds[-1])[-1].flat[0], rtol=1e-4)
    ours, theirs = np.median(times, axis=0)
    print(f"One row: Covey {ours:.1f} µs, ONNX Runtime {theirs:.1f} µs, {theirs / ours:.1f} times")


def write_requests(setting: Setting) -> None:
    message = grpc.service_pb2.ModelInferRequest(model_name="boosted")
    for each in inputs_of(grpc, setting.arrays(0, 1)):
        message.inputs.append(each._get_tensor())
        message.raw_input_contents.append(each._get_content())
    Path("row.grpc").write_bytes(
        struct.pack(">BI", 0, message.ByteSize()) + message.SerializeToString()
    )
    inputs = inputs_of(http, setting.arrays(0, 1), binary_data=False)
    Path("row.json").write_text(json.dumps({"inputs": [each._get_tensor() for each in inputs]}))


def load(name: str, call: tuple[str, ...]) -> None:
    for clients in 1, 32:
        Path("times.log").unlink(missing_ok=True)
        printed = run(
            "h2load", "-D", 8, "--warm-up-time", 1, "-c", clients, "--log-file", "times.log", *call
        )
        assert " 0 failed, 0 errored" in printed, printed
        times = np.loadtxt("times.log", usecols=2) / 1000
        median, slow = np.percentile(times, [50, 99])
        print(
            f"| {name} | {clients} | {len(times) / 8:,.0f} | {median:.2f} | {slow:.2f} |",
            flush=True,
        )


def throughput(setting: Setting) -> None:
    """h2load doesn't read gRPC's status, so a real client first compares the answers."""
    write_requests(setting)
    print("| Server | Clients | Requests a second | Median, ms | p99, ms |")
    answers = []
    for name in "Covey", "ONNX Runtime":
        peer = (sys.executable, HERE / "onnx_server.py", "boosted.onnx", PORT)
        with setting.serve("boosted.h5") if name == "Covey" else listening(*peer):
            with grpc.InferenceServerClient(ADDRESS) as client:
                result = client.infer("boosted", inputs_of(grpc, setting.arrays(0, 1)))
            answers.append(result.as_numpy(result.get_response().outputs[-1].name))
            load(f"{name}, gRPC", (*GRPC_CALL, GRPC_URL))
            if name == "Covey":
                load("Covey, JSON", REST_CALL)
    np.testing.assert_allclose(answers[0], answers[1], rtol=1e-4)


def endurance(setting: Setting) -> None:
    """500 connections of each protocol send two requests a second each, for ten minutes."""
    write_requests(setting)
    each = ("h2load", "-D", "600", "-c", "500", "--rps", "2")
    with setting.serve("boosted.h5") as server:
        clients = [
            subprocess.Popen([*each, *call], stdout=subprocess.PIPE, text=True)
            for call in ((*GRPC_CALL, GRPC_URL), REST_CALL)
        ]
        for minute in range(1, 11):
            time.sleep(59)
            status = Path(f"/proc/{server.pid}/status").read_text()
            sockets = sum(link.is_socket() for link in Path(f"/proc/{server.pid}/fd").iterdir())
            kilobytes = re.findall(r"VmRSS:\s*(\d+)", status)[0]
            print(f"Minute {minute}: {sockets} sockets, {kilobytes} kB", flush=True)
        for client in clients:
            print(re.findall("requests: .*", client.communicate()[0])[0])
        server.terminate()
        print(server.communicate()[0].decode())


def counters(server: int) -> Any:
    """Bytes on the link, and the CPU seconds of this client and of the server."""
    link = re.findall(r"lo: *(\d+)", Path("/proc/self/net/dev").read_text())[0]
    threads = Path(f"/proc/{server}/task").glob("*/schedstat")
    spent = sum(int(path.read_text().split()[0]) for path in threads) / 1e9
    return np.array([int(link), time.process_time(), spent])


def compare_form(setting: Setting, server: int, api: Any, count: int, is_json: bool) -> str:
    client, arrays = api.InferenceServerClient(ADDRESS), setting.arrays(0, count)
    times: list[float] = []
    names = [
        each["name"]
        for each in http.InferenceServerClient(ADDRESS).get_model_metadata("boosted")["outputs"]
    ]
    form = {"binary_data": False} if is_json else {}
    outputs = [api.InferRequestedOutput(name, **form) for name in names] if is_json else None
    client.is_server_live()
    before, end = counters(server), time.perf_counter() + 3
    while time.perf_counter() < end or len(times) < 3:
        started = time.perf_counter()
        client.infer("boosted", inputs_of(api, arrays, **form), outputs=outputs).as_numpy(names[-1])
        times.append(time.perf_counter() - started)
    size, ours, theirs = (counters(server) - before) / len(times)
    client.close()
    latency = statistics.median(times)
    return f"{1000 * latency:.2f} | {size:,.0f} | {1000 * ours:.2f} | {1000 * theirs:.2f}"


def protocols(setting: Setting) -> None:
    print("| Mbit/s | Rows | Protocol | Latency, ms | Bytes | Client CPU, ms | Server CPU, ms |")
    with setting.serve("boosted.h5") as server:
        for megabits in 1, 10, 1000:
            limit_link(megabits)
            for count in 1, 1000:
                for name, api in ("gRPC", grpc), ("HTTP, binary", http), ("HTTP, JSON", http):
                    cells = compare_form(setting, server.pid, api, count, name.endswith("JSON"))
                    print(f"| {megabits} | {count} | {name} | {cells} |", flush=True)


# The model, the rows, the device's share of a core, and the link's Mbit/s.
OFFLOADS = [
    ("default", 30000, 0.1, 1000), ("default", 30000, 0.1, 10), ("default", 10000, 0.1, 1),
    ("default", 100000, 1, 1000), ("default", 100000, 1, 1), ("default", 300, 0.1, 100),
    ("default", 300, 1, 1), ("boosted", 300000, 0.2, 1000), ("boosted", 30000, 0.2, 10),
    ("boosted", 30000, 1, 10),
]  # fmt: skip


def offloading(setting: Setting) -> None:
    """The device has one core and the server the other. Times are medians of three."""
    setting.train("default.h5")
    first, second = sorted(os.sched_getaffinity(0))[:2]
    print("| Model | Rows | Device | Mbit/s | Local, s | Offloaded, s | Chosen, s | Ratio | Sent |")
    serve = (
        "taskset",
        "-c",
        second,
        setting.build / "covey",
        "serve",
        "-q",
        "default.h5",
        "boosted.h5",
    )
    with listening(*serve):
        for model, count, share, megabits in OFFLOADS:
            limit_link(megabits)
            setting.rows.sample(count, replace=True, random_state=0).to_csv("rows.csv", index=False)
            device = (
                "taskset",
                "-c",
                first,
                sys.executable,
                HERE / "capped.py",
                "--after",
                0,
                share,
            )
            job = (
                *device,
                setting.build / "covey",
                "predict",
                f"{model}.h5",
                "rows.csv",
                "-o",
                "out.csv",
                "-q",
                "--json",
            )
            remote = ("--server", f"grpc://{ADDRESS}")
            ways = [(), (*remote, "--no-local"), remote]
            is_hopeless = count * 100 * 8 / (1e6 * megabits) > 30  # seconds on the link alone
            runs: list[list[dict[str, Any]]] = [
                [{"seconds": math.inf}]
                if is_hopeless and "--no-local" in way
                else [json.loads(run(*job, *way)) for _ in range(3)]
                for way in ways
            ]
            local, offloaded, chosen = (
                statistics.median(each["seconds"] for each in way) for way in runs
            )
            print(
                f"| {model} | {count:,} | {share} | {megabits} | {local:.2f} | {offloaded:.2f} | "
                f"{chosen:.2f} | {chosen / min(local, offloaded):.2f} | "
                f"{runs[2][-1]['shares'][1]['rows'] / count:.0%} |",
                flush=True,
            )


def main() -> None:
    parts = {
        part.__name__: part for part in (one_row, throughput, endurance, protocols, offloading)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", metavar="BUILD", type=lambda name: Path(name).resolve())
    parser.add_argument("table", metavar="TABLE.csv", type=lambda name: Path(name).resolve())
    parser.add_argument("target")
    parser.add_argument("parts", nargs="+", choices=parts)
    arguments = parser.parse_args()
    if ctypes.CDLL(None).unshare(0x40000000) != 0:  # CLONE_NEWNET
        raise SystemExit("a network namespace needs root")
    run(*"ip link set lo up mtu 1500".split())
    rows = pd.read_csv(arguments.table).drop(columns=arguments.target)
    rows = rows.fillna({name: "" for name in rows.select_dtypes(exclude="number")})
    setting = Setting(arguments.build, arguments.table, arguments.target, rows)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        setting.train("boosted.h5", "--folds", 1, "--member", "gbt:trees=300,features=none")
        setting.covey("export", "boosted.h5", "-o", "boosted.onnx")
        for name in arguments.parts:
            parts[name](setting)


if __name__ == "__main__":
    main()
