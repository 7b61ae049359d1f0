"""What no real client sends, and what needs exact timing: see serve.sh."""

import concurrent.futures
import http.client
import json
import os
import shutil
import signal
import socket
import sys
import threading
import time

_, CHECK, ADDRESS, PROCESS, ROW = sys.argv
HOST, PORT = ADDRESS.split(":")
INFER = "/v2/models/model/infer"
HEAD = f"POST {INFER} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(ROW)}\r\n\r\n".encode()


def connect():
    return socket.create_connection((HOST, int(PORT)), timeout=60)


def answer_on(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response.status, json.loads(response.read())


def ask(body, path=INFER, method="POST", **headers):
    client = http.client.HTTPConnection(ADDRESS, timeout=60)
    client.request(method, path, body, {k.replace("_", "-"): v for k, v in headers.items()})
    response = client.getresponse()
    answer = response.status, json.loads(response.read())
    client.close()
    return answer


def send(data):
    with connect() as connection:
        connection.sendall(data)
        return answer_on(connection)


def expect(answer, status, words):
    assert answer[0] == status and words in answer[1]["error"], (answer, words)


def changed(**fields):
    request = json.loads(ROW)
    request["inputs"][2].update(fields)
    return json.dumps(request)


def rows_of(values):
    inputs = [dict(name=n, datatype="FP64", data=values) for n in ("a", "b", "noise")]
    inputs.append(dict(name="colour", datatype="BYTES", data=["red"] * len(values)))
    return json.dumps({"inputs": [dict(each, shape=[len(values)]) for each in inputs]})


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def refusals():
    good = ask(ROW)[1]["outputs"]
    for body, words in [
        ("", "empty"),
        ("[]", 'list of "inputs"'),
        (ROW[:-1], "not JSON"),
        (ROW.replace("null", "NaN"), "Write null"),
        (ROW.encode().replace(b"red", b"r\xe9d"), "UTF-8"),
        ("[" * 30000, "depth"),
        (ROW.replace('"r1"', "7"), '"id"'),
        (ROW.replace('"id"', '"outputs": [{"name": "p"}], "id"'), 'no output "p"'),
        (changed(name="a"), "given twice"),
        (changed(name="colours"), 'Did you mean "colour"'),
        (changed(datatype="float"), 'datatype "float"'),
        (changed(shape=[-1]), "shape [rows]"),
        (changed(shape=[1, 2]), "shape [rows]"),
        (changed(shape=[2**52, 2**52]), "values of its shape"),
        (changed(shape=[3], data=[1, 2, 3]), '"b" has 3 rows, but "colour" has 2'),
        (changed(data=["1", 2]), "list of numbers"),
        (changed(datatype="BYTES", data=["1", "tall"]), 'row 2: column "b" holds numbers'),
        (changed(parameters={"binary_data_size": 16}), "ends before"),
    ]:
        expect(ask(body), 400, words)
    expect(ask(ROW, Inference_Header_Content_Length="9999"), 400, "shorter")
    expect(ask(ROW, Inference_Header_Content_Length="-1"), 400, "whole number")
    expect(ask(ROW, Host="example.org"), 403, "localhost")
    expect(ask(ROW, "/v2/models/%ff%00/infer"), 404, "no model")
    expect(ask(ROW, "/v1/predict"), 404, "no call")
    expect(ask(None, method="GET"), 405, "POST")
    expect(send(b"\x16\x03\x01 hello\r\n\r\n"), 400, "not valid HTTP")
    expect(send(HEAD.replace(b"Host", b"Content-Length: 3\r\nHost")), 400, "not valid HTTP")
    assert ask(changed(datatype="BYTES", data=["NA", " 2.0 "]))[1]["outputs"] == good
    assert ask(rows_of([]))[1]["outputs"][1]["shape"] == [0, 2]
    assert ask(iter([ROW[:9].encode(), ROW[9:].encode()]))[1]["outputs"] == good  # in chunks

    with connect() as connection:  # several at once, and then no more
        connection.sendall(3 * (HEAD + ROW.encode()))
        connection.shutdown(socket.SHUT_WR)
        assert connection.makefile("rb").read().count(b"200 OK") == 3
    with connect() as connection:  # HTTP/2, and then a frame that makes no sense
        connection.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + b"\0\0\1\0\0\0\0\0\0x")
        assert b"\x07\0\0\0\0\0" in connection.makefile("rb").read()  # GOAWAY
    for _ in range(5):
        with connect() as connection:  # gone before the answer
            connection.sendall(HEAD + ROW.encode())
    assert ask(ROW)[1]["outputs"] == good


