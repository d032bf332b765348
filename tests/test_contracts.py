"""The contract checks pass what is built in, and fail a plugin that breaks its contract."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import csv, feather

from fairspec import registry
from fairspec.sdk.criteria import Criterion, Measurement
from fairspec.testing import check_criterion, check_format, check_source


def storing(write, name):
    def store(table):
        write(table, name)
        return Path(name)

    return store


PARQUET = storing(pq.write_table, "rows.parquet")


@pytest.mark.parametrize(
    ("key", "store"),
    [
        (".parquet", PARQUET),
        (".feather", storing(feather.write_feather, "rows.feather")),
        ("pandas", pa.Table.to_pandas),
    ],
)
def test_built_in_sources_keep_the_contract(key, store):
    check_source(registry.find("sources", key), store)


def changing(column, change):
    def reader(request):
        table = pq.read_table(request.data)
        return table.set_column(table.column_names.index(column), column, change(table[column]))

    return reader


def forgiving(request):
    return csv.read_csv(request.data, parse_options=csv.ParseOptions(invalid_row_handler=lambda row: "skip"))


@pytest.mark.parametrize(
    ("reader", "store", "breach"),
    [
        (lambda request: pq.read_table(request.data)[:1000], PARQUET, "findings differ"),
        (lambda request: pq.read_table(request.data).drop_columns("amount"), PARQUET, "columns are missing"),
        (changing("amount", lambda column: column.fill_null(150)), PARQUET, "findings differ"),
        (changing("score", lambda column: column.cast(pa.float32())), PARQUET, "findings differ"),
        (forgiving, storing(csv.write_csv, "rows.csv"), "cut short"),
    ],
    ids=["first rows", "a lost column", "filled blanks", "rounded numbers", "skipped rows"],
)
def test_a_careless_source_is_caught(reader, store, breach):
    with pytest.raises(AssertionError, match=breach):
        check_source(reader, store)


@pytest.mark.parametrize("name", registry.supplied("formats"))
def test_built_in_formats_keep_the_contract(name):
    check_format(registry.find("formats", name))


@pytest.mark.parametrize(
    ("render", "breach"),
    [
        (
            lambda reports: json.dumps([report["verdict"] == "fail" for report in reports]),
            "`undecided` looks just like",
        ),
        (lambda reports: str([one["verdict"] for report in reports for one in report["findings"]]), "not be checked"),
        (lambda reports: reports[0]["verdict"], "`fail` looks just like"),
        (lambda reports: str(reports[0].pop("verdict")), "changes the reports"),
        (lambda reports: json.dumps(reports).encode(), "does not return text"),
    ],
)
def test_a_careless_format_is_caught(render, breach):
    with pytest.raises(AssertionError, match=breach):
        check_format(render)


def test_a_criterion_that_ignores_the_data_is_caught():
    class Zero(Criterion):
        def measure(self, counts, context):
            return Measurement(0, 0, (0, 0))

    with pytest.raises(AssertionError, match="every table gave the same value"):
        check_criterion(Zero())
