"""Frames, Arrow, Parquet and folders of parts, written by pandas, Polars and pyarrow."""

import datetime
import decimal
import os
from pathlib import Path

import covey
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
from common import QUICK, QUICK_FLAGS, InFolder, command, read_csv
from numpy.testing import assert_array_equal


def refusal(*words):
    return command(*words, status=2)


class SameData(InFolder):
    def forms_of(self, frame):
        frame.to_csv("t.csv", index=False)
        frame.set_axis(frame.index * 2 % 7).to_parquet("t.parquet", row_group_size=100)
        pyarrow.dataset.write_dataset(
            pa.Table.from_pandas(frame),
            "hive",
            format="parquet",
            partitioning=["region"],
            partitioning_flavor="hive",
            use_threads=False,
        )
        os.mkdir("dask")
        for i, first in enumerate(range(0, len(frame), 75)):
            part = frame.iloc[first:][:75]
            part = part.iloc[:, ::-1] if i % 3 == 1 else part
            if i % 2:
                part.to_csv(f"dask/part.{i}.csv.gz", index=False)
            else:
                part.to_parquet(f"dask/part.{i}.parquet")
        for marker in "_SUCCESS", "_metadata", ".part.0.parquet.crc":
            Path("dask", marker).write_text("no table")
        chunked = pa.Table.from_batches(pa.Table.from_pandas(frame).to_batches(101))
        return [
            "t.csv",
            Path("t.parquet"),
            "hive",
            "dask",
            frame,
            read_csv("t.csv"),
            frame.convert_dtypes(),
            frame.convert_dtypes(dtype_backend="pyarrow"),
            frame.astype({"shop": "category", "count": "uint8"}),
            frame.astype(object),
            pl.from_pandas(frame),
            pl.read_csv("t.csv", try_parse_dates=True),
            chunked,
        ]

    def test_every_form_trains_and_predicts_alike(self):
        region = np.repeat(["a/b", "east=1", "west"], 300)
        forms = self.forms_of(self.X.assign(amount=self.amount, region=region))
        first = covey.Regressor(**QUICK).fit("t.csv", "amount")
        expected = first.predict("t.csv")
        for i, form in enumerate(forms):
            with self.subTest(i):
                assert_array_equal(first.predict(form), expected)
                assert_array_equal(
                    covey.Regressor(**QUICK).fit(form, "amount").predict(form), expected
                )

    def test_float32_levels_are_spelled_as_in_a_file(self):
        frame = pd.DataFrame({"dose": np.float32(self.X["count"] / 10), "y": self.amount})
        frame.to_csv("t.csv", index=False)
        model = covey.Regressor(categorical=["dose"], members=["tree"]).fit(frame, "y")
        assert_array_equal(model.predict("t.csv"), model.predict(frame))

    def test_a_target_beside_a_polars_frame(self):
        frame, weights = pl.from_pandas(self.X), np.arange(900) % 3
        ours = covey.Classifier(**QUICK).fit(
            frame, pl.Series("outcome", self.outcome.tolist()), weights
        )
        theirs = covey.Classifier(**QUICK).fit(self.X.assign(y=self.outcome, w=weights), "y", "w")
        assert_array_equal(ours.predict_proba(frame), theirs.predict_proba(self.X))
        self.assertEqual(list(ours.feature_names_in_), list(self.X))

    def test_every_arrow_type_is_read_as_its_text_would_be(self):
        random = np.random.default_rng(1)
        draws = [None if n == 0 else int(n) for n in random.integers(-30, 30, 400)]
        start = datetime.datetime(1970, 1, 2, tzinfo=datetime.timezone.utc)

        def column(make, kind):
            return pa.array([n and make(n) for n in draws], kind)

        def word(n):
            return "é" * abs(n)

        def moment(n):
            return start + datetime.timedelta(hours=7 * n, milliseconds=250)

        arrays = [
            *(column(int, kind) for kind in (pa.int8(), pa.int16(), pa.int32(), pa.int64())),
            *(column(lambda n: 200 + n, kind) for kind in (pa.uint8(), pa.uint16(), pa.uint64())),
            *(
                column(lambda n: n / 8, pa.float32()).cast(kind)
                for kind in (pa.float16(), pa.float32())
            ),
            *(
                column(lambda n: decimal.Decimal(n * 1001) / 1000, kind)
                for kind in (pa.decimal32(9, 3), pa.decimal128(30, 20), pa.decimal256(70, 60))
            ),
            *(column(word, kind) for kind in (pa.string(), pa.large_string(), pa.string_view())),
            column(word, pa.string()).dictionary_encode(),
            column(lambda n: n > 0, pa.bool_()),
            column(lambda n: moment(n).date(), pa.date32()).dictionary_encode(),
            column(lambda n: datetime.time(n % 24, 30), pa.time64("us")),
            *(
                column(moment, pa.timestamp(unit, zone))
                for unit, zone in (("ms", "UTC"), ("us", "Asia/Tokyo"), ("ns", "-03:30"))
            ),
            *(column(lambda n: moment(n).date(), kind) for kind in (pa.date32(), pa.date64())),
        ]
        for array in arrays:
            with self.subTest(str(array.type)):
                table = pa.table({"x": array, "y": [n or 0 for n in draws], "no": pa.nulls(400)})[
                    3:
                ]
                texts = table.to_pydict()
                pd.DataFrame(
                    {"x": ["" if x is None else str(x) for x in texts["x"]], "y": texts["y"]}
                ).to_csv("t.csv", index=False)
                pq.write_table(table, "t.parquet")
                model = covey.Regressor(members=["linear", "tree"], folds=1).fit("t.csv", "y")
                expected = model.predict("t.csv")
                self.assertGreater(len(set(expected)), 2)
                for form in table, "t.parquet":
                    assert_array_equal(model.predict(form), expected)
                    assert_array_equal(
                        covey.Regressor(**model.get_params()).fit(form, "y").predict(form), expected
                    )


