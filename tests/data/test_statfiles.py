"""What SAS, SPSS and Stata files hold beyond plain values."""

from datetime import date, datetime
from pathlib import Path

import pandas as pd
import pytest

from fairspec.sdk.sources import Request
from fairspec_statfiles import fairspec_sources
from support import ROOT, run

pyreadstat = pytest.importorskip("pyreadstat")
TRAPS = ROOT / "tests" / "traps"


@pytest.mark.parametrize(
    ("unit", "moment"),
    [
        ("td", date(2026, 3, 17)),
        ("tw", date(2026, 1, 15)),
        ("tm", date(2026, 3, 1)),
        ("tq", date(1959, 10, 1)),
        ("th", date(2026, 7, 1)),
        ("ty", date(2026, 1, 1)),
        ("tc", datetime(2026, 3, 17, 9, 30)),
    ],
)
def test_each_unit_of_time_in_stata_is_read_as_pandas_wrote_it(unit, moment):
    pd.DataFrame({"when": pd.to_datetime([moment, None])}).to_stata("d.dta", convert_dates={"when": unit})
    table = fairspec_sources()[".dta"](Request(Path("d.dta"), "d.dta"))
    assert table["when"].to_pylist() == [moment, None]


@pytest.mark.parametrize(("suffix", "named"), [("sav", "SPSS"), ("dta", "Stata"), ("xpt", "SAS")])
def test_a_file_with_no_suffix_is_named_by_its_format_and_shows_no_value(suffix, named):
    folder = TRAPS / "stat-file-on-stdin"
    Path("data").write_bytes((folder / f"data.{suffix}").read_bytes())
    result = run("check", folder / "p.fair", "--data", "data")
    assert (result.code, named in result.err, f"`.{suffix}`" in result.err) == (2, True, True)
    assert len(result.err) < 300


def test_text_that_is_not_utf8_is_named_as_the_cause():
    pyreadstat.write_xport(pd.DataFrame({"sex": ["f", "mX"], "hired": ["yes", "no"]}), "d.xpt")
    Path("d.xpt").write_bytes(Path("d.xpt").read_bytes().replace(b"mX", b"m\xe9"))
    result = run("check", TRAPS / "stat-file-on-stdin" / "p.fair", "--data", "d.xpt")
    assert (result.code, "its text is not UTF-8" in result.err) == (2, True)
