"""SQL and plain Python give expressions the same values, however the queries are packed."""

import datetime
import pickle
import subprocess
import sys
from fractions import Fraction
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairspec.core import expressions as ex
from fairspec.core.quantiles import Quantiles
from fairspec.core.queries import Query
from fairspec.core.rows import RowSource
from fairspec.core.tallies import Coded, Tally
from fairspec.core.text import UNSEEN
from fairspec.sources import group_by, open_source

TEXTS = st.sampled_from(
    [None, "", " ", "nan", "NA", "inf", "7", " 7", "007", "7.0", "-3", "1,5", "1.250", "1,250", "1.200,5", "45%", "1e3"]
) | st.sampled_from(["1 000", "1'000", "−2", ".5", "+4", "é", "9" * 25, "1e999", "2027-01-31", "2027/1/2 09:30"])
MOMENT = datetime.datetime(2027, 1, 31, 23, 30, tzinfo=ZoneInfo("America/Chicago"))
COLUMNS = [
    st.lists(TEXTS, min_size=1),
    st.lists(st.sampled_from(["2027-01-31T23:30:00-05:00", "2027-02-01 01:00:00Z", "2027-02-01T01:00"]), min_size=1),
    st.lists(st.integers(-(2**53), 2**53), min_size=1),
    st.lists(st.sampled_from([0.5, 7.0, -1.25, float("nan"), float("inf")]), min_size=1),
    st.lists(st.booleans(), min_size=1),
    st.lists(st.sampled_from([MOMENT, MOMENT - datetime.timedelta(hours=7)]), min_size=1),
]


def both(**columns):
    return open_source(pa.table(columns)), RowSource("rows", list(columns), list(zip(*columns.values())))


@settings(max_examples=60)
@given(st.one_of(COLUMNS))
def test_every_expression_has_one_meaning(values):
    engine, python = both(x=[*values, None] if any(value is not None for value in values) else ["a", *values])
    column = ex.Column(0, "x", engine.kind(0))
    assert python.kind(0) == column.kind
    number = ex.Number(column)
    fields = [ex.Blank(column), ex.bin_of(number, [0, 7]), ex.argmax([number, number * 2])]
    fields += [ex.Number(column, mark) for mark in (".", ",", None)]
    fields += [(number > 1) | ex.Blank(column), ~((number > 1) & ex.Blank(column)), number.otherwise(0.5)]
    fields += [ex.log(number) > 1, ex.logistic(number) > 0.7, ex.exp(-number) < 2]
    if column.kind != "instant":
        fields.append(ex.Person(column))
    assert engine.head(fields, 99) == python.head(fields, 99)
    if column.kind in ("text", "instant"):
        days = [ex.Day(column), ex.Day(column, "America/New_York")]
        assert [[day and str(day) for day in row] for row in engine.head(days, 99)] == list(
            map(list, python.head(days, 99))
        )


def test_a_nan_with_a_sign_is_spelled_as_a_blank():
    engine, python = both(x=[float("nan"), -float("nan")])
    text = ex.Text(ex.Column(0, "x", "float64"))
    assert engine.head([text], 2) == python.head([text], 2) == [("nan",)] * 2


@pytest.mark.parametrize("bare", ["ann", "7", "1,5", "2027-01-31", "2027-01-31T23:30:00-05:00"])
def test_the_spaces_round_a_value_have_one_meaning(bare):
    engine, python = both(x=[text for space in UNSEEN for text in (bare + space, space + bare)])
    column = ex.Column(0, "x", "text")
    fields = [ex.Person(column), ex.Number(column, None), ex.Day(column)]
    assert engine.head(fields, 99) == python.head(fields, 99)


@pytest.mark.parametrize(("few_cells", "probed"), [(1, 400), (30, 400), (10**6, 400), (1, 600)])
def test_packing_queries_changes_no_tally(few_cells, probed, monkeypatch):
    monkeypatch.setattr("fairspec.sources.engine._FEW_ROWS", probed)
    monkeypatch.setattr(group_by, "_FEW_CELLS", few_cells)
    random = np.random.default_rng(0)
    engine, python = both(**{name: random.choice(["a", "b", "3", None], 500).tolist() for name in "wxyz"})
    w, x, y, z = (ex.Text(ex.Column(at, "", "text")) for at in range(4))
    sums = [ex.Number(w.column)]
    queries = [Query.of(by, sums) for by in ([w, x], [y], [z, x], [], [x], [y, z, w])]
    for ours, plain in zip(engine.run(queries), python.run(queries)):
        assert ours.combinations() == plain.combinations()
        assert engine.distinct([list(ours.axes)]) == [len(plain)]
        assert {term: list(s) for term, s in ours.sums.items()} == {term: list(s) for term, s in plain.sums.items()}