class Outputs(InFolder):
    def test_parquet_has_what_csv_has(self):
        self.X.assign(
            y=(self.amount // 4).astype(int).clip(0, 1), id=np.arange(900) + 2**60
        ).to_parquet("t.parquet")
        for ending in "csv", "parquet", "parquet":  # which may replace its like
            command(
                "train",
                "t.parquet",
                "--target",
                "y",
                "-o",
                "m.h5",
                "--oof",
                f"oof.{ending}",
                "--time=day",
                "--ignore=id",
                *QUICK_FLAGS,
            )
            for job in "predict", "explain":
                command(
                    job,
                    "m.h5",
                    "t.parquet",
                    "-o",
                    f"{job}.{ending}",
                    "--keep",
                    "id",
                    "--keep",
                    "day",
                )
        for name in "oof", "predict", "explain":
            expected = read_csv(f"{name}.csv", dtype={"id": str})
            pd.testing.assert_frame_equal(
                pd.read_parquet(f"{name}.parquet"), expected, check_exact=True
            )
        self.assertEqual(list(expected.iloc[1, :2]), [str(2**60 + 1), str(self.X["day"][1])])
        self.X.to_parquet("mine.parquet")
        self.assertIn("mine.parquet", refusal("predict", "m.h5", "t.parquet", "-o", "mine.parquet"))


class Faults(InFolder):
    def test_damage_names_the_file_and_the_column(self):
        pq.write_table(pa.Table.from_pandas(self.X), "good.parquet", write_page_checksum=True)
        whole = Path("good.parquet").read_bytes()
        for i, name in enumerate(self.X):
            chunk = pq.read_metadata("good.parquet").row_group(0).column(i)
            at = (
                (chunk.dictionary_page_offset or chunk.data_page_offset)
                + chunk.total_compressed_size
                - 9
            )
            Path("bad.parquet").write_bytes(whole[:at] + bytes([whole[at] ^ 4]) + whole[at:][1:])
            self.assertRegex(refusal("info", "bad.parquet"), f'bad.parquet.*column "{name}"')
        for size in 0, 3, 100, len(whole) - 1:
            Path("cut.parquet").write_bytes(whole[:size])
            self.assertRegex(refusal("info", "cut.parquet"), "cut.parquet.*cut short")

    def test_random_damage_is_read_or_refused(self):
        self.X.to_parquet("good.parquet", compression=None)
        whole, random = np.fromfile("good.parquet", np.uint8), np.random.default_rng(0)
        model = covey.Regressor(members=["tree"]).fit(self.X, self.amount)
        for _ in range(25):
            damaged = whole.copy()
            damaged[random.integers(4, len(whole), 3)] = random.integers(0, 256, 3)
            damaged.tofile("bad.parquet")
            try:
                self.assertEqual(len(model.predict("bad.parquet")), 900)
            except covey.InputError as failure:
                self.assertIn("bad.parquet", str(failure))

    def test_an_unsupported_type_is_named_unless_it_is_left_out(self):
        for label, cell in ("lists", [1]), ("structs", {"a": 1}), ("binary data", b"\xff"):
            table = pa.table({"odd": [cell] * 900, "x": self.X["count"], "y": self.amount})
            pq.write_table(table, "t.parquet")
            self.assertIn(f't.parquet: column "odd" holds {label}', refusal("info", "t.parquet"))
            with self.assertRaisesRegex(covey.InputError, f'column "odd" holds {label}'):
                covey.Regressor().fit(table, "y")
            for form in table, "t.parquet":
                model = covey.Regressor(ignore="odd", members="tree").fit(form, "y")
                self.assertEqual(len(model.predict(form)), 900)

    def test_parts_whose_types_disagree(self):
        os.mkdir("parts")
        kinds = {"numbers": self.X["count"], "text": self.X["shop"], "dates": self.X["day"]}
        for first in kinds:
            for second in set(kinds) - {first}:
                for i, kind in enumerate((first, second)):
                    pd.DataFrame({"y": self.amount, "x": kinds[kind]}).to_parquet(
                        f"parts/{i}.parquet"
                    )
                self.assertRegex(refusal("info", "parts"), r'parts/1.parquet.*column "x" holds')
        pq.write_table(pa.table({"x": pa.nulls(2), "y": [1, 2]}), "parts/0.parquet")
        self.assertIn("902 rows", command("info", "parts"))

    def test_a_stream_that_fails(self):
        def batches():
            yield pa.record_batch({"x": [1.0]})
            raise OSError("the well ran dry")

        with self.assertRaisesRegex(covey.InputError, "the well ran dry"):
            covey.Regressor().fit(
                pa.RecordBatchReader.from_batches(pa.schema({"x": pa.float64()}), batches()), "x"
            )
