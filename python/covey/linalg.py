"""Matrix products over MPI ranks that don't wait for slow ones. docs/matmul.md has the options."""

from __future__ import annotations

import contextlib
import os
import queue
from ctypes import byref, c_int, c_size_t, c_void_p
from typing import Any, Iterator

import numpy as np
from scipy.sparse.linalg import LinearOperator

from covey._job import Job, leading, serve
from covey._library import Error, Handle, InputError, OperatorFunction, call, create, path_of

_PRECISIONS = (np.float64, np.float32)


def _matrix(data: Any) -> Handle:
    """Of an array, which is borrowed if its layout allows, or of "FILE.h5:/dataset"."""
    if isinstance(data, (str, os.PathLike)):
        return create("matrix", "matrix_open", path_of(data))
    array = np.asarray(data)
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError("a matrix must be a dense array of real numbers, with two dimensions")
    array = np.require(
        array,
        np.float32 if array.dtype == np.float32 else np.float64,
        ["A", "F" if np.isfortran(array) else "C"],
    )
    matrix = create(
        "matrix",
        "matrix_wrap",
        c_void_p(array.ctypes.data),
        c_int(array.dtype == np.float32),
        c_int(not array.flags.c_contiguous),
        *map(c_size_t, (*array.shape, 0)),
    )
    matrix.borrowed.append(array)
    return matrix


def _describe(matrix: Handle, is_transposed: Any) -> tuple[int, int, Any]:
    rows, columns, precision = c_size_t(), c_size_t(), c_int()
    call("matrix_shape", matrix, byref(rows), byref(columns), byref(precision))
    if is_transposed:
        rows, columns = columns, rows
    return rows.value, columns.value, _PRECISIONS[precision.value]


def matmul(a: Any, b: Any, *, comm: Any = None, verbose: bool | None = None, **options: Any) -> Any:
    """The product of two arrays or HDF5 datasets. `options` are those of `covey matmul`.

    With an mpi4py communicator, every rank calls it. Only rank 0's arguments count, and the other
    ranks get None.
    """
    if comm is not None and comm.rank > 0:
        return serve(comm, "matmul", gets_result=False)
    with leading(comm, "matmul"):
        left, right = _matrix(a), _matrix(b)
        rows, _, left_type = _describe(left, options.get("transpose_a"))
        _, columns, right_type = _describe(right, options.get("transpose_b"))
        product = np.empty((rows, columns), np.promote_types(left_type, right_type))
        target = _matrix(product)
        job = Job(options, verbose)
    with job:
        job.join_ranks(comm)
        job.run("matmul", job.context, left, right, target, job.options)
    return product


class _Resident(LinearOperator):  # type: ignore[misc]
    """The library applies it only on the job's thread, so products go there through a queue."""

    def __init__(self, job: Job, rows: int, columns: int, dtype: Any) -> None:
        super().__init__(np.dtype(dtype), (rows, columns))
        self._job, self._is_open = job, True
        self._requests: queue.SimpleQueue[tuple[str, Handle, Handle] | None] = queue.SimpleQueue()

    def answer(self, operator: int, *_: object) -> int:
        self._job.reply(None)
        for name, x, y in iter(self._requests.get, None):
            try:
                call(name, c_void_p(operator), x, y)
                self._job.reply(None)
            except (Error, MemoryError) as failure:
                self._job.reply(failure)
        return 0

    def close(self) -> None:
        self._is_open = False
        self._requests.put(None)

    def _apply(self, name: str, x: Any, rows: int) -> Any:
        if not self._is_open:
            raise Error("the operator can be applied only within its `with`")
        y = np.empty((rows, x.shape[1]), self.dtype)
        self._requests.put((name, _matrix(x), _matrix(y)))
        try:
            self._job.wait()
        except KeyboardInterrupt:  # the next product would be given this one's reply
            self.close()
            raise
        return y

    def _matmat(self, x: Any) -> Any:
        return self._apply("operator_apply", x, self.shape[0])

    def _rmatmat(self, x: Any) -> Any:
        return self._apply("operator_apply_transpose", x, self.shape[1])

    def _rmatvec(self, x: Any) -> Any:
        return self._rmatmat(np.reshape(x, (-1, 1)))


@contextlib.contextmanager
def resident(
    a: Any, *, comm: Any = None, verbose: bool | None = None, **options: Any
) -> Iterator[Any]:
    """Encodes a matrix over the ranks once, and gives it as a SciPy LinearOperator.

    Ranks other than 0 serve it until rank 0 leaves the `with`, and then enter theirs with None.
    """
    if comm is not None and comm.rank > 0:
        yield serve(comm, "operator_run", gets_result=False)
        return
    with leading(comm, "operator_run"):
        matrix = _matrix(a)
        job = Job(options, verbose)
        operator = _Resident(job, *_describe(matrix, options.get("transpose_a")))
    function = OperatorFunction(operator.answer)
    with job:
        job.join_ranks(comm)
        job.start(lambda: call("operator_run", job.context, matrix, job.options, function, None))
        try:
            job.wait()
            yield operator
        finally:
            operator.close()
        job.wait()
