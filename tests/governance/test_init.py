"""`init`: what the options say, what is asked at a terminal, and what a guess can do."""

import io
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fairspec.core import limits
from fairspec.sources import open_source
from fairspec.starter.questions import ask
from fairspec.starter.roles import Roles
from fairspec.starter.survey import Survey
from support import run, table, write


def times(count, rows):
    return ";".join([rows] * count)


# In each, 40% of the women and 80% of the men get a favourable decision.
PEOPLE = times(4, "f,yes; f,yes; f,no; f,no; f,no; m,yes; m,yes; m,yes; m,yes; m,no")
AGES = ";".join(f"{age},{'yes' if age % 5 < (2 if age < 40 else 4) else 'no'}" for age in range(20, 80))
SCORES = ";".join(f"{sex},{score + lift}" for sex, lift in (("f", 0), ("m", 40)) for score in range(100))
FAIR = times(10, "f,yes; f,no; m,yes; m,no")
HIRED = ["--decision", "hired", "--favourable", "yes", "--group", "sex"]


def start(rows, *options):
    """Return the draft's text with its spacing squeezed, and what `check` makes of it."""
    made = run("init", write("d.csv", table(rows)), *options, "-o", "p.fair")
    assert made.code == 0, made.err
    checked = run("check", "p.fair", "--format", "json")
    assert checked.code in (0, 1, 3), checked.err
    assert run("fmt", "--check", "p.fair").code == 0
    return " ".join(Path("p.fair").read_text("utf-8").split()), checked.json


