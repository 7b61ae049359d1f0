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

# matlab.h5 holds what numpy.h5 does, as MATLAB stores it.
with h5py.File("numpy.h5", "w") as ours, h5py.File("matlab.h5", "w") as file:
    for name, array in {"X": random.random((3000, 3)), "y": random.random((3000, 1))}.items():
        ours[name] = array
        file.create_dataset(name, data=array.T, **PACKED).attrs["MATLAB_class"] = b"double"

# netcdf.h5 holds what netcdf.csv does.
NETCDF = {
    "a": ("i2", [4, -9999, -6], {"_FillValue": numpy.int16(-9999), "scale_factor": 0.5,
                                 "add_offset": [280.0]}, ["282", "", "277"]),
    "b": ("f4", [1e20, 1.5, -1], {"missing_value": [1e20, -1.0]}, ["", "1.5", ""]),
    "bb": ("f8", [-999.9, 1.5, 2], {"missing_value": numpy.float32(-999.9)}, ["", "1.5", "2"]),
    "c": ("i1", [-56, -1, 7], {"_Unsigned": "true", "_FillValue": numpy.int8(-1)},
          ["200", "", "7"]),
    "d": ("i8", [0, 101, 100], {"valid_range": [0, 100]}, ["0", "", "100"]),
    "e": ("i2", [400, 2, 6], {"scale_factor": numpy.bytes_("0.25"), "valid_range": [0.0, 100.0]},
          ["100", "0.5", "1.5"]),
    "f": ("f4", [1, 2, 9.969209968386869e36], {}, ["1", "2", ""]),
    "g": ("i8", [0, 1, 60], {"units": "days since 2020-1-1", "calendar": "proleptic_gregorian"},
          ["2020-01-01", "2020-01-02", "2020-03-01"]),
    "h": ("f8", [0, 0.5, 24], {"units": "hours since 1999-12-31 18:00:00.0 -6:00"},
          ["2000-01-01 00:00", "2000-01-01 00:30", "2000-01-02 00:00"]),
    "i": ("i4", [1, 2, 3], {"units": "days since 2020-01-01", "calendar": "360_day"}, "123"),
}
with open("netcdf.csv", "w", encoding="utf-8") as text, h5py.File("netcdf.h5", "w") as file:
    for row in [NETCDF, *zip(*(meant for *_, meant in NETCDF.values()))]:
        print(*row, sep=",", file=text)
    for name, (kind, stored, attributes, _) in NETCDF.items():
        file.create_dataset(name, data=numpy.array(stored, kind),
                            fillvalue=None if attributes else stored[-1]).attrs.update(attributes)
    file.create_dataset("time", (3,), "f4").make_scale(
        "This is a netCDF dimension but not a netCDF variable.         3")

with h5py.File("matrices.h5", "w") as file:
    matrix = random.integers(0, 2, (9, 9))
    file["product"] = (matrix @ matrix).astype("f8")
    for i, kind in enumerate(NUMBER_TYPES + ["?"]):
        file.create_dataset(f"forms/m{i}", data=matrix.astype(kind), **(PACKED if i % 3 else {}))
    for name, stored in {"packed": (4 * matrix - 8).astype("i2"), "shifted": 4.0 * matrix - 8,
                         "holed": numpy.where(numpy.arange(81).reshape(9, 9) == 65, 99, 0)}.items():
        file[name] = stored
        file[name].attrs.update(scale_factor=0.25, add_offset=2.0, _FillValue=99)

for shape in (4, 4), (4, 4, 1), (6, 6), (2, 8), (3, 3):
    with h5py.File("images-" + "x".join(map(str, shape)) + ".h5", "w") as file:
        file.update(X=random.random((60, *shape)), y=random.random(60))
