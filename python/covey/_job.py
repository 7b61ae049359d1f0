"""One call of the library, on a thread of its own, so that the caller's stays open to Ctrl-C."""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import queue
import sys
import tempfile
import threading
import time
import warnings
from ctypes import c_int
from typing import Any, Callable, Iterator, Mapping

import numpy as np

from covey._library import (
    CoveyWarning,
    Error,
    Handle,
    Listener,
    Receiver,
    c_text,
    call,
    create,
    library,
)

_NOTE, _WARNING, _PROGRESS, _REPLY = range(4)


class _Display:
    """Notes and a bar. By default only for someone who watches: in a notebook or on a terminal."""

    WIDTH, QUIET_SECONDS, INTERVAL_SECONDS = 30, 1, 0.2

    def __init__(self, verbose: bool | None) -> None:
        in_notebook = "ipykernel" in sys.modules
        self._stream = sys.stdout if in_notebook else sys.stderr  # notebooks paint stderr red
        is_watched = in_notebook or (self._stream is not None and self._stream.isatty())
        self._is_on = is_watched if verbose is None else verbose
        self._start = time.monotonic()
        self._due = self._start + (0 if verbose else self.QUIET_SECONDS)
        self._line = ""
        self.progress: tuple[str, float] | None = None  # the stage, and the share that is done

    def _replace_line(self, line: str, ending: str = "") -> None:
        if self._is_on and (line or self._line):
            print("\r" + line.ljust(len(self._line)), end=ending, file=self._stream, flush=True)
        self._line = "" if ending else line

    def note(self, text: str) -> None:
        self._replace_line(f"covey: {text}", "\n")

    def refresh(self) -> None:
        now = time.monotonic()
        if self.progress and now >= self._due:
            stage, fraction = self.progress
            self._due = now + self.INTERVAL_SECONDS
            bar = ("#" * round(fraction * self.WIDTH)).ljust(self.WIDTH, ".")
            self._replace_line(f"{stage} [{bar}] {fraction:4.0%}  {now - self._start:.0f} s")

    def erase(self) -> None:
        self._replace_line("", "\r")


def _spell(value: Any) -> bytes:
    if isinstance(value, (bool, np.bool_)):
        return b"true" if value else b"false"
    return c_text(os.fsdecode(value) if isinstance(value, os.PathLike) else str(value))


def _check_same_mpi() -> None:
    """A handle of one MPI library would crash another."""
    from mpi4py import MPI

    version = ctypes.create_string_buffer(1 << 16)
    library.MPI_Get_library_version(version, ctypes.byref(c_int()))
    ours, theirs = (
        " ".join(text.splitlines()[0].split())
        for text in (version.value.decode(), MPI.Get_library_version().strip("\0"))
    )
    if ours != theirs:
        raise Error(f'mpi4py uses "{theirs}", and Covey "{ours}". Build both with one MPI.')


