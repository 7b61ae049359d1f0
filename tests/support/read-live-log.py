"""Prints a live log as JSON, knowing only what docs/formats.md says of its layout."""
import json
import struct
import sys
import zlib

RANK_BYTES = struct.calcsize("<I128sIIddqBB")
SPAN_BYTES = 183
FIRST_COLUMNS = {"rank": "I", "thread": "I", "phase": "B", "ending": "B",
                 "start": "d", "end": "d"}


def records(data):
    checksum, offset = zlib.crc32(data[:24]), 24
    while offset + 12 <= len(data):
        size, expected = struct.unpack_from("<QI", data, offset)
        content = data[offset + 12:offset + 12 + size]
        checksum = zlib.crc32(data[offset:offset + 8] + content, checksum)
        if checksum != expected:
            return
        yield content
        offset += 12 + size


def read(data):
    assert data[:24] == struct.pack("<8s12sI", b"COVEYLOG", b"spans", 1)
    log = {"spans": []}
    for record in records(data):
        log["seconds"], text, ranks, spans = struct.unpack_from("<dQII", record)
        if text:
            log["manifest"] = json.loads(record[24:24 + text])
        offset = 24 + text + ranks * RANK_BYTES
        assert len(record) == offset + spans * SPAN_BYTES
        columns = []
        for code in FIRST_COLUMNS.values():
            columns.append(struct.unpack_from(f"<{spans}{code}", record, offset))
            offset += spans * struct.calcsize(code)
        log["spans"] += [dict(zip(FIRST_COLUMNS, row)) for row in zip(*columns)]
    return log


with open(sys.argv[1], "rb") as source:
    json.dump(read(source.read()), sys.stdout)