@pytest.mark.parametrize("rows", [None, 5])
def test_many_sets_of_keys_have_their_combinations_counted_at_once(rows):
    random = np.random.default_rng(0)
    engine, python = both(**{f"c{at}": random.choice(["a", "b", "3", None], 30).tolist() for at in range(70)})
    keys = [ex.Text(ex.Column(at, "", "text")) for at in range(70)]
    sets = [[], keys[:2], keys[:2], keys, *([key] for key in keys)]
    assert engine.distinct(sets, rows) == python.distinct(sets, rows)


def test_a_categorical_column_gives_the_tally_of_its_text():
    first = pa.DictionaryArray.from_arrays([2, 0, None, 3, 2], ["b", "unused", "a", "a"])
    coded = pa.chunked_array([first, pa.DictionaryArray.from_arrays([0, 1], ["c", "b"])])
    text, person = ex.Text(ex.Column(0, "g", "text")), ex.Person(ex.Column(1, "id", "integer"))
    query = Query.of([text, ex.Blank(text.column)], cluster=person)
    (tally,) = open_source(pa.table({"g": coded, "id": [1, 2, 3, 4, 1, 6, 7]})).run([query])
    assert tally.combinations() == [("a", False), ("b", False), ("c", False), (None, True)]
    assert tally.sums[ex.ONE].tolist() == [3, 2, 1, 1]
    assert tally.persons.heads(np.arange(4), 4).tolist() == [2, 2, 1, 1]


def test_an_expression_is_found_again_in_another_process():
    tree = ex.bin_of(ex.Number(ex.Column(0, "age", "text")), [25, 40])
    code = "import pickle, sys; old, made = pickle.load(sys.stdin.buffer); assert made in {old}"
    unhashed = ex.bin_of(ex.Number(ex.Column(0, "age", "text")), [25, 40])
    subprocess.run([sys.executable, "-c", code], input=pickle.dumps([*{tree}, unhashed]), check=True)


@pytest.mark.parametrize("stored", ["numbers", "text", "relation"])
@pytest.mark.parametrize(
    ("ids", "people"),
    [
        (np.arange(100_000), None),
        (np.arange(100_000)[::-1], None),
        (np.r_[np.arange(50_000), np.arange(50_000)], 50_000),  # no repeat in the first rows
        (np.r_[np.arange(99_990), [10**6] * 10], 99_991),  # a small group, at the end, is one person
        (np.r_[0, np.arange(99_999)], 99_999),
    ],
)
def test_people_with_several_rows_are_noticed(ids, people, stored):
    table = pa.table({"id": ids.astype(str) if stored == "text" else ids, "g": np.arange(len(ids)) >= 99_990})
    source = open_source(duckdb.connect().from_arrow(table) if "relation" in stored else table)
    query = Query.of([ex.Text(ex.Column(1, "g", "other"))], cluster=ex.Person(ex.Column(0, "id", source.kind(0))))
    (tally,) = source.run([query])
    assert (tally.persons and tally.persons.heads(np.zeros(2, int), 1)[0]) == people
    assert people is None or tally.persons.products({ex.ONE: 1}, np.arange(2), 2).sum() > 100_000


def test_tallies_add():
    january = Tally({"g": Coded.of(["a", "b"])}, {"n": np.array([1.0, 2.0])})
    february = Tally({"g": Coded.of(["c", "b"])}, {"n": np.array([4.0, 8.0])})
    both_months = january + february
    assert dict(zip(both_months.combinations(), both_months.sums["n"])) == {("a",): 1, ("b",): 10, ("c",): 4}


@settings(max_examples=30)
@given(st.one_of(COLUMNS))
def test_a_lookup_finds_each_row_by_its_cell(values):
    odd = ["o'; --", "\\", "\0", "{x}", None]
    for source in both(x=(values * 5)[:5], odd=odd, nothing=[None] * 5, place=list(range(5))):
        x, text, nothing, place = (ex.Column(at, "", source.kind(at)) for at in range(4))
        keys = [ex.Text(x), ex.Blank(x), ex.Number(x), ex.Day(x), ex.Text(text), ex.Text(nothing)]
        (tally,) = source.run([Query.of(keys, [ex.Number(place)])])
        place_c = tally.sums[ex.Number(place)]
        found = tally.lookup(np.where(place_c == 2, np.nan, place_c / 2))
        assert dict(source.head([ex.Number(place), found], 5)) == {0: 0, 1: 0.5, 2: None, 3: 1.5, 4: 2}


NUMBERS = st.sampled_from([-1e200, -3.0, -2.99, 0.0, 1e-300, 1.0, 1.001, 1.002, 7.0, None]) | st.floats(-9, 9)


