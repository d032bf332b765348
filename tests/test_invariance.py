"""A verdict and its figures depend on the policy and the set of rows, and on nothing else."""

import sqlite3
from contextlib import closing
from datetime import date
from functools import cache

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import fairspec
from audits import SLIPS, SOUND
from servers import postgres

AUDITS = SOUND | SLIPS
each_audit = pytest.mark.parametrize("name", AUDITS)
LOADED_NAMES = ["apr", "count", "n", "persons", "salary", "cost", "weight", "fee", "applicants", "rate", "id", "age"]
"""Names from which a guard could be tempted to guess."""
LOWERED_SIZES = {
    "fairspec.core.numbers.SAMPLED_ROWS": 3,
    "fairspec.measure.contenders._FEW_GROUPS": 1,
    "fairspec.sources.delimited._HEAD_BYTES": 400,
    "fairspec.sources.delimited._TAIL_BYTES": 200,
    "fairspec.sources.engine._FEW_ROWS": 0,
    "fairspec.sources.engine._PROBED_ROWS": 7,
    "fairspec.sources.local._ROWS_FOR_A_THREAD": 0,
    "fairspec.sources.local._WORTH_THREADS": 0,
    "fairspec.sources.persons._LINKED_CELLS": 2,
}


def outcome(audit, data, names=None, more_data=""):
    """Return the verdict, then each finding's verdict and figures; or the causes of a refusal."""
    names = names or {column: column for column in audit.table}
    try:
        report = fairspec.check(fairspec.parse(audit.text(names, more_data)), data, today=date(2027, 1, 4))
    except fairspec.InputError as fault:
        return ["refused", *(diagnostic.code for diagnostic in fault.diagnostics)]
    found = [report.verdict]
    for finding in report.findings:
        found += [finding.verdict, finding.lower, finding.upper, *finding.interval, finding.p_value]
        found += [finding.rows.used, finding.rows.people]
        found += [figure for rate in finding.rates for figure in (rate.group, rate.among, rate.rate)]
    return found


@cache
def expected(name, tolerance=1e-9):
    found = outcome(AUDITS[name], AUDITS[name].table)
    return [pytest.approx(one, rel=tolerance, abs=tolerance) if isinstance(one, float) else one for one in found]


@each_audit
def test_a_sound_audit_runs_and_a_slip_is_stopped(name):
    audit = AUDITS[name]
    verdict = expected(name)[0]
    assert verdict in (("fail", "undecided", "refused") if audit.verdict == "stopped" else (audit.verdict,))


@each_audit
def test_in_any_order(name):
    audit = AUDITS[name]
    table = audit.table
    read = [column for column in table if f"{{{column}}}" in audit.data + audit.rule]
    orders = [table[::-1], table.sample(frac=1, random_state=1), *(table.sort_values(column) for column in read)]
    for rows in orders:
        assert outcome(audit, rows.reset_index(drop=True)) == expected(name)


def saved(suffix, write):
    def container(table):
        write(table, f"data.{suffix}")
        return f"data.{suffix}"

    return container


CONTAINERS = {
    "csv": saved("csv", lambda table, path: table.to_csv(path, index=False)),
    "csv with decimal commas": saved("csv", lambda table, path: table.to_csv(path, index=False, sep=";", decimal=",")),
    "json lines": saved("jsonl", lambda table, path: table.to_json(path, orient="records", lines=True)),
    "parquet": saved("parquet", lambda table, path: table.to_parquet(path, row_group_size=100)),
    "workbook": saved("xlsx", lambda table, path: pl.from_pandas(table).write_excel(path)),
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
    "duckdb": lambda table: duckdb.from_arrow(pa.Table.from_pandas(table)),
}


@each_audit
@pytest.mark.parametrize("container", CONTAINERS)
def test_in_any_container(name, container):
    audit = AUDITS[name]
    assert outcome(audit, CONTAINERS[container](audit.table)) == expected(name)


@each_audit
def test_in_postgresql(name, monkeypatch):
    audit = AUDITS[name]
    postgres().load("audited", audit.table)
    monkeypatch.setenv("FAIRSPEC_CONNECTION_WAREHOUSE", postgres().address)
    assert outcome(audit, None, more_data="connection = warehouse, table = audited,") == expected(name)


@each_audit
def test_in_sqlite(name):
    audit = AUDITS[name]
    with closing(sqlite3.connect("data.sqlite")) as connection:
        audit.table.to_sql("audited", connection, index=False)
    assert outcome(audit, "data.sqlite", more_data="table = audited,") == expected(name)


@each_audit
@pytest.mark.parametrize("few_cells", [0, 50_000], ids=["grouping sets", "crossed keys"])
def test_on_the_paths_that_large_data_takes(name, few_cells, monkeypatch):
    """Each size at which the code takes another path is lowered to below that of the audit."""
    audit, wanted = AUDITS[name], expected(name)
    for size, lowered in (LOWERED_SIZES | {"fairspec.sources.group_by._FEW_CELLS": few_cells}).items():
        monkeypatch.setattr(size, lowered)
    assert outcome(audit, CONTAINERS["csv with decimal commas"](audit.table)) == wanted
    assert outcome(audit, audit.table) == wanted


@each_audit
def test_in_floats_of_32_bits(name):
    audit = AUDITS[name]
    narrow = audit.table.astype(dict.fromkeys(audit.table.select_dtypes("float64"), "float32"))
    assert outcome(audit, narrow) == expected(name, tolerance=1e-4)


@each_audit
def test_under_any_names(name):
    audit = AUDITS[name]
    random = np.random.default_rng(0)
    plain = [f"c{at}" for at in range(len(LOADED_NAMES))]
    for choices in [plain, *(random.permutation(LOADED_NAMES).tolist() for _ in range(6))]:
        names = dict(zip(audit.table, choices))
        assert outcome(audit, audit.table.rename(columns=names), names) == expected(name), names
