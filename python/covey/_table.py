"""Whatever a user calls a table, as a covey_table that copies as little as it can."""

from __future__ import annotations

import ctypes
import inspect
import os
from ctypes import c_char_p, c_size_t, c_void_p
from typing import Any, Sequence

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from covey._arrow import FrameStream
from covey._library import Handle, InputError, c_text, call, create, library

_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Table:
    """`names` are None where only reading tells them, and `rows` is None for a path.

    Columns without names get those `expected` of `owner`, or else x0, x1 and so on.
    """

    handle: Handle

    def __init__(self, data: Any, expected: Sequence[str] | None = None, owner: str = "") -> None:
        self.names: list[str] | None = None
        self.has_names, self.index = True, None
        self.rows: int | None = None
        if isinstance(data, (str, os.PathLike)):
            self.handle = create("table", "table_open", c_text(os.fsdecode(data)))
            return
        if hasattr(data, "__arrow_c_stream__") and not isinstance(data, (pd.DataFrame, pd.Series)):
            self._take_stream(data)
        else:
            self._take_frame(self._as_frame(data), expected, owner)
        self.rows = library.covey_table_rows(self.handle)

    def _take_stream(self, data: Any) -> None:
        capsule = data.__arrow_c_stream__()
        self.handle = create(
            "table", "table_from_arrow", c_void_p(_capsule_pointer(capsule, b"arrow_array_stream"))
        )
        schema = getattr(data, "schema", None)
        names = getattr(schema, "names", None)
        self.names = None if names is None else list(names() if callable(names) else names)

    def _as_frame(self, data: Any) -> Any:
        if isinstance(data, pd.DataFrame):
            self.index = data.index
            return data
        if isinstance(data, np.ma.MaskedArray):
            return pd.DataFrame(data)
        unchecked = next(
            name
            for name in inspect.signature(check_array).parameters
            if name.endswith("_all_finite")
        )  # renamed in scikit-learn 1.6
        if isinstance(data, (list, tuple)):  # NumPy would spell numbers that stand beside text
            data = np.array(data, dtype=object)
        array = check_array(data, dtype=None, **{unchecked: False})
        frame = pd.DataFrame(array, copy=False)
        return frame.infer_objects() if array.dtype == object else frame

    def _take_frame(self, frame: Any, expected: Sequence[str] | None, owner: str) -> None:
        width = frame.shape[1]
        self.has_names = not frame.columns.equals(pd.RangeIndex(width))
        if self.has_names:
            self.names = [str(name) for name in frame.columns]
        elif expected is None or len(expected) == width:
            self.names = list(expected or (f"x{i}" for i in range(width)))
        else:
            raise InputError(
                f"X has {width} features, but {owner} is expecting {len(expected)} "
                "features as input"
            )
        is_plain = (
            all(name and name == name.strip() and not name.startswith("__") for name in self.names)
            and len(set(self.names)) == width
        )
        if is_plain and all(dtype == np.dtype(np.float64) for dtype in frame.dtypes):
            self.handle = create("table", "table_create", c_size_t(len(frame)))
            for name, (_, values) in zip(self.names, frame.items()):
                self.add_numbers(name, values.to_numpy())
        else:
            stream = FrameStream(frame, self.names)
            self.handle = create("table", "table_from_arrow", stream.address)
            self.handle.borrowed.append(stream)

    def add_numbers(self, name: str, values: Any) -> None:
        """Doubles stay where they are, even as a column of a row-major array."""
        values = np.asarray(values, dtype=np.float64)
        if (
            values.strides[0] <= 0
            or values.strides[0] % values.itemsize
            or not values.flags.aligned
        ):
            values = values.copy()
        self.handle.borrowed.append(values)
        call(
            "table_add_numbers",
            self.handle,
            c_text(name),
            c_void_p(values.ctypes.data),
            c_size_t(max(values.strides[0] // values.itemsize, 1)),
        )

    def add_labels(self, name: str, labels: Sequence[str], codes: Any) -> None:
        texts = (c_char_p * len(labels))(*map(c_text, labels))
        pointers = np.frombuffer(bytes(texts), np.uintp)[codes]
        self.handle.borrowed += [texts, pointers]
        call("table_add_strings", self.handle, c_text(name), c_void_p(pointers.ctypes.data))

    def name_for(self, values: Any, usual: str) -> str:
        """A free name for a column that is about to be added, which needs a cell for each row."""
        if self.rows is None:
            raise InputError(f"with a path, the {usual} is a column of that table: pass its name")
        if len(values) != self.rows:
            raise InputError(f"the table has {self.rows} rows, but the {usual} has {len(values)}")
        name = getattr(values, "name", None)
        name = name.strip() if isinstance(name, str) and name.strip() else usual
        while name in (self.names or ()):
            name += "_"
        return str(name)