@settings(max_examples=60)
@given(st.lists(st.tuples(NUMBERS, st.integers(0, 3), st.sampled_from(["a", "b", None])), min_size=1))
def test_quantiles_are_those_of_the_rows_repeated_by_their_weights(rows):
    x, w, g = zip(*rows)
    source = open_source(pa.table({"x": pa.array(x, pa.float64()), "w": w, "g": pa.array(g, pa.string())}))
    number, weight = ex.Number(ex.Column(0, "x", "float64")), ex.Number(ex.Column(1, "w", "integer"))
    shares = [0, Fraction(1, 4), 0.5, 0.875, 1]
    (found,) = source.quantiles([Quantiles(number, shares, weight * 0.1, (ex.Text(ex.Column(2, "g", "text")),))])
    parts = {(part,): [x for x, w, g in rows if g == part and x is not None for _ in range(w)] for part in set(g)}
    assert set(found) == {part for part, values in parts.items() if values}
    for part, quantiles in found.items():
        values = np.array(parts[part])
        expected = np.quantile(values, np.array(shares, float), method="averaged_inverted_cdf")
        assert [one.value for one in quantiles] == pytest.approx(expected)
        for one in quantiles:
            weights = [(values < one.low).sum() / 10, (values == one.low).sum() / 10, len(values) / 10]
            assert [one.below, one.at, one.total] == pytest.approx(weights)


@pytest.mark.parametrize("most_rows", [2, 6, 60])
def test_sums_over_people_agree_with_a_table_of_each_person(most_rows):
    random = np.random.default_rng(most_rows)
    person_i = np.repeat(np.arange(300), random.integers(1, most_rows + 1, 300))
    cell_i = np.minimum(random.geometric(0.3, len(person_i)), 12) - 1
    w_i, x_i = random.random((2, len(person_i)))
    ids = pa.array(person_i, mask=person_i < 20)
    person_i[person_i < 20] = 300 + np.arange((person_i < 20).sum())  # a row with no id is a person
    source = open_source(pa.table({"id": ids, "cell": cell_i, "w": w_i, "x": x_i}))
    person, cell, w, x = (ex.Column(at, "", source.kind(at)) for at in range(4))
    w, x = ex.Number(w), ex.Number(x)
    (tally,) = source.run([Query.of([ex.Text(cell)], [w, x], ex.Person(person))])
    cell_i = np.unique(cell_i, return_inverse=True)[1]
    kept_c = np.arange(len(tally)) != 1
    a_c, b_c = random.normal(size=(2, len(tally)))
    part_c = np.arange(len(tally)) % 4 - 1
    amounts, rows = np.zeros((2, person_i.max() + 1, 4))
    np.add.at(amounts, (person_i, part_c[cell_i]), (a_c[cell_i] * w_i + b_c[cell_i] * x_i + 2) * kept_c[cell_i])
    np.add.at(rows, (person_i, part_c[cell_i]), kept_c[cell_i])
    amounts, rows = amounts[:, :3], rows[:, :3]

    persons = tally.take(kept_c).persons.renamed({"w": w, "x": x, "one": ex.ONE})
    factors, part_c = {"w": a_c[kept_c], "x": b_c[kept_c], "one": 2.0}, part_c[kept_c]
    assert persons.heads(part_c, 3).tolist() == (rows > 0).sum(axis=0).tolist()
    assert persons.products(factors, part_c, 3) == pytest.approx(amounts.T @ amounts)
    assert persons.products(factors, part_c, 3, {"one": 1.0}) == pytest.approx(amounts.T @ rows)
    times = 1 + ((rows > 0).sum(axis=1, keepdims=True) > 1)
    assert persons.squares(factors, part_c, 3, shared=2) == pytest.approx((amounts**2 * times).sum(axis=0))
    profiles, people = persons.rows(part_c, 3)
    assert people @ profiles**3 == pytest.approx((rows**3).sum(axis=0))


def test_a_million_pairs_come_back_as_a_few_profiles():
    random = np.random.default_rng(0)
    pairs = 1_000_000
    decided = random.random((pairs, 2)) < 0.3
    table = pa.table({"pair": np.arange(2 * pairs) // 2, "g": np.arange(2 * pairs) % 2, "d": decided.ravel() * 1})
    pair, group, decision = (ex.Column(at, "", "integer") for at in range(3))
    (tally,) = open_source(table).run([Query.of([ex.Text(group), ex.Text(decision)], cluster=ex.Person(pair))])
    rows, people = tally.persons.rows(np.arange(4), 4)
    assert len(tally.persons.cell_n) == 8
    assert people @ (rows[:, 0] != rows[:, 2]) == (decided[:, 0] != decided[:, 1]).sum()


def test_a_narrowed_source_is_only_the_rows_of_its_cells():
    columns = {"a": ["x", "x", "y", None, None, "y"], "b": [1, 2, 1, 2, 1, 2], "id": [1, 1, 2, 3, 4, 5]}
    source = open_source(pa.table(columns))
    a, b, person = (ex.Column(at, "", source.kind(at)) for at in range(3))
    (cells,) = source.run([Query.of([ex.Text(a), ex.Text(b)], cluster=ex.Person(person))])
    for kept in ([("x", 1), (None, 2)], [("y", 1), ("y", 2), (None, 1), (None, 2)], [(None, 1)]):
        some = source.narrowed(cells.take(np.array([cell in kept for cell in cells.combinations()])))
        assert set(zip(*some.held([0, 1]).to_pydict().values())) == set(kept)
        assert not some.repeats(ex.Person(person))
    assert some.examples(cells, None, 9) == [(5, None)]
