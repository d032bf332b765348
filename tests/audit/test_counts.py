"""The guard against an undeclared count, on tables that are wide, long or sparse."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

import fairspec
from fairspec.guards.counts import _surprise
from fairspec.sources.duck import DuckSource

RULE = "require r: selection_gap <= 10% across g"


def check(table, data="", rules=RULE):
    return fairspec.check(fairspec.parse(f"fairspec 1\ndata {{ prediction = z{data} }}\ngroup g\n{rules}"), table)


def counts(places, other_places=None):
    """Group a is mostly approved, and b mostly refused. Only `other_places` have anyone of group b."""
    table = pd.MultiIndex.from_product([range(places), list("ab"), ["yes", "no"]], names=["place", "g", "z"])
    table = table.to_frame(index=False)
    table = table[(table.g == "a") | (table.place < (other_places or places))]
    usual = (table.g == "a") == (table.z == "yes")
    return table.assign(qty=np.random.default_rng(0).integers(1, 9, len(table)) + 30 * usual)


def wide():
    table = counts(30)
    return table.assign(**{f"share{at}": table.qty / (100 + at) for at in range(25)})


def described():
    table = counts(30)
    return table.assign(**{f"name{at}": table.place.map(f"{at}-{{}}".format) for at in range(20)})


def spelled_twice():
    table = counts(30)
    return table.assign(approved=table.z == "yes")


def sparse():
    """In each group, 6 places have both decisions and 14 have one."""
    table = counts(20)
    return table[(table.place < 6) | (table.place % 2 == (table.z == "yes"))]


def skewed():
    """Most rows have the usual value of two more categories."""
    table = counts(100)
    return table.assign(
        branch=np.where(table.place < 85, "main", table.place.astype(str) + "th"),
        product=np.where(table.place >= 15, "usual", table.place.astype(str) + "y"),
        place=table.place.clip(15, 85),
    )


TABLES = {
    "wide": wide,
    "with many names for a category": described,
    "with the decision spelled twice": spelled_twice,
    "uneven": lambda: counts(6_000, 1_000),
    "long and uneven": lambda: counts(90_000, 15_000),
    "long, with more places than an uneven table may have": lambda: counts(100_001),
    "sparse": sparse,
    "skewed": skewed,
}


@pytest.mark.parametrize("make", TABLES.values(), ids=TABLES)
def test_a_table_of_counts_that_would_falsely_pass_is_stopped_in_any_order(make):
    table = make()
    assert check(table, ", accept = [undeclared-count]").findings[0].verdict == "pass"
    assert check(table, ", count = qty").findings[0].verdict == "fail"
    for rows in table, table.sample(frac=1, random_state=0):
        with pytest.raises(fairspec.InputError, match="add `count = qty`"):
            check(rows)


def test_one_repeated_row_at_the_end_makes_a_table_one_of_people():
    table = counts(6_000, 1_000)
    assert check(pd.concat([table, table.tail(1)])).findings[0].rows.people == len(table) + 1


@pytest.mark.parametrize("unreadable", [1j, np.longdouble(1)])
def test_an_unread_column_that_cannot_be_read_is_passed_over(unreadable):
    table = wide().assign(odd=unreadable)
    with pytest.raises(fairspec.InputError, match="add `count = qty`"):
        check(table)
    assert check(pd.concat([table, table])).findings[0].verdict == "pass"


@pytest.mark.parametrize("rows", [20, 60, 300, 5_000])
def test_a_wide_table_of_people_is_not_stopped(rows):
    random = np.random.default_rng(rows)
    table = pd.DataFrame({f"x{values}": random.integers(values, size=rows) for values in range(2, 26)})
    table = table.assign(g=random.choice(["a", "b"], rows), z=random.choice(["yes", "no"], rows))
    assert check(table).findings[0].rows.people == rows


def test_people_who_repeat_one_another_cost_two_queries_however_many_rules_there_are(monkeypatch):
    random = np.random.default_rng(0)
    table = pd.DataFrame({name: random.choice(["yes", "no"], 500) for name in "gyz"})
    table = table.assign(age=random.integers(18, 80, 500), income=random.random(500))
    rules = f"{RULE}\nrequire s: tpr_gap <= 10% across g\nrequire t: selection_gap <= 10% across g per y"
    asked, fetch = [], DuckSource.fetch
    monkeypatch.setattr(DuckSource, "fetch", lambda *arguments: asked.append(arguments) or fetch(*arguments))
    check(table, ", outcome = y, accept = [undeclared-count]", rules)
    unguarded = len(asked)
    asked.clear()
    check(table, ", outcome = y", rules)
    assert len(asked) == unguarded + 2


@pytest.mark.parametrize(("kinds", "choices"), [("aabbc", 2), ("aaabb", 3), ("abc", 2), ("aaabbb", 4)])
def test_the_chance_of_no_repeat_is_that_of_trying_every_way_to_choose(kinds, choices):
    ways = list(itertools.product(range(choices), repeat=len(kinds)))
    unrepeated = sum(len(set(zip(kinds, way))) == len(kinds) for way in ways)
    assert math.exp(-_surprise(len(kinds), len(set(kinds)), choices)) == pytest.approx(unrepeated / len(ways))


def test_a_long_tables_fractions_are_no_category_wherever_they_stand(monkeypatch):
    monkeypatch.setattr("fairspec.guards.counts._LONG_ROWS", 700)
    table = counts(300, 200)
    with pytest.raises(fairspec.InputError, match="add `count = qty`"):
        check(table)
    table = table.assign(place=table.place + 0.5 * (table.place == 299))
    assert check(table).rows.people == check(table[::-1]).rows.people == len(table)
