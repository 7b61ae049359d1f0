"""The tables that benchmarks run on: HDF5 files with the features in X and the class in y, and
real tables in CSV."""

import gzip
import importlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Rows = tuple[Array, Array]

FASHION_FOLDER = Path("/usr/share/datasets/fashion-mnist")


@dataclass(frozen=True)
class Table:
    train: Path
    test: Path
    target: str = "y"


def draw_tall(count: int, seed: int) -> Rows:
    """28 numbers and two noisy classes. Effects are linear, curved, joint or absent."""
    random = np.random.default_rng(seed)
    features = random.standard_normal((count, 28), dtype=np.float32)
    x = features.T
    effects = [
        np.linspace(0.5, 0.1, 8) @ x[:8],
        np.sin(2 * x[8]),
        x[9] * x[10],
        np.abs(x[11] - x[12]) - 1.1,
        np.where(x[13] > 0.5, x[14], 0),
        0.3 * np.tanh(x[15:22].sum(axis=0)),
    ]
    labels = np.sum(effects, axis=0) + random.logistic(size=count) > 0
    x[::3] = np.exp(x[::3])  # skewed, so that bins of equal width would do badly
    return features, labels.astype(np.int32)


def tall(part: str) -> Rows:
    return draw_tall(1_000_000, seed=1) if part == "train" else draw_tall(200_000, seed=2)


def short(part: str) -> Rows:
    """A tenth of tall."""
    return draw_tall(100_000, seed=1) if part == "train" else draw_tall(20_000, seed=2)


def write_clicks(path: Path, count: int, seed: int) -> None:
    """Eight skewed categories in C, and 16 numbers in X. Most effects belong to a pair of levels,
    so they take millions of rows to learn."""
    random, world = np.random.default_rng(seed), np.random.default_rng(2026)
    level_counts = [12, 24, 40, 60, 100, 150, 200, 240]
    levels = [(random.random(count) ** 2 * most).astype(np.uint8) for most in level_counts]
    numbers = random.standard_normal((count, 16), dtype=np.float32)
    x = numbers.T
    effects = [np.sin(2 * x[6]) * x[7], np.abs(x[8] - x[9]) / 2 - 1.5]
    for first, second in zip([0, 1, 2, 3, 1, 2], [4, 5, 3, 6, 7, 5]):
        of_pair = world.standard_normal((level_counts[first], level_counts[second])) / 2
        effects.append(of_pair[levels[first], levels[second]])
    for number, category in zip(x, range(2, 8)):
        slopes = world.standard_normal(level_counts[category]) / 2
        effects.append(slopes[levels[category]] * number)
    unfinished = path.with_suffix(".partial")
    with h5py.File(unfinished, "w") as file:
        file["C"] = np.char.add(b"c", np.arange(256).astype("S3"))[np.transpose(levels)]
        file["X"] = numbers
        file["y"] = (sum(effects) + random.logistic(size=count) > 0).astype(np.int32)
    unfinished.rename(path)


def provide_clicks(folder: Path) -> Table:
    table = Table(folder / "clicks.train.h5", folder / "clicks.test.h5")
    for path, count, seed in (table.train, 4_000_000, 1), (table.test, 200_000, 2):
        if not path.exists():
            write_clicks(path, count, seed)
    return table


def fashion(part: str) -> Rows:
    """Fashion-MNIST, from Debian's package dataset-fashion-mnist."""

    def unpack(content: str, header_bytes: int) -> Array:
        path = FASHION_FOLDER / f"{'train' if part == 'train' else 't10k'}-{content}-ubyte.gz"
        return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header_bytes)

    return unpack("images-idx3", 16).reshape(-1, 28 * 28), unpack("labels-idx1", 8)


SOURCES: dict[str, Callable[[str], Rows]] = {"tall": tall, "short": short, "fashion": fashion}
REAL_TARGETS = {"adult": "income"}


def write(name: str, part: str, path: Path) -> None:
    unfinished = path.with_suffix(".partial")
    with h5py.File(unfinished, "w") as file:
        file["X"], file["y"] = SOURCES[name](part)
    unfinished.rename(path)


def write_tall(path: Path, millions: int) -> None:
    """More rows like tall's, drawn a million at a time."""
    unfinished, step = path.with_suffix(".partial"), 1_000_000
    with h5py.File(unfinished, "w") as file:
        features = file.create_dataset("X", (millions * step, 28), np.float32)
        labels = file.create_dataset("y", (millions * step,), np.int32)
        for i in range(millions):
            part = slice(i * step, (i + 1) * step)
            features[part], labels[part] = draw_tall(step, seed=100 + i)
    unfinished.rename(path)


def read(path: Path, dataset: str) -> Array:
    with h5py.File(path) as file:
        return np.asarray(file[dataset])


def read_rows(path: Path, target: str, like: Any = None) -> tuple[Any, Array]:
    """Features and class numbers. Text becomes categories: those of `like`, if any."""
    if path.suffix != ".csv":
        with h5py.File(path) as file:
            if "C" not in file:
                return read(path, "X"), read(path, target)
        rows = importlib.import_module("pandas").DataFrame(read(path, "X")).add_prefix("X")
        for index, cells in enumerate(read(path, "C").T):
            rows[f"C{index}"] = np.ascontiguousarray(cells).view(np.uint32)
            rows[f"C{index}"] = rows[f"C{index}"].astype("category")
        return rows if like is None else rows.astype(like.dtypes), read(path, target)
    rows = importlib.import_module("pandas").read_csv(path)
    classes = np.unique(rows.pop(target).to_numpy(), return_inverse=True)[1]
    kinds = dict.fromkeys(rows.select_dtypes(exclude="number"), "category")
    return rows.astype(kinds if like is None else like.dtypes), classes


def find_real(name: str, folder: Path) -> Table:
    return Table(folder / f"{name}.train.csv", folder / f"{name}.test.csv", REAL_TARGETS[name])


def provide(name: str, folder: Path) -> Table:
    """Writes the table's files, unless the folder has them."""
    paths = {part: folder / f"{name}.{part}.h5" for part in ("train", "test")}
    for part, path in paths.items():
        if not path.exists():
            write(name, part, path)
    return Table(paths["train"], paths["test"])
