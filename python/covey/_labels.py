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
    label = unicodedata.normalize("NFC", label)
    if label.lower() in ("true", "false"):
        return label.lower()
    return re.sub(r"^(-?[0-9]+)\.0+$", r"\1", label)


def spell(classes: Any) -> list[str]:
    labels = [str(each) for each in classes]
    seen: dict[str, str] = {}
    for label in labels:
        if not label:
            raise InputError("a class is empty text. Name it, or drop its rows.")
        if seen.setdefault(_key(label), label) != label:
            raise InputError(
                f"the classes {seen[_key(label)]!r} and {label!r} are two spellings "
                "of one. Rename either."
            )
    return labels


def places(labels: Sequence[str], classes: Any) -> Any:
    """Where each of a model's labels is among the classes that it was trained with."""
    if are_numbers(classes):
        return np.searchsorted(classes.astype(float), [float(label) for label in labels])
    known = {_key(str(each)): place for place, each in enumerate(classes)}
    return np.array([known[_key(label)] for label in labels])


def parse(labels: Sequence[str]) -> Any:
    """The classes that pandas would read from a file with these labels."""
    if sorted(map(_key, labels)) == ["false", "true"]:
        return np.array([_key(label) == "true" for label in labels])
    if all(re.fullmatch(r"-?(0|[1-9][0-9]{0,14})", label) for label in labels):
        return np.array([int(label) for label in labels])
    if all(re.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]*[1-9])?", label) for label in labels):
        return np.array([float(label) for label in labels])
    return np.array(labels, dtype=object)
