"""`apply` returns the user's columns as they were."""

import csv
import gzip
import json
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import fairspec
from fairspec.core.expressions import Column, Text
from fairspec.sources import duck, open_source, spliced_lines
from fairspec.sources.outputs import write_rows
from populations import people, policy
from support import write

TWO = {"id": [1, 2], "g": ["g0", "g1"], "p_0": [1.0, 0.0], "p_1": [0.0, 1.0]}
OUTPUTS = ["csv", "csv.gz", "tsv", "jsonl", "parquet", "feather", "xlsx"]


@pytest.fixture(scope="module")
def repair():
    return fairspec.fit(policy(), people(600, labels=2))


def applied(repair, source, suffix, **options):
    repair.apply_to_file(source, f"out.{suffix}", **options)
    return Path(f"out.{suffix}")


def csv_rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_each_line_of_a_csv_file_is_kept_to_the_byte(repair, ending, mark):
    lines = ['1,g0,1.00,0,"007",""', '2,"g1",0,1e0, x ,"a,""b"""', "3,g0,1,0,,"]
    write("in.csv", mark + ending.join(["id,g,p_0,p_1,zip,note", lines[0], "", *lines[1:]]))
    expected = ["id,g,p_0,p_1,zip,note,decision", *(f"{line},{label}" for line, label in zip(lines, "010")), ""]
    assert applied(repair, "in.csv", "csv").read_bytes().decode() == mark + ending.join(expected)


@pytest.mark.parametrize("note", ["x,,", '"x\ny"', 'x,""'])
def test_spare_fields_and_line_breaks_move_no_decision(repair, note):
    write(
        "in.csv", f"id,g,p_0,p_1,note\r\n1,g0,1,0,{note}\r\n2,g1,0,1,\r\n".replace("\r", "" if "\n" in note else "\r")
    )
    with applied(repair, "in.csv", "csv").open(newline="") as file:
        assert [row[5:] for row in csv.reader(file)] == [["decision"], ["0"], ["1"]]


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_decisions_stay_with_their_lines_across_blocks(repair, suffix, monkeypatch):
    monkeypatch.setattr(spliced_lines, "_BLOCK_BYTES", 777)
    monkeypatch.setattr(duck, "BATCH_ROWS", 100)
    frame = pl.from_arrow(people(1000, labels=2))
    (frame.write_csv if suffix == "csv" else frame.write_ndjson)(f"in.{suffix}")
    out = applied(repair, f"in.{suffix}", suffix, probabilities=True)
    found = (pl.read_csv if suffix == "csv" else pl.read_ndjson)(out)
    assert found.equals(repair.apply(frame, probabilities=True))


