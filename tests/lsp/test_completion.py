"""What is offered at each place. `‸` marks the cursor."""

import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairspec.language.loader import analyse
from fairspec.lsp.completion import complete
from support import write

HEAD = """fairspec 1
data { path = "d.csv", prediction = z }
labels = [yes, "on hold"]
group sex { values = [f, m] }
group age { column = years, bins = [40] }
column reason { values = [fraud, income] }
protect age
waivers { owners = ["Model risk"] }
require parity: selection_gap <= 5% across sex
"""
CLAUSES = {"against", "above", "below", "given", "adjusting", "paired", "per", "where"}
GROUPS, COLUMNS = {"sex", "age"}, {"sex", "z", "years", '"home region"', "reason"}


def offered(text):
    write("d.csv", "sex,z,years,home region\nf,yes,30,north\n")
    lines, text = text.partition("‸")[0].split("\n"), text.replace("‸", "")
    _, choices = complete(analyse(write("p.fair", text)), text, len(lines), len(lines[-1]) + 1)
    return {choice.text for choice in choices}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("warn w: dcp <= 5% across ‸", GROUPS | {"any"}),
        ("warn w: dcp <= 5% across sex adjusting ‸", {"for"}),
        ("warn w: dcp <= 5% across sex adjusting for z, ‸", GROUPS | COLUMNS | {"log", "square"}),
        ("warn w: dcp <= 5% across sex adjusting for log(‸", COLUMNS),
        ("warn w: dcp <= 5% across sex paired by ‸", GROUPS | COLUMNS),
        ("stages { screen = ‸", GROUPS | COLUMNS | {"not"}),
        ("stages { screen = reason == ‸", {"fraud", "income", "blank", "median", "percentile"}),
        ("wording { rules = { ‸", {"parity"}),
        ("alternatives { favourable_share = ‸", {"current", "any"}),
        ("warn w: dcp <= 5% across sex *\n  a‸", GROUPS),
        ("warn w: dcp <= 5% across any 2 of [sex, ‸]", GROUPS),
        ("warn w: dcp <= 5% across sex ‸", CLAUSES),
        ("warn w: dcp <= 5% across sex against ‸", {"reference"}),
        ("warn w: dcp <= 5% across sex given z, ‸", GROUPS | COLUMNS),
        ("warn w: dcp <= 5% across sex per ‸", GROUPS | COLUMNS | {"day", "week", "month", "quarter", "year"}),
        ("warn w: dcp <= 5% across sex where z == 1 and (‸", GROUPS | COLUMNS | {"not"}),
        ("warn w: dcp <= 5% across sex where age == ‸", {'"<40"', '"40+"', "blank", "median", "percentile"}),
        ("warn w: dcp <= 5% across sex where reason not in [fraud, ‸", {"fraud", "income", "blank"}),
        ("warn w: dcp(‸) <= 5% across sex", {"tolerance", "budget", "method"}),
        ("warn w: selection_gap(label = ‸", {"yes", '"on hold"'}),
        ('favourable = "on‸"', {'"yes"', '"on hold"'}),
        ("utility = { ‸ }", {"yes", '"on hold"'}),
        ("group ‸", COLUMNS),
        ("group g { values = [a, 'b c'], reference = ‸ }", {"a", '"b c"'}),
        ("group g { recode = { x = ‸ } }", GROUPS | COLUMNS | {"not"}),
        ("column c { values = [a], ‸ }", {"blank_means", "column", "sum", "unknown"}),
        ("candidate c {\n  ‸\n}", {"prediction", "scores"}),
        ("candidate c { prediction = yes if z > 1 else ‸ }", {"yes", '"on hold"'}),
        ("evidence { sequential = ‸ }", {"true", "false"}),
        ("repair { calibration = ‸ }", {"auto", "none"}),
        ("repair { sees = [‸] }", COLUMNS - {"years"}),
        ("waiver ‸", {"parity"}),
        ("waiver parity { owner = ‸", {'"Model risk"'}),
        ("# across ‸", set()),
        ("about { note = ‸", set()),
    ],
)
def test_a_place_offers_what_belongs_there(text, words):
    assert offered(HEAD + text) == words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("req‸", {"require", "group", "protect"}),
        ("warn w: ‸", {"tpr_gap", "dcp"}),
        ("warn w: sel‸ection_gap <= 5% across sex", {"selection_gap"}),
        ("repair { backend = ‸ }", {"highs", "glpk"}),
        ('import "‸"', {'"pack:us-four-fifths-1978"'}),
    ],
)
def test_what_plugins_supply_is_offered(text, words):
    assert words <= offered(HEAD + text)


@pytest.mark.parametrize(
    "data",
    [
        'data { path = "d.csv", outcome = ‸',
        'data {\n  outcome = ‸\n  path = "d.csv"\n}',
        "data { outcome = y‸, path = 'd.csv' }",
    ],
)
def test_columns_are_found_while_the_data_block_is_half_written(data):
    assert offered(f"fairspec 1\n{data}") == COLUMNS - {"reason"}


@pytest.mark.parametrize(
    ("data", "words"), [('path = "gone.csv"', set()), ('path = "p.fair"', set()), ("columns = [a, b]", {"a", "b"})]
)
def test_data_with_no_header_to_read_offers_the_policys_own_columns(data, words):
    assert offered(f"fairspec 1\ndata {{ {data} }}\ngroup ‸") == words


TEXT = (
    HEAD + 'group g { recode = { x = not (a in ["b"]) } }\nwarn w: dcp(method = greedy) <= 5% across any 1 of [sex]\n'
)


@settings(max_examples=150)
@given(st.integers(0, len(TEXT)), st.sampled_from(["", *"\"'([{)]}=#\n "]), st.booleans())
def test_whatever_is_offered_anywhere_is_one_word(at, typed, cut):
    for text in offered(f"{TEXT[:at]}{typed}‸{'' if cut else TEXT[at:]}"):
        assert text.isidentifier() or text[0] == text[-1] == '"' or "-" in text


def test_the_columns_of_a_database_file_and_of_joined_files_are_offered():
    write("more.csv", "id,race\n1,white\n")
    with closing(sqlite3.connect("d.sqlite")) as database:
        database.execute("CREATE TABLE loans (id INTEGER, apr REAL)")
    assert offered('fairspec 1\ndata { path = "d.sqlite", table = loans }\ngroup ‸') == {"id", "apr"}
    assert {"sex", "race"} <= offered('fairspec 1\ndata { path = "d.csv", join = { "more.csv" = id } }\ngroup ‸')
    assert offered('fairspec 1\ndata { connection = hub, path = "d.csv" }\ngroup ‸') == set()
