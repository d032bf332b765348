"""The figures of a few people whom one table leaves out do not follow from another table."""

import random

import numpy as np
import pandas as pd
import pytest

import fairspec
from fairspec.audit import suppression

HEAD = """fairspec 1
data { prediction = hired }
group race
group sex
column grade { values = [staff, chief] }
evidence { max_unknown = 50% }
"""
SALARY = 187_654


def staff(*others):
    """Return 360 ordinary people, and then the others, who each earn `SALARY`."""
    draw = random.Random(0)
    usual = {"race": "white", "sex": "f", "site": "north", "grade": "staff", "hired": "yes", "pay": SALARY}
    rows = [
        usual | {"race": race, "sex": sex, "site": site, "pay": round(draw.gauss(mean, 12_000))}
        for race, mean in {"white": 66_000, "black": 54_000, "asian": 60_000}.items()
        for sex in "fm"
        for site in ("north", "south")
        for _ in range(30)
    ]
    return pd.DataFrame([*rows, *(usual | other for other in others)])


def check(frame, *clauses, head=HEAD):
    rules = [f"report r{at}: mean_gap(of = pay) across {clause}" for at, clause in enumerate(clauses)]
    return fairspec.check(fairspec.parse(head + "\n".join(rules)), frame).to_dict()["findings"]


def difference(findings, group=None, part=None):
    """Return the total pay in the second rule's table, minus that in the first's."""
    totals = {"r0": 0, "r1": 0}
    for finding in findings:
        for rate in finding["rates"]:
            if group in (None, rate["group"]) and part in (None, finding["per"]):
                totals[finding["rule"]] += rate["rate"] * rate["among"]
    return totals["r1"] - totals["r0"]


def rounded(findings):
    return [(one["rule"], one["per"], rate["group"]) for one in findings for rate in one["rates"] if rate["rounded_to"]]


UNKNOWN = {"race": None}
CHIEF = {"grade": "chief"}
SOUTH = {"site": "south"}
STAFF = "where grade != chief"


@pytest.mark.parametrize(
    ("others", "clauses", "within"),
    [
        ([UNKNOWN], ["race", "sex"], {}),
        ([UNKNOWN], ["race * sex", "sex"], {}),
        ([UNKNOWN], ["sex where race != blank", "sex"], {}),
        ([CHIEF], [f"sex {STAFF}", "sex"], {}),
        ([CHIEF], [f"sex {STAFF}", "race"], {}),
        ([CHIEF, CHIEF | {"sex": "m"}], [f"sex {STAFF}", "sex"], {"group": "f"}),
        ([CHIEF, CHIEF | {"sex": "m"}], [f"sex {STAFF}", "sex"], {"group": "m"}),
        ([{"race": "native"}], ["race where race != native", "sex"], {}),
        ([{"site": "west"}], ["race per site where site != west", "sex"], {}),
        ([UNKNOWN, *[CHIEF] * 40], [f"race {STAFF}", f"sex {STAFF}"], {}),
        ([UNKNOWN, *[{"pay": None}] * 40], ["race where pay != blank", "sex where pay != blank"], {}),
        ([UNKNOWN, *[UNKNOWN | SOUTH] * 40], ["race per site", "sex per site"], {"part": "north"}),
    ],
)
def test_two_tables_do_not_differ_by_one_salary(others, clauses, within):
    frame = staff(*others)
    exact = check(frame, *clauses, head=HEAD.replace("50%", "50%, hide_below = 0"))
    assert difference(exact, **within) == pytest.approx(SALARY)
    assert abs(difference(check(frame, *clauses), **within) - SALARY) > 1000


def test_the_group_that_matters_least_is_rounded():
    assert rounded(check(staff(UNKNOWN), "race", "sex")) == [("r0", None, "asian")]


@pytest.mark.parametrize(("count", "is_protected"), [(4, True), (5, False)])
def test_people_are_protected_while_they_are_fewer_than_hide_below(count, is_protected):
    assert bool(rounded(check(staff(*[UNKNOWN] * count), "race", "sex"))) == is_protected


def test_the_rows_of_one_person_count_once():
    frame = staff(*[UNKNOWN] * 6, *[UNKNOWN | SOUTH] * 6)
    frame["person"] = frame.index.where(frame.race.notna(), -1)
    assert rounded(check(frame, "race per site", "sex", head=HEAD.replace("hired", "hired, id = person")))


@pytest.mark.parametrize(
    ("others", "clauses"),
    [
        ([UNKNOWN], ["race", "race per site"]),
        ([UNKNOWN | {"sex": None}], ["race", "sex"]),
        ([CHIEF], [f"race {STAFF}", f"sex {STAFF}"]),
        ([CHIEF], [f"race {STAFF}", "sex where grade == staff"]),
        ([{"race": "native"}], ["sex where race != native", "race where race != native"]),
        ([UNKNOWN, *[CHIEF] * 40], [f"race {STAFF}", "sex"]),
        ([UNKNOWN, *[UNKNOWN | SOUTH] * 40], ["race per site", "sex"]),
        ([CHIEF, *[CHIEF | SOUTH] * 40], [f"race per site {STAFF}", f"sex per site {STAFF}", "sex"]),
    ],
)
def test_nothing_is_rounded_where_no_table_has_the_few_apart_from_many_others(others, clauses):
    assert rounded(check(staff(*others), *clauses)) == []


CONDITIONS = {
    "grade != chief": lambda frame: frame.grade != "chief",
    "race != blank": lambda frame: frame.race.notna(),
    "site == north": lambda frame: frame.site == "north",
}


def recoverable(findings, frame, rows):
    """Return those of some rows whose pay is in the span of the exact figures."""
    known = []
    for finding in findings:
        covered = CONDITIONS[finding["where"]](frame) if finding["where"] else pd.Series(True, frame.index)
        for rate in finding["rates"]:
            values = [*zip(finding["across"], rate["group"].split(" × ")), *finding["parts"].items()]
            if not (rate["hidden"] or rate["rounded_to"]):
                known.append(np.logical_and.reduce([covered, *(frame[name] == value for name, value in values)]))
    rank = np.linalg.matrix_rank(known)
    return [row for row in rows if np.linalg.matrix_rank([*known, frame.index == row]) == rank]


def test_linear_algebra_recovers_nobody_who_is_left_out(monkeypatch):
    at_risk = 0
    for draw in map(random.Random, range(25)):
        oddities = draw.choices([UNKNOWN, CHIEF, {"sex": None}, UNKNOWN | CHIEF], k=draw.randint(1, 3))
        frame = staff(*({"sex": draw.choice("fm"), "site": draw.choice(["north", "south"])} | odd for odd in oddities))
        clauses = [
            draw.choice(["race", "sex", "race * sex"])
            + draw.choice(["", " per site"])
            + draw.choice(["", "", *(f" where {condition}" for condition in CONDITIONS)])
            for _ in range(draw.randint(2, 4))
        ]
        rows = frame.index[-len(oddities) :]
        assert recoverable(check(frame, *clauses), frame, rows) == [], (oddities, clauses)
        with monkeypatch.context() as patch:
            patch.setattr(suppression, "omissions", lambda scopes: [])
            at_risk += bool(recoverable(check(frame, *clauses), frame, rows))
    assert at_risk >= 10
