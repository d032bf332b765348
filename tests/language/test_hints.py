"""Columns that an importer names, and hints for words that come from other tools."""

import re
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from support import run, table, write

SHARED = """fairspec 1
column price { column = blank }
column product { column = blank }
require r: mean_gap(of = price) <= 1 across sex per product where price != blank
"""
PRODUCT = "column product { column = kind }"


def check(rest):
    rows = ";".join(f"{sex},car,{base + at % 2}" for sex, base in (("f", 7), ("m", 4)) for at in range(12))
    write("d.csv", table(f"sex,kind,apr;{rows};f,car,NA"))
    write("shared.fair", SHARED)
    write("p.fair", f'fairspec 1\nimport "shared.fair"\ndata {{ path = "d.csv" }}\ngroup sex\n{rest}\n')
    return run("check", "p.fair")


def test_an_importer_must_name_a_blank_column():
    result = check(PRODUCT)
    assert (result.code, "add `column price { column = COLUMN }`" in result.err) == (2, True)
    assert (run("validate", "p.fair").code, run("validate", "shared.fair").code) == (2, 0)


@pytest.mark.parametrize(
    "price",
    ["column price { column = apr, unknown = [NA] }", "column price { column = apr }\ncolumn apr { unknown = [NA] }"],
)
def test_a_report_uses_the_datas_own_names(price):
    result = check(f"{PRODUCT}\n{price}")
    assert result.code == 1
    assert ("`apr`" in result.out, "kind" in result.out, "`price`" in result.out) == (True, True, False)


def test_naming_another_column_is_a_change():
    check(f"{PRODUCT}\ncolumn price {{ column = apr }}")
    write("q.fair", Path("p.fair").read_text().replace("apr", "fee"))
    assert run("diff", "p.fair", "q.fair").code == 1


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("column price { column = apr }\ncolumn price { column = fee }", "declared twice"),
        ("column price { column = apr }\ngroup price", "is a group too"),
        ("column price { column = apr }\ncolumn price { unknown = [NA] }", "belong to `apr`"),
        ("column price { column = blank, unknown = [NA] }", "has no `unknown`"),
    ],
)
def test_a_name_stands_for_one_thing(rest, message):
    assert message in check(f"{PRODUCT}\n{rest}").err


@pytest.mark.parametrize(
    ("rule", "hint"),
    [
        ("AIR >= 80% across sex", "`impact_ratio`?"),
        ("sensitivity_gap <= 5% across sex", "`tpr_gap`?"),
        ("equalized_odds <= 5% across sex", "`odds_gap`?"),
        ("impact_ratio >= 80% by sex", "write `across`"),
        ("impact_ratio >= 80% across sex vs male", "write `against reference`"),
        ("impact_ratio >= 80% across sex against male", "write `against reference`"),
        ("impact_ratio >= 80% across sex controlling for age", "write `given`"),
    ],
)
def test_everyday_words_get_the_languages_own(rule, hint):
    result = run("validate", write("p.fair", f"fairspec 1\nrequire r: {rule}\n"))
    assert hint in result.out + result.err


RULE = "require r: selection_gap <= 5% across sex"


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        (f"{RULE} per month, year", "`per` takes one period"),
        (f"{RULE} given yrs.service", "a name with a dot in it needs quotes"),
        (f"{RULE} against reference adjusting income", "`adjusting for`"),
        (f"{RULE} paired by a, b", "takes one column"),
        (f"{RULE} given a adjusting for b", "one of `given`"),
        (f"{RULE} last 6", "`per month last 6`"),
        (f"{RULE} per month last 6 months", "the period comes first"),
        (f"{RULE} and race", "`,` between groups"),
        (f"{RULE}\n  given age * race", "`,` between columns"),
        (f"{RULE} wher age > 3", "`where`?"),
        (f"{RULE} where race is blank", "`race != blank`"),
        (f"{RULE} where a == 1 && b == 2", "write `and`"),
        (f"{RULE} where race == Native American", "needs quotes"),
        (f"{RULE} // agreed", "with `#`"),
        (f"// agreed\n{RULE}", "with `#`"),
        (f"{RULE};", "needs no `;`"),
        ("require r: impact_ratio >= 0,8 across sex", "with a point"),
        ("require r: impact_ratio ≥ 80% across sex", "write `>=`"),
        ("confidence = 95%  # agreed", "`evidence { confidence = 95% }`"),
        ("reference = white", "`group NAME { reference = white }`"),
        ("data { confidence = 95% }", "belongs in `evidence`"),
        ("data { favourable = yes }", "a statement of its own"),
        ("import company.fair", "in quotes"),
        ('data { path: "a.csv" }', "write `=`"),
        ("data { path = a/b.csv }", "needs quotes"),
        ("waiver r { until = 01/03/2027 }", "as 2027-06-30"),
        ("waiver r { across = [sex, race] }", "a waiver for each"),
        (f"<<<<<<< HEAD\n{RULE}", "merge conflict"),
    ],
)
def test_a_hint_is_about_the_mistake_that_was_made(text, hint):
    assert hint in run("validate", write("p.fair", f"fairspec 1\n{text}\n")).err


@pytest.mark.parametrize(
    ("written", "hours"),
    [("UTC-5", -5), ("GMT+2", 2), ("-05:00", -5), ("utc", 0), ("New York", -5), ("America/Chicgo", -6)]
    + [(unclear, None) for unclear in ("UTC+5:30", "UTC-25", "PST", "America/Boston")],
)
def test_a_suggested_zone_has_the_hours_that_were_meant(written, hours):
    said = run("validate", write("p.fair", f'fairspec 1\ndata {{ zone = "{written}" }}\n')).err
    zones = re.findall(r"(?:did you mean|write) `(.+?)`", said)
    offsets = [ZoneInfo(zone).utcoffset(datetime(2027, 1, 1)) / timedelta(hours=1) for zone in zones]
    assert offsets == ([] if hours is None else [hours])
