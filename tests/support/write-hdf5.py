"""Writes one table, and one matrix, in the forms that h5py offers.

table.csv and every table-*.h5 hold the same table, in which y follows from the other columns.
matrices.h5 holds the same matrix under many names, and `product` is its square.
"""
import h5py
import numpy

ROWS = 300
NUMBER_TYPES = [order + kind for order in "<>"
                for kind in "i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 g".split()]
PACKED = {"chunks": True, "compression": "gzip", "shuffle": True, "fletcher32": True}

random = numpy.random.default_rng(1)
flag = random.random(ROWS) < 0.5
tint = random.choice(["red", "grün", "青"], ROWS)
numbers = {f"n{i:02}": random.integers(0, 100, ROWS) - 50 * (kind[1] != "u")
           for i, kind in enumerate(NUMBER_TYPES)}
y = sum(numbers.values()) + 100 * flag + 200 * (tint == "red")
plain = {"flag": flag, **numbers, "tint": tint, "y": y}
typed = {name: numbers[name].astype(kind) for name, kind in zip(numbers, NUMBER_TYPES)}

with open("table.csv", "w", encoding="utf-8") as text:
    for row in [plain, *zip(*plain.values())]:
        print(*row, sep=",", file=text)

fixed = {"flag": flag, **typed, "tint": numpy.char.encode(tint, "utf-8"), "y": y}
variable = {**fixed, "tint": tint.astype(h5py.string_dtype())}

for form, columns in {"fixed": fixed, "variable": variable}.items():
    with h5py.File(f"table-{form}.h5", "w") as file:
        file.update(columns)
    with h5py.File(f"table-{form}-compound.h5", "w", libver="latest", userblock_size=512) as file:
        records = numpy.empty(ROWS, [(name, cells.dtype) for name, cells in columns.items()])
        for name, cells in columns.items():
            records[name] = cells
        file.create_dataset("rows", data=records, chunks=(7,), compression="gzip")

with h5py.File("table-packed.h5", "w") as file:
    for name, cells in fixed.items():
        file.create_dataset(name, data=cells, maxshape=(None,), **PACKED)

with h5py.File("table-virtual.h5", "w") as file:
    for name, cells in fixed.items():
        layout = h5py.VirtualLayout((ROWS,), cells.dtype)
        layout[:] = h5py.VirtualSource("table-fixed.h5", name, (ROWS,))
        file.create_virtual_dataset(name, layout)

with h5py.File("conventions.h5", "w") as file:
    file["depth"] = [1, -9999]
    file["depth"].attrs.update({"_FillValue": -9999, "scale_factor": 0.1})
    file["X"] = numpy.ones((2, 5))
    file["X"].attrs["MATLAB_class"] = numpy.bytes_("double")

with h5py.File("matrices.h5", "w") as file:
    matrix = random.integers(0, 2, (9, 9))
    file["product"] = (matrix @ matrix).astype("f8")
    for i, kind in enumerate(NUMBER_TYPES + ["?"]):
        file.create_dataset(f"forms/m{i}", data=matrix.astype(kind), **(PACKED if i % 3 else {}))
