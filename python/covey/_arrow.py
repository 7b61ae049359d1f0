"""A pandas frame as an Arrow stream of one batch, which needs no pyarrow and shares the numbers."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, c_char_p, c_int, c_int64, c_void_p
from typing import Any, NamedTuple, Sequence

import numpy as np
import pandas as pd

from covey._library import c_text

_Release = ctypes.CFUNCTYPE(None, c_void_p)
_Get = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)


class _Schema(ctypes.Structure):
    _fields_ = [
        ("format", c_char_p),
        ("name", c_char_p),
        ("metadata", c_char_p),
        ("flags", c_int64),
        ("n_children", c_int64),
        ("children", POINTER(c_void_p)),
        ("dictionary", c_void_p),
        ("release", _Release),
        ("private_data", c_void_p),
    ]


class _Array(ctypes.Structure):
    _fields_ = [
        ("length", c_int64),
        ("null_count", c_int64),
        ("offset", c_int64),
        ("n_buffers", c_int64),
        ("n_children", c_int64),
        ("buffers", POINTER(c_void_p)),
        ("children", POINTER(c_void_p)),
        ("dictionary", c_void_p),
        ("release", _Release),
        ("private_data", c_void_p),
    ]


class _Stream(ctypes.Structure):
    _fields_ = [
        ("get_schema", _Get),
        ("get_next", _Get),
        ("get_last_error", c_void_p),
        ("release", _Release),
        ("private_data", c_void_p),
    ]


# The memory is Python's. A callback would fail while the interpreter shuts down, so releasing
# calls a function of the C library that has no effect.
_KEEP = ctypes.cast(ctypes.CDLL(None).getpid, _Release)

_FORMATS = {
    "i1": "c",
    "u1": "C",
    "i2": "s",
    "u2": "S",
    "i4": "i",
    "u4": "I",
    "i8": "l",
    "u8": "L",
    "f2": "e",
    "f4": "f",
    "f8": "g",
}
_UNREADABLE = (dict, list, set, tuple, bytes, np.ndarray, complex)


class _Column(NamedTuple):
    format: str
    missing: Any  # booleans, or None
    buffers: list[Any]
    dictionary: _Column | None = None
    length: int = 0


def _bits(flags: Any) -> Any:
    return np.packbits(flags, bitorder="little")


def _texts(name: str, values: Any) -> _Column:
    missing = np.asarray(values.isna())
    cells = values.to_numpy(dtype=object, na_value="")
    for kind in set(map(type, cells)):
        if issubclass(kind, _UNREADABLE):
            raise TypeError(
                f'column "{name}" holds a {kind.__name__}, and each argument must be a string, '
                "a number or a date"
            )
    encoded = [str(cell).encode() for cell in cells]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    return _Column("U", missing, [ends, np.frombuffer(b"".join(encoded) + b"\0", np.uint8)])


def _column(name: str, values: Any) -> _Column:
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        codes = np.ascontiguousarray(values.cat.codes)
        levels = _column(name, pd.Series(dtype.categories))._replace(length=len(dtype.categories))
        return _Column(_FORMATS[codes.dtype.str[1:]], codes < 0, [codes], levels)
    if dtype.kind not in "biufmM":
        return _texts(name, values)
    is_own_marker = isinstance(dtype, np.dtype) and dtype.kind in "biuf"  # NaN is missing as it is
    missing = None if is_own_marker else np.asarray(values.isna())
    if dtype.kind in "mM":
        times = values.to_numpy(dtype=f"{dtype.kind}8[us]")  # in UTC
        return _Column("tsu:" if dtype.kind == "M" else "tDu", missing, [times.view(np.int64)])
    if isinstance(dtype, np.dtype):
        plain = values.to_numpy(dtype=np.float64 if dtype.itemsize > 8 else dtype.newbyteorder("="))
    else:
        plain = values.to_numpy(dtype=getattr(dtype, "numpy_dtype", np.float64), na_value=0)
    if plain.dtype.kind == "b":
        return _Column("b", missing, [_bits(plain)])
    return _Column(_FORMATS[plain.dtype.str[1:]], missing, [plain])


class FrameStream:
    """Must outlive the table that is made from `address`."""

    def __init__(self, columns: Sequence[tuple[str, Any]], rows: int) -> None:
        self._kept: list[Any] = []
        children = [self._export(name, _column(name, values), rows) for name, values in columns]
        schema = _Schema(
            b"+s",
            b"",
            n_children=len(columns),
            release=_KEEP,
            children=self._pointers([child[0] for child in children]),
        )
        batches = [
            _Array(),
            _Array(
                rows,
                n_buffers=1,
                buffers=self._pointers([None]),
                n_children=len(columns),
                release=_KEEP,
                children=self._pointers([child[1] for child in children]),
            ),
        ]

        def give(target: int, struct: ctypes.Structure) -> int:
            ctypes.memmove(target, ctypes.addressof(struct), ctypes.sizeof(struct))
            return 0

        self.address = c_void_p(
            self._keep(
                _Stream(
                    _Get(lambda _, target: give(target, schema)),
                    _Get(lambda _, target: give(target, batches.pop())),
                    release=_KEEP,
                )
            )
        )

    def _keep(self, item: Any) -> int:
        if isinstance(item, np.ndarray):
            self._kept.append(np.ascontiguousarray(item))
            return int(self._kept[-1].ctypes.data)
        self._kept.append(item)
        return ctypes.addressof(item)

    def _pointers(self, addresses: Sequence[int | None]) -> Any:
        self._kept.append((c_void_p * len(addresses))(*addresses))
        return self._kept[-1]

    def _export(self, name: str, column: _Column, length: int) -> tuple[int, int]:
        levels = column.dictionary
        of_levels = self._export(name, levels, levels.length) if levels else (None, None)
        present = None if column.missing is None else self._keep(_bits(~column.missing))
        buffers = [present, *map(self._keep, column.buffers)]
        return (
            self._keep(
                _Schema(
                    column.format.encode(), c_text(name), dictionary=of_levels[0], release=_KEEP
                )
            ),
            self._keep(
                _Array(
                    length,
                    -1,
                    n_buffers=len(buffers),
                    dictionary=of_levels[1],
                    buffers=self._pointers(buffers),
                    release=_KEEP,
                )
            ),
        )
