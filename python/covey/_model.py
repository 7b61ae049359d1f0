"""A trained covey_model, which pickles as the bytes of its file."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Any, Callable

from covey._library import Handle, call, call_for_json, create, path_of


class Model:
    def __init__(self, handle: Handle) -> None:
        self.handle = handle
        self.description: dict[str, Any] = call_for_json("model_describe", handle)
        self.features = [feature["name"] for feature in self.description["features"]]
        self.has_dates = any(each["kind"] == "date" for each in self.description["features"])
        self.labels: list[str] = self.description["classes"] or []
        self.width = len(self.labels) or 1 + len(self.description["quantiles"])

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Model:
        return cls(create("model", "model_load", path_of(path)))

    def save(self, path: str | os.PathLike[str]) -> None:
        call("model_save", self.handle, path_of(path))

    def __reduce__(self) -> tuple[Callable[[bytes], Model], tuple[bytes]]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.h5")
            self.save(path)
            return from_bytes, (path.read_bytes(),)


def from_bytes(stored: bytes) -> Model:
    """Pickles name this function, so it must stay where it is."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.h5")
        path.write_bytes(stored)
        return Model.load(path)
