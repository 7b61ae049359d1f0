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
from covey._library import Handle, InputError, c_text, call, create, library, path_of

_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def free_name(name: str, taken: Any) -> str:
    while name in taken:
        name += "_"
    return name


def is_frame(data: Any) -> bool:
    """Of pandas, Polars or pyarrow."""
    return hasattr(data, "columns") and hasattr(data, "drop")


def column_of(data: Any, name: Any) -> Any:
    """The values of a frame's one column of that name, or None."""
    if not is_frame(data):
        return None
    labels = [
        each for each in getattr(data, "column_names", data.columns) if str(each) == str(name)
    ]
    return np.asarray(data[labels[0]]) if len(labels) == 1 else None


def _frame_of_array(data: Any) -> Any:
    if isinstance(data, np.ma.MaskedArray):
        return pd.DataFrame(data)
    if isinstance(data, (list, tuple)):  # NumPy would spell numbers that stand beside text
        data = np.array(data, dtype=object)
    is_newer = "ensure_all_finite" in inspect.signature(check_array).parameters  # than 1.5
    finite = "ensure_all_finite" if is_newer else "force_all_finite"
    array = check_array(data, dtype=None, **{finite: False})
    frame = pd.DataFrame(array, copy=False)
    return frame.infer_objects() if array.dtype == object else frame


class Table:
    """`names` are None where only reading tells them, and `rows` is None for a path.

    The columns of an array get the names `expected` by `owner`, or else x0, x1 and so on. A frame's
    column `without` is left out. Say if the model `has_dates`, or doubles would pass for them.
    """

    handle: Handle

    def __init__(
        self,
        data: Any,
        expected: Sequence[str] | None = None,
        owner: str = "",
        *,
        without: str | None = None,
        has_dates: bool = False,
    ) -> None:
        self.names: list[str] | None = None
        self.has_names, self.index = True, None
        self.rows: int | None = None
        self.path = path_of(data) if isinstance(data, (str, os.PathLike)) else None
        if self.path is not None:
            self.handle = create("table", "table_open", self.path)
            return
        data = pd.DataFrame(data) if type(data) is dict else data
        if isinstance(data, pd.DataFrame):
            self.index = data.index
            columns = [(str(name), values) for name, values in data.items() if str(name) != without]
            self._take_columns(columns, len(data), has_dates)
        elif hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.Series):
            self._take_stream(data if without is None else data.drop([without]))
        else:
            self.has_names = False
            frame = _frame_of_array(data)
            width = frame.shape[1]
            if expected is not None and len(expected) != width:
                raise InputError(
                    f"X has {width} features, but {owner} is expecting {len(expected)} "
                    "features as input"
                )
            names = expected or [f"x{i}" for i in range(width)]
            self._take_columns(
                [(name, frame[i]) for i, name in enumerate(names)], len(frame), has_dates
            )
        self.rows = library.covey_table_rows(self.handle)

    def _take_stream(self, data: Any) -> None:
        capsule = data.__arrow_c_stream__()
        self.handle = create(
            "table", "table_from_arrow", c_void_p(_capsule_pointer(capsule, b"arrow_array_stream"))
        )
        names = getattr(getattr(data, "schema", None), "names", None)
        self.names = None if names is None else list(names() if callable(names) else names)

    def _take_columns(self, columns: list[tuple[str, Any]], rows: int, has_dates: bool) -> None:
        """Arrow has no strides, so plain doubles go without it."""
        self.names = [name for name, _ in columns]
        are_plain = len(set(self.names)) == len(columns) and all(
            name
            and name == name.strip()
            and not name.startswith("__")
            and values.dtype == np.dtype(np.float64)
            for name, values in columns
        )
        if are_plain and not has_dates:
            self.handle = create("table", "table_create", c_size_t(rows))
            for name, values in columns:
                self.add_numbers(name, values.to_numpy())
        else:
            stream = FrameStream(columns, rows)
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
        """The code -1 is a missing label."""
        texts = (c_char_p * (len(labels) + 1))(*map(c_text, labels))
        pointers = np.frombuffer(bytes(texts), np.uintp)[codes]
        self.handle.borrowed += [texts, pointers]
        call("table_add_strings", self.handle, c_text(name), c_void_p(pointers.ctypes.data))

    def name_for(self, values: Any, role: str, wanted: Any = None) -> str:
        """A free name for a column that is about to be added, which needs a cell for each row."""
        if self.rows is None:
            raise InputError(f"with a path, the {role} is a column of that table: pass its name")
        if len(values) != self.rows:
            raise InputError(f"the table has {self.rows} rows, but the {role} has {len(values)}")
        name = (wanted.strip() if isinstance(wanted, str) else "") or role
        return free_name(name, self.names or ())
