"""libcovey's public interface, through ctypes, which lets go of the GIL for each call."""

from __future__ import annotations

import ctypes
import json
import os
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any


class Error(Exception):
    """A failure, with Covey's message."""


class InputError(Error, ValueError):
    """A table, a file or a parameter is wrong."""


class CoveyWarning(UserWarning):
    """Trouble that a job carries on through."""


class _Outcome(ctypes.Structure):
    _fields_ = [("status", c_int), ("message", ctypes.c_char * 1020)]


Listener = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_char_p, c_double)
Receiver = ctypes.CFUNCTYPE(None, c_void_p, POINTER(c_double), c_size_t, c_size_t)
OperatorFunction = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p)

_EXCEPTIONS = {2: InputError, 3: MemoryError}

# Arguments are passed as ctypes objects or bytes, so only results need declaring.
library = ctypes.CDLL(str(Path(__file__).with_name("libcovey.so")))
library.covey_version.restype = library.covey_context_summary.restype = c_char_p
library.covey_table_rows.restype = library.covey_context_lost_ranks.restype = c_size_t


def version() -> str:
    return str(library.covey_version().decode())


def call(name: str, *arguments: Any) -> None:
    """Calls a function whose last argument is a covey_error, and raises that."""
    outcome = _Outcome()
    status = library[f"covey_{name}"](*arguments, ctypes.byref(outcome))
    if status != 0:
        raise _EXCEPTIONS.get(status, Error)(outcome.message.decode(errors="replace"))


def call_for_json(name: str, *arguments: Any) -> Any:
    """The same for a function that hands over JSON text before that."""
    text = c_char_p()
    call(name, *arguments, ctypes.byref(text))
    try:
        return json.loads(text.value or b"")
    finally:
        library.covey_free(text)


class Handle(c_void_p):
    """Owns one of the library's objects, such as a "table", and keeps alive what that borrows."""

    def __init__(self, kind: str) -> None:
        super().__init__()
        self._free = library[f"covey_{kind}_free"]
        self.borrowed: list[Any] = []

    def close(self) -> None:
        self._free(self)
        self.value = None

    __del__ = close


def create(kind: str, name: str, *arguments: Any) -> Handle:
    """Calls a function that makes an object, as its last argument but for the error."""
    made = Handle(kind)
    call(name, *arguments, ctypes.byref(made))
    return made


def c_text(text: str) -> bytes:
    if "\0" in text:
        raise InputError(f"{text!r} holds a zero character")
    return text.encode(errors="surrogateescape")


def path_of(path: str | os.PathLike[str]) -> bytes:
    return c_text(os.path.expanduser(os.fsdecode(path)))