def test_json_values_keep_their_text(repair):
    own = (
        '"u":"A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11","n":98765432109876543210,"t":"09:30","l":[1,"a"],"s":{"t":"09:30"}'
    )
    lines = [f'{{"id":1,"g":"g0","p_0":1.00,"p_1":0,{own}}}', '{"p_1":1, "p_0":0, "g":"g1", "id":2}']
    write("in.jsonl", "\ufeff" + "\r\n\r\n".join(lines))
    expected = [f'{line[:-1]},"decision":{label}}}' for line, label in zip(lines, "01")]
    assert applied(repair, "in.jsonl", "jsonl").read_text().splitlines() == expected
    texts = {"u": "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "n": "98765432109876543210", "t": "09:30", "l": '[1,"a"]'}
    assert csv_rows(applied(repair, "in.jsonl", "csv"))[0].items() >= (texts | {"s": '{"t":"09:30"}'}).items()
    assert repair.apply("in.jsonl").to_pylist()[0].items() >= (texts | {"s": {"t": "09:30"}}).items()


def test_json_gets_no_bare_nan(repair):
    nan = float("nan")
    pq.write_table(pa.table(TWO | {"x": [nan, 1.5], "l": [[{"y": float("inf")}], None]}), "in.parquet")
    rows = [json.loads(line) for line in applied(repair, "in.parquet", "jsonl").read_text().splitlines()]
    assert [(row["x"], row["l"]) for row in rows] == [(None, [{"y": None}]), (1.5, None)]


@pytest.mark.parametrize(
    "moments",
    [pa.array([datetime(9999, 12, 31), datetime(1, 1, 1)]), pa.array([1_800_000_000_123_456_789, 0], "timestamp[ns]")],
)
def test_sparks_timestamps_stay_as_they_were(repair, moments):
    table = pa.table(TWO | {"until": moments})
    pq.write_table(table, "in.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    out = pq.ParquetFile(applied(repair, "in.parquet", "parquet"), coerce_int96_timestamp_unit=moments.type.unit)
    assert out.schema.column(4).physical_type == "INT96"
    assert out.read()["until"].combine_chunks() == moments


def test_partitions_keep_the_types_of_their_files(repair):
    table = pa.table(TWO | {"at": pa.array([1, 2], pa.timestamp("ns", "Asia/Tokyo"))})
    pq.write_to_dataset(table, "in", partition_cols=["g"])
    assert pq.read_table(applied(repair, "in", "parquet")).select(table.column_names) == table


CELLS = {
    "zip": (501, "00000", "00501"),
    "ssn": (12345678, "000\\-00\\-0000", "012-34-5678"),
    "clock": (time(9, 30), "hh:mm", "09:30:00"),
    "took": (timedelta(hours=30, minutes=5), "[h]:mm", "30:05:00"),
    "day": (date(2027, 1, 31), "dd/mm/yyyy", "2027-01-31"),
    "card": (1234567890123456, "0", "1234567890123456"),
    "mixed": (7, "General", "7"),
    "text": ("=1+1", "General", "=1+1"),
}


def test_a_workbooks_cells_keep_their_values_and_formats(repair):
    with xlsxwriter.Workbook("in.xlsx", {"strings_to_formulas": False}) as book:
        sheet = book.add_worksheet()
        sheet.write("B1", "Title")
        sheet.write_row("B3", [*TWO, *CELLS])
        for row, values in zip((3, 5), zip(*TWO.values())):
            sheet.write_row(row, 1, values)
        for at, (value, shown, _) in enumerate(CELLS.values()):
            sheet.write(3, 5 + at, value, book.add_format({"num_format": shown}))
        sheet.write(5, 5 + list(CELLS).index("mixed"), "NA")
    first, second = csv_rows(applied(repair, "in.xlsx", "csv"))
    assert first.items() >= ({"id": "1", "decision": "0"} | {name: cell[2] for name, cell in CELLS.items()}).items()
    assert (second["mixed"], second["decision"]) == ("NA", "1")
    old, new = (openpyxl.load_workbook(path).active for path in ("in.xlsx", applied(repair, "in.xlsx", "xlsx")))
    for before, after in ((old[4], new[2]), (old[6], new[3])):
        cells = [[(cell.value, cell.number_format, cell.data_type) for cell in row] for row in (before[1:], after[:-1])]
        assert cells[0] == cells[1]


def test_a_workbook_loses_no_digit(repair):
    own = {"long": [9007199254740991, 5], "x": [0.1 + 0.2, 1e300], "day": [date(1850, 1, 1), date(2027, 1, 1)]}
    pq.write_table(pa.table(TWO | own), "in.parquet")
    _, *rows = openpyxl.load_workbook(applied(repair, "in.parquet", "xlsx")).active.values
    assert [row[4:7] for row in rows] == [
        ("9007199254740991", 0.1 + 0.2, "1850-01-01"),
        (5, 1e300, datetime(2027, 1, 1)),
    ]


@pytest.mark.parametrize("suffix", OUTPUTS)
def test_unread_columns_may_be_of_types_that_duckdb_lacks(repair, suffix):
    wide = Decimal("1" * 50)
    table = pa.table(TWO | {"h": np.float16([0.5, 2]), "w": pa.array([wide, None], pa.decimal256(60, 0))})
    pq.write_table(table, "in.parquet")
    out = applied(repair, "in.parquet", suffix)
    assert repair.apply(table).drop_columns("decision") == table
    if suffix in ("parquet", "feather"):
        assert repair.apply(out, column="again").select(table.column_names) == table
    else:
        assert str(repair.apply(out, column="again")["w"][0]) == str(wide)
    assert suffix != "csv.gz" or gzip.decompress(out.read_bytes()).startswith(b"id,g,")


NONE = pa.table(TWO)[:0]


@pytest.mark.parametrize(
    "frame", [NONE, NONE.to_pandas(), pd.DataFrame(columns=list(TWO)), pl.from_arrow(NONE), duckdb.from_arrow(NONE)]
)
def test_an_empty_frame_gets_an_empty_column(repair, frame):
    decided = repair.apply(frame)
    assert (type(decided), len(decided), pa.table(decided).column_names[-1]) == (type(frame), 0, "decision")


@pytest.mark.parametrize("source", ["in.csv", "in.parquet", "in.jsonl", "in.xlsx"])
def test_an_empty_file_gives_an_empty_file(repair, source):
    pq.write_table(NONE, "in.parquet")
    write("in.csv", "id,g,p_0,p_1\n")
    write("in.jsonl", "")
    with xlsxwriter.Workbook("in.xlsx") as book:
        book.add_worksheet().write_row(0, 0, TWO)
    for suffix in OUTPUTS:
        again = repair.apply(applied(repair, source, suffix), column="again")
        assert (len(again), "decision" in again.column_names) == (0, suffix != "jsonl")


def test_labels_are_quoted_and_shares_take_the_files_decimal_mark():
    source = open_source(write("in.csv", "a;b\n1;2\n"))
    added = pa.record_batch({"de;cision": ['say "no"; twice'], "p": [0.25]})
    write_rows(
        source.extended({"a": Text(Column(0, "a", "text"))}, lambda _: added, added.schema), Path("o.csv"), source
    )
    assert Path("o.csv").read_text() == 'a;b;"de;cision";p\n1;2;"say ""no""; twice";0,25\n'
