"""Between a user's classes and the text that a model keeps of them."""

from __future__ import annotations

import re
import unicodedata
from typing import Any, Sequence

import numpy as np

from covey._library import InputError


def are_numbers(classes: Any) -> bool:
    return bool(classes.dtype.kind in "iuf" and np.all(np.abs(classes.astype(float)) < 2**53))


def _key(label: str) -> str:
    """Equal for the spellings that Covey reads as one level."""
    label = unicodedata.normalize("NFC", label.strip())
    if label.lower() in ("true", "false"):
        return label.lower()
    return re.sub(r"^(-?[0-9]+)\.0+$", r"\1", label)


def spell(classes: Any) -> list[str]:
    labels = [str(each) for each in classes]
    seen: dict[str, str] = {}
    for label in labels:
        if not label.strip():
            raise InputError("a class is empty text. Name it, or drop its rows.")
        if seen.setdefault(_key(label), label) != label:
            raise InputError(
                f"the classes {seen[_key(label)]!r} and {label!r} are two spellings "
                "of one. Rename either."
            )
    return [label.strip() for label in labels]  # as they would be read from a file


def places(labels: Sequence[str], classes: Any) -> Any:
    """Where each of a model's labels is among the classes that it was trained with."""
    if are_numbers(classes):
        return np.searchsorted(classes.astype(float), [float(label) for label in labels])
    known = {_key(str(each)): place for place, each in enumerate(classes)}
    return np.array([known[_key(label)] for label in labels])


def parse(labels: Sequence[str], are_text: bool) -> Any:
    """The classes of a model that was loaded, or trained on a file."""
    if sorted(map(_key, labels)) == ["false", "true"]:
        return np.array([_key(label) == "true" for label in labels])
    if are_text:
        return np.array(labels, dtype=object)
    numbers = np.array([float(label) for label in labels])
    return numbers.astype(int) if are_numbers(numbers) and not any(numbers % 1) else numbers