def metric(name):
    client = http.client.HTTPConnection(ADDRESS, timeout=60)
    client.request("GET", "/metrics")
    lines = client.getresponse().read().decode().splitlines()
    client.close()
    return next((float(line.split()[1]) for line in lines if line.startswith(name)), None)


def limits():
    assert ask(rows_of([1] * 100))[0] == 200
    expect(ask(rows_of([1] * 101)), 413, "the limit is 100")
    expect(ask(" " * 3_000_000), 413, "65536 bytes")
    expect(ask(iter([b" " * 40000] * 2)), 413, "65536 bytes")
    for size in 20_000, 200_000:
        expect(ask(ROW, Cookie="x" * size), 431, "longer than the limit")

    until(lambda: metric("covey_serve_connections") == 1)
    os.kill(int(PROCESS), signal.SIGSTOP)  # so that none is idle before the last has come
    held = [connect() for _ in range(25)]
    for connection in held[20:]:
        connection.sendall(HEAD + ROW.encode())
    held[0].sendall(HEAD)
    os.kill(int(PROCESS), signal.SIGCONT)
    for connection in held[20:]:
        expect(answer_on(connection), 503, "limit of 20 connections")
    expect(answer_on(held[0]), 408, "in time")
    assert all(connection.recv(1) == b"" for connection in held[1:20])
    until(lambda: metric("covey_serve_connections") == 1)
    assert metric("covey_serve_held_bytes") < 1000


def company():
    """Each gets its own rows back, and its own error."""
    bad = changed(datatype="BYTES", data=["1", "tall"])
    bodies = [bad if i % 5 == 0 else rows_of([i / 50 - 1] * (1 + i % 7)) for i in range(100)]
    alone = [ask(body) for body in bodies]
    with concurrent.futures.ThreadPoolExecutor(25) as pool:
        for one, other in zip(alone, pool.map(ask, bodies)):
            assert one[0] == other[0] and one[1].get("outputs") == other[1].get("outputs")


def reloading():
    expected = [json.load(open(name + ".json")) for name in ("first", "second")]
    stop, seen = threading.Event(), []

    def keep_asking():
        with connect() as connection:
            while not stop.is_set():
                connection.sendall(HEAD + ROW.encode())
                seen.append(expected.index(answer_on(connection)[1]["outputs"][1]["data"]))

    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        clients = [pool.submit(keep_asking) for _ in range(3)]
        try:
            until(lambda: seen)
            os.rename("second.h5", "model.h5")
            until(lambda: seen[-1] == 1)
            open("model.h5", "w").close()
            until(lambda: "stays at version" in open("server.log").read())
            assert ask(ROW)[1]["outputs"][1]["data"] == expected[1]
            shutil.copyfile("first.h5", "model.h5")
            until(lambda: seen[-1] == 0)
        finally:
            stop.set()
        for client in clients:
            client.result()


def draining():
    idle, begun = connect(), connect()
    begun.sendall(HEAD.replace(b"Host", b"Expect: 100-continue\r\nHost"))
    assert b"100 Continue" in begun.recv(100)
    os.kill(int(PROCESS), signal.SIGTERM)
    assert idle.recv(1) == b""
    assert socket.socket().connect_ex((HOST, int(PORT))) != 0
    begun.sendall(ROW.encode())
    assert answer_on(begun)[0] == 200 and begun.recv(1) == b""


globals()[CHECK]()