class Job:
    """Use it in a `with`, which stops a call that still runs, and waits for it.

    `settings` are the command's options, with "_" or "-". A list repeats one, and None omits it.
    """

    def __init__(self, settings: Mapping[str, Any], verbose: bool | None = None) -> None:
        self.options = create("options", "options_create")
        self.context = Handle("context")
        self._comm: Any = None
        self._events: queue.SimpleQueue[tuple[int, Any]] = queue.SimpleQueue()
        self._display = _Display(verbose)
        self._ended = threading.Event()
        self._ended.set()
        self._settings = {
            name.replace("_", "-"): value for name, value in settings.items() if value is not None
        }
        for name, value in self._settings.items():
            for each in value if np.iterable(value) and not isinstance(value, str) else [value]:
                call("options_set", self.options, c_text(name), _spell(each))
        events = self._events
        self._listener = Listener(
            lambda _, event, text, fraction: (
                events.put((event, (text.decode(errors="replace"), fraction)))
                if event <= _PROGRESS
                else None
            )
        )
        library.covey_options_set_listener(self.options, self._listener, None)

    def join_ranks(self, comm: Any) -> None:
        """Makes the context, of an mpi4py communicator or of this process alone."""
        if comm is not None:
            _check_same_mpi()
            self._comm = comm.Dup()  # so that no message of the user's can be taken for ours
            self.context = create("context", "context_create_from_handle", c_int(comm.py2f()))
            return
        self.context = create("context", "context_create_alone")
        if "scratch" not in self._settings:
            call("options_set", self.options, b"scratch", os.fsencode(tempfile.gettempdir()))

    def start(self, work: Callable[[], Any]) -> None:
        def run() -> None:
            try:
                self.reply(work())
            except BaseException as failure:
                self.reply(failure)
            finally:
                self._ended.set()

        self._ended.clear()
        threading.Thread(target=run, name="covey").start()

    def reply(self, value: Any) -> None:
        """Gives `wait` a value, or an exception to raise. The work may do so before it ends."""
        self._events.put((_REPLY, value))

    def wait(self) -> Any:
        """Shows what happens until the work replies or ends."""
        while True:
            self._display.refresh()
            try:
                event, content = self._events.get(timeout=_Display.INTERVAL_SECONDS)
            except queue.Empty:
                continue
            if event == _NOTE:
                self._display.note(content[0])
            elif event == _WARNING:
                warnings.warn(content[0], CoveyWarning, stacklevel=4)
            elif event == _PROGRESS:
                self._display.progress = content
            elif isinstance(content, BaseException):
                raise content
            else:
                return content

    def run(self, name: str, *arguments: Any) -> None:
        self.start(lambda: call(name, *arguments))
        self.wait()

    def summary(self) -> Any:
        return json.loads(library.covey_context_summary(self.context))

    def share(self, result: Any) -> Any:
        """Gives every rank the root's result. A broadcast would wait for a rank that is lost."""
        comm = self._comm
        if comm.rank > 0:
            if not comm.recv(source=0):
                raise Error("a rank was lost, so only rank 0 has the result")
            return comm.bcast(None)
        lost = library.covey_context_lost_ranks(self.context, None)
        sends = [comm.isend(lost == 0, dest=rank) for rank in range(1, comm.size)]
        if lost > 0:
            warnings.warn(
                f"{lost} of the ranks never answered. Save the result, and end the job "
                "with comm.Abort().",
                CoveyWarning,
                stacklevel=4,
            )
            return result
        for send in sends:
            send.wait()
        return comm.bcast(result)

    def __enter__(self) -> Job:
        return self

    def __exit__(self, *failure: object) -> None:
        if not self._ended.is_set():
            library.covey_options_stop(self.options)
            if self.context:
                library.covey_context_stop(self.context)
        while not self._ended.is_set():  # the call still uses the caller's memory
            with contextlib.suppress(KeyboardInterrupt):
                self._ended.wait()
        self._display.erase()
        self.context.close()
        if self._comm is not None:
            self._comm.Free()


# Of each collective function, after its context. Only the root's count.
_ARGUMENT_COUNTS = {"train": 3, "matmul": 4, "operator_run": 4}


def serve(comm: Any, name: str, gets_result: bool = True) -> Any:
    """The part of a rank other than the root in a collective call."""
    with Job({}) as job:
        job.join_ranks(comm)
        job.run(name, job.context, *[None] * _ARGUMENT_COUNTS[name])
        return job.share(None) if gets_result else None


@contextlib.contextmanager
def leading(comm: Any, name: str) -> Iterator[None]:
    """For the root's preparations. If they fail, it joins the other ranks, which are waiting in the
    call, with no arguments. So that fails on all of them."""
    try:
        yield
    except Exception:
        if comm is not None:
            with contextlib.suppress(Error):
                serve(comm, name, gets_result=False)
        raise


class Rows:
    """Gathers what the library gives to a covey_receiver."""

    def __init__(self) -> None:
        blocks: list[Any] = []
        self._blocks = blocks

        def receive(_: int, numbers: Any, rows: int, width: int) -> None:
            try:
                blocks.append(np.ctypeslib.as_array(numbers, (rows, width)).copy())
            except MemoryError as failure:  # ctypes would drop it, and these rows with it
                blocks.append(failure)

        self.receiver = Receiver(receive)

    def __bool__(self) -> bool:
        return bool(self._blocks)

    def array(self, width: int) -> Any:
        for block in self._blocks:
            if isinstance(block, MemoryError):
                raise block
        return np.concatenate([np.empty((0, width)), *self._blocks])