@pytest.mark.parametrize(
    ("rows", "options", "written"),
    [
        (f"sex,hired; {PEOPLE}", HIRED, "group sex { values = [f, m] }"),
        (f"SEX,Hired; {PEOPLE.upper()}", HIRED, "column Hired { values = [NO, YES] }"),
        (f"sex,hired; {PEOPLE}; Prefer not to say,no", HIRED, 'unknown = ["Prefer not to say"]'),
        (f"sex,hired; {PEOPLE}; NA,no; ,yes", HIRED, "max_unknown = 5%"),
        (f"sex,hired; {PEOPLE}; f,N/A", HIRED, 'unknown = ["N/A"]'),
        (f"sex,hired; {PEOPLE.replace('f,no', 'f.,no', 1)}", HIRED, 'recode = { f = sex in [f, "f."] }'),
        (f"sex,hired; {PEOPLE.replace('f,', 'NA,').replace('m,', 'EU,')}", HIRED, "values = [EU, NA]"),
        (f"sex,hired; {AGES}; 999,no; -1,yes", HIRED, "bins = [40, 60], unknown = [-1, 999]"),
        (f"sex,hired; {AGES}; ?,no; refused,yes", HIRED, 'unknown = ["?", refused]'),
        ("sex,hired,k; f,yes,40; f,no,60; m,yes,80; m,no,20", [*HIRED, "--count", "k"], "count = k"),
        (
            'sex,of,won; f,"1,000",400; m,"2,000","1,600"; Total,"3,000","2,000"',
            ["--decision", "won", "--favourable", "won", "--total", "of", "--group", "sex"],
            "where sex != Total",
        ),
        (f"sex,s; {SCORES}", ["--decision", "s", "--favourable", ">= 60", "--group", "sex"], "yes if s >= 60 else no"),
        (
            f"sex,pay; {PEOPLE.replace('yes', '>50K').replace('no', '<=50K')}",
            ["--decision", "pay", "--favourable", ">50K", "--group", "sex"],
            'favourable = ">50K"',
        ),
        (
            f"sex,d; {PEOPLE.replace('f,yes', 'f,soon')}",
            ["--decision", "d", "--favourable", "yes", "--favourable", "soon", "--group", "sex"],
            "favourable = [yes, soon]",
        ),
        (
            f"sex,q_yes,q_no; {PEOPLE.replace('yes', '0.7,0.3').replace('no', '0.2,0.8')}",
            ["--decision", "q_{label}", "--favourable", "yes", "--group", "sex"],
            "argmax(scores)",
        ),
        (
            f"sex,pay; {times(10, 'f,19.5; f,20.5; m,39.5; m,40.5')}; f,NA",
            ["--amount", "pay", "--group", "sex"],
            "mean_ratio(of = pay) >= 95%",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_draft_measures_what_the_options_say(rows, options, written):
    text, report = start(rows, *options)
    assert written in text
    assert "guess" not in text
    assert [(finding["lower"], finding["verdict"]) for finding in report["findings"]] == [(pytest.approx(0.5), "fail")]


def test_an_outcome_adds_a_rule_about_errors():
    rows = times(10, "f,yes,yes; f,no,yes; f,yes,no; f,no,no; m,yes,yes; m,yes,yes; m,no,no; m,no,no")
    _, report = start(f"sex,hired,able; {rows}", *HIRED, "--outcome", "able")
    assert {finding["rule"]: finding["verdict"] for finding in report["findings"]} == {
        "four_fifths": "pass",
        "equal_opportunity": "fail",
    }


@pytest.mark.parametrize(
    ("rows", "options", "guessed"),
    [
        (f"sex,hired; {FAIR}", [], "decision, groups"),
        (f"sex,hired; {FAIR}", ["--decision", "hired"], "groups"),
        (f"sex,hired; {FAIR}", ["--group", "sex"], "decision"),
        (f"a,b; {FAIR}", [], "decision, groups"),
        ("sex,hired,count; f,yes,50; f,no,50; m,yes,50; m,no,50", HIRED, "count"),
        ("sex,applicants,selected; f,100,50; m,200,100", [], "decision, total, groups"),
        ("sex,s;" + ";".join(f"f,{s}; m,{s}" for s in range(50)), ["--decision", "s", "--group", "sex"], "decision"),
        (f"sex,p_yes,p_no; {FAIR.replace('yes', '0.7,0.3').replace('no', '0.2,0.8')}", [], "decision, groups"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_guess_cannot_pass_until_it_is_confirmed(rows, options, guessed):
    text, report = start(rows, *options)
    assert (f"unconfirmed = [{guessed}]" in text, "# a guess" in text, report["verdict"]) == (True, True, "undecided")
    write("p.fair", re.sub(r"unconfirmed = .*", "", Path("p.fair").read_text()))
    assert run("check", "p.fair").code == 0


@pytest.mark.parametrize(("common", "rare"), [("yes", "no"), ("0", "1"), ("a+", "a-")])
def test_with_no_favourable_decision_a_gap_in_either_fails(common, rare):
    rows = f";f,{common}" * 96 + f";f,{rare}" * 4 + f";m,{common}" * 92 + f";m,{rare}" * 8
    _, report = start(f"sex,d{rows}", "--decision", "d", "--group", "sex")
    assert (report["verdict"], min(finding["lower"] for finding in report["findings"])) == ("fail", 0.5)


@pytest.mark.parametrize("row", ["f,withdrawn", "x,yes"])
def test_a_draft_notices_a_value_that_it_has_not_seen(row):
    assert start(f"sex,hired; {FAIR}", *HIRED)[1]["verdict"] == "pass"
    write("d.csv", table(f"sex,hired; {FAIR}; {row}"))
    assert run("check", "p.fair").code == 2


def test_two_spellings_of_one_decision_are_not_declared_as_two():
    run("init", write("d.csv", table(f"sex,hired; {FAIR}; f,Y")), *HIRED, "-o", "p.fair")
    assert run("check", "p.fair").code == 2


@pytest.mark.parametrize(
    ("rows", "options", "said"),
    [
        (f"sex,hired; {FAIR}", ["--decision", "hierd", "--group", "sex"], "did you mean `hired`?"),
        (f"sex,hired; {FAIR}", ["--decision", "hired", "--favourable", "1"], "the choices are `no` and `yes`"),
        (f"sex,hired; {FAIR}", [*HIRED, "--favourable", "no"], "no group can be worse off"),
        (f"sex,hired; {FAIR}", ["--amount", "hired", "--group", "sex"], "must hold numbers"),
        (f"sex,hired; {FAIR}", ["--decision", "sex", "--group", "sex"], "named twice"),
        (f"sex,s; {SCORES}", ["--decision", "s", "--favourable", "high"], '--favourable ">= 600"'),
        (f"sex,s; {SCORES}", ["--decision", "s", "--favourable", "> 1 }\nwaiver"], "error[syntax]"),
        ("sex,hired; f,yes; m,yes", HIRED, "2 to 100 values"),
        ("sex,hired; f,yes; f,no; NA,no", HIRED, "nobody to compare"),
        ("hired; 1; 0", [], "--group COLUMN"),
        ("sex; f; m", [], "--decision COLUMN"),
        ("a,b", [], "no rows"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_it_says_what_the_table_lacks(rows, options, said):
    result = run("init", write("d.csv", table(rows)), *options)
    assert (result.code, result.out, said in result.err) == (2, "", True), result.err


@pytest.mark.parametrize(
    ("rows", "typed", "roles"),
    [
        (f"sex,hired; {PEOPLE}", "\nyes\n\n", Roles("hired", ("yes",), ("sex",))),
        (f"a,b; {PEOPLE}", "c\nb\nmaybe\n\na\n", Roles("b", (), ("a",))),
        (f"sex,s; {SCORES}", "s\n>= 60\n\n", Roles("s", (">= 60",), ("sex",))),
        (f"sex,s; {SCORES}", "s\n\n\n", Roles(amount="s", groups=("sex",))),
        ("sex,hired,n; f,yes,4; m,no,8", "\n\nyes\n\n", Roles("hired", ("yes",), ("sex",), count="n")),
        ("sex,hired,n; f,yes,4; m,no,8", "\nn\nyes\n\n", Roles("hired", ("yes",), ("sex",))),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_terminal_shows_the_columns_and_asks_until_nothing_is_a_guess(monkeypatch, capsys, rows, typed, roles):
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
    assert ask(Roles(), Survey.of(open_source(write("d.csv", table(rows))))) == roles
    assert "`f` and `m`" in capsys.readouterr().err


@pytest.mark.parametrize("header", ['Sex "at birth" #1', "where", "性别", "x') FROM source --", "a\\", "2024", "{x}"])
def test_odd_column_names_are_quoted(header):
    quoted = '"' + header.replace('"', '""') + '"'
    rows = f"id,{quoted},twice,twice,Model's decision;" + times(10, ",f,a,a,yes; ,m,a,a,no")
    _, report = start(rows, "--decision", "Model's decision", "--group", header)
    assert (report["findings"][0]["lower"], report["verdict"]) == (0, "fail")


def test_terminal_escapes_in_the_data_stay_out_of_the_policy():
    text, _ = start("sex,\x1b[2Jrace,decision; \x1b[31mf,a,yes; m,b,no")
    assert "\x1b" not in text


def test_the_path_is_relative_to_where_the_policy_is_written(monkeypatch):
    write("data/my file.csv", table(f"sex,hired; {FAIR}"))
    write("deep/er/keep", "")
    run("init", "data/my file.csv", *HIRED, "-o", "deep/er/p.fair")
    monkeypatch.chdir("deep")
    assert run("check", "er/p.fair").code == 0


def test_an_existing_file_is_never_replaced():
    data, old = write("d.csv", table(f"sex,hired; {FAIR}")), write("p.fair", "mine")
    assert run("init", data, "-o", old).code == 2
    assert old.read_text() == "mine"


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_order_of_the_rows_changes_no_draft(suffix):
    rows, random = 6_000, np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "sex": random.choice(["f", "m", "unknown"], rows, p=[0.5, 0.49, 0.01]),
            "age": np.where(np.arange(rows) < 9, 999, random.integers(18, 90, rows)),
            "pay": random.integers(0, 2, rows) * random.random(rows) * 100,
            "decision": random.choice(["approve", "deny", None], rows, p=[0.45, 0.1, 0.45]),
        }
    )
    texts = set()
    for by in frame.columns:
        getattr(frame.sort_values(by, na_position="first"), f"to_{suffix}")(f"d.{suffix}", index=False)
        texts.add(run("init", f"d.{suffix}", "--amount", "pay", "--decision", "decision").out)
    (text,) = texts
    assert "unknown = [999]" in text


def test_a_column_whose_first_rows_hide_its_many_values_is_still_counted(monkeypatch):
    monkeypatch.setattr(limits, "COMBINATIONS", 15_000)
    score = np.concatenate([np.zeros(6_000, int), np.arange(40_000) * 977])
    pd.DataFrame({"sex": ["f", "m"] * 23_000, "score": score}).to_parquet("d.parquet")
    assert "score > median" in run("init", "d.parquet", "--decision", "score").out


@pytest.mark.parametrize(("unknown", "allowed", "verdict"), [(3, 5, "pass"), (11, 15, "pass"), (60, 5, "undecided")])
def test_the_allowance_for_unknown_groups_covers_an_ordinary_share(unknown, allowed, verdict):
    text, report = start("sex,hired" + ";f,yes;f,no;m,yes;m,no" * 22 + ";unknown,yes" * unknown, *HIRED)
    assert (f"max_unknown = {allowed}%" in text, report["verdict"]) == (True, verdict)


def test_a_predicted_amount_is_judged_by_its_errors():
    rows = [
        f"{sex},{100 + at},{100 + at + miss * (-1) ** at}" for sex, miss in (("f", 4), ("m", 1)) for at in range(40)
    ]
    write("d.csv", "\n".join(["sex,actual,predicted", *rows]))
    run("init", "d.csv", "--amount", "predicted", "--outcome", "actual", "--group", "sex", "-o", "p.fair")
    findings = run("check", "p.fair", "--format", "json").json["findings"]
    assert [(one["rule"], one["verdict"]) for one in findings] == [("equal_errors", "fail"), ("equal_means", "pass")]
    assert findings[0]["lower"] == 0.25
