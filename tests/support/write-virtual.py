"""Writes virtual datasets and their like, each as /A in a file of its own.

Those in good-*.h5 hold what plain.h5 does. A part of each in bad-*.h5 is gone.
"""
import os

import h5py
import numpy

SHAPE = (4, 4)
UNLIMITED = h5py.h5s.UNLIMITED
values = numpy.arange(1.0, 17).reshape(SHAPE)


def save(path, **datasets):
    with h5py.File(path, "w") as file:
        file.update(datasets)


def join(path, source, name="d", shape=(2, 4), chosen=..., **datasets):
    """The top half comes from top.h5, and the rest as the arguments say."""
    layout = h5py.VirtualLayout(SHAPE, "f8")
    layout[:2] = h5py.VirtualSource("top.h5", "d", (2, 4))
    layout[2:] = h5py.VirtualSource(source, name, shape)[chosen]
    with h5py.File(path, "w") as file:
        file.update(datasets)
        file.create_virtual_dataset("A", layout)


def interleave(path, *patterns):
    """Rows come in turn from series of sources, which have one row each."""
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    space = h5py.h5s.create_simple((0, 4), (UNLIMITED, 4))
    for first, pattern in enumerate(patterns):
        space.select_hyperslab((first, 0), (UNLIMITED, 1), (len(patterns), 1), (1, 4))
        creation.set_virtual(space, b"rows.h5", pattern, h5py.h5s.create_simple((1, 4)))
    with h5py.File(path, "w") as file:
        h5py.h5d.create(file.id, b"A", h5py.h5t.NATIVE_DOUBLE, space, dcpl=creation)


save("plain.h5", A=values)
save("top.h5", d=values[:2])
save("100%.h5", d=values[2:], short=values[3:], scaled=values[2:], filled=values[2:])
with h5py.File("100%.h5", "a") as file:
    file["scaled"].attrs["scale_factor"] = 2
    file["filled"].attrs["_FillValue"] = 16.0
save("rows.h5", even0=values[0:1], odd0=values[1:2], even1=values[2:3], odd1=values[3:4],
     few0=values[0:1])
BOTTOM = "100%%.h5"

join("good-whole.h5", BOTTOM)
join("good-absolute.h5", os.path.abspath("plain.h5"), "A", SHAPE, slice(2, 4))
join("good-itself.h5", ".", "A-bottom", **{"A-bottom": values[2:]})
join("good-nested.h5", "good-whole.h5", "A", SHAPE, slice(2, 4))
interleave("good-series.h5", b"even%b", b"odd%b")
save("good-link.h5", A=h5py.ExternalLink("good-whole.h5", "A"))

join("bad-file.h5", "gone%%.h5")
join("bad-dataset.h5", BOTTOM, "gone")
join("bad-small.h5", BOTTOM, "short")
join("bad-range.h5", BOTTOM, "d", SHAPE, slice(1, 3))
join("bad-scale.h5", BOTTOM, "scaled")
join("bad-fill.h5", BOTTOM, "filled")
join("bad-nested.h5", "bad-file.h5", "A", SHAPE, slice(2, 4))
join("bad-circle.h5", "bad-circle.h5", "A", SHAPE, slice(2, 4))
interleave("bad-series.h5", b"few%b", b"odd%b")

for verdict, rows in {"good": 4, "bad": 3}.items():
    values[:rows].tofile(f"{verdict}.raw")
    with h5py.File(f"{verdict}-raw.h5", "w") as file:
        file.create_dataset("A", SHAPE, "f8", external=f"{verdict}.raw")
