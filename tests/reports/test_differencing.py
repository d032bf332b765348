"""The figures of a few people by whom some tables differ do not follow from those tables."""

import random

import numpy as np
import pandas as pd
import pytest

import fairspec
from fairspec.audit import suppression
from fairspec.audit.differencing import drift
from fairspec.sources.engine import SqlSource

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
MALE = {"sex": "m"}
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
        ([CHIEF, *[CHIEF | MALE] * 30], [f"sex {STAFF}", "sex"], {"group": "f"}),
        ([CHIEF, *[{"pay": None}] * 40], [f"sex {STAFF} and pay != blank", "race where pay != blank"], {}),
        ([{}, *[{"pay": 400_000}] * 40], ["sex where pay < 150000", "race where pay < 200000"], {}),
    ],
)
def test_two_tables_do_not_differ_by_one_salary(others, clauses, within):
    frame = staff(*others)
    exact = check(frame, *clauses, head=HEAD.replace("50%", "50%, hide_below = 0"))
    assert difference(exact, **within) == pytest.approx(SALARY)
    assert abs(difference(check(frame, *clauses), **within) - SALARY) > 1000


def test_two_groupings_do_not_differ_by_one_salary():
    frame = staff({}).assign(gender=lambda rows: rows.sex.where(rows.pay != SALARY, "m"))
    head = HEAD + "group gender\n"
    exact = check(frame, "gender", "sex", head=head.replace("50%", "50%, hide_below = 0"))
    assert difference(exact, "f") == pytest.approx(SALARY)
    shown = check(frame, "gender", "sex", head=head)
    assert abs(difference(shown, "f") - SALARY) > 1000
    assert abs(difference(shown, "m") + SALARY) > 1000


@pytest.mark.parametrize("second", [{"race": "black"}, MALE], ids=["in one cell", "in two cells"])
def test_four_tables_do_not_leave_two_salaries_of_a_fifth(second):
    frame = staff(CHIEF, CHIEF | second).assign(team=lambda rows: [f"t{at % 4}" for at in rows.index])
    teams = [f"race {STAFF} and team == t{team}" for team in range(4)]

    def left_over(findings):
        everyone, *others = (sum(rate["rate"] * rate["among"] for rate in one["rates"]) for one in findings)
        return everyone - sum(others)

    exact = check(frame, "sex", *teams, head=HEAD.replace("50%", "50%, hide_below = 0"))
    assert left_over(exact) == pytest.approx(2 * SALARY)
    assert abs(left_over(check(frame, "sex", *teams)) - 2 * SALARY) > 1000


def test_two_standard_deviations_do_not_differ_by_one_salary():
    def salary_from_deviations(head):
        rules = f"report without: smd(of = pay) across sex {STAFF}\nreport everyone: smd(of = pay) across sex"
        report = fairspec.check(fairspec.parse(head + rules), frame)
        without, everyone = (finding.details["deviation"] for finding in report.findings)
        return frame.pay[:360].mean() + np.sqrt(abs(everyone**2 * 360 - without**2 * 359) * 361 / 360)

    frame = staff(CHIEF | {"pay": 80_123})
    assert salary_from_deviations(HEAD.replace("50%", "50%, hide_below = 0")) == pytest.approx(80_123)
    assert abs(salary_from_deviations(HEAD) - 80_123) > 1000


def test_the_group_that_matters_least_is_rounded():
    assert rounded(check(staff(UNKNOWN), "race", "sex")) == [("r0", None, "asian")]


def test_a_hidden_cell_that_its_cube_protects_has_no_margin_rounded():
    frame = staff({}).query("pay == @SALARY or race != 'white' or sex != 'f'")
    found = rounded(check(frame, "race * sex", *["race", "sex"] * 3))
    assert [rule for rule, _, _ in found] == ["r0"] * 3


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


@pytest.mark.parametrize(
    "rules",
    [
        "report a: median_gap(of = pay) across sex where bonus > 0\nreport b: median_gap(of = pay) across sex",
        "report a: mean_gap(of = bonus) across sex where bonus > 0\nreport b: mean_gap(of = bonus) across sex",
        "stages { paid = bonus > 0, high = pay > 60000 }\nreport a: impact_ratio across sex, race per stage",
    ],
)
def test_nothing_is_rounded_where_a_difference_would_tell_nothing_new(rules):
    frame = staff({}).assign(bonus=lambda rows: np.where(rows.pay == SALARY, 0, 500 + rows.index))
    assert rounded(fairspec.check(fairspec.parse(HEAD + rules), frame).to_dict()["findings"]) == []


def test_an_amount_of_nothing_stays_hidden_where_the_condition_does_not_tell_it():
    assert rounded(check(staff(CHIEF | {"pay": 0}), f"sex {STAFF}", "sex"))


@pytest.fixture
def passes(monkeypatch):
    made, run = [], SqlSource.run
    monkeypatch.setattr(SqlSource, "run", lambda source, queries: made.append(queries) or run(source, queries))
    return made


def test_the_rows_are_read_again_only_if_the_first_pass_did_not_cross_the_tables(passes, monkeypatch):
    frame, clauses = staff(CHIEF, *[CHIEF | MALE] * 30), [f"sex {STAFF}", "race * sex"]
    crossed = rounded(check(frame, *clauses))
    once = len(passes)
    monkeypatch.setattr("fairspec.sources.engine._FEW_ROWS", 0)
    monkeypatch.setattr("fairspec.sources.group_by._FEW_CELLS", 0)
    assert rounded(check(frame, *clauses)) == crossed != []
    assert len(passes) == 2 * once + 1


def test_a_table_that_is_too_large_to_cross_stops_nothing_and_the_rest_are_protected(monkeypatch):
    frame = staff(UNKNOWN).assign(team=lambda rows: rows.index % 12)
    monkeypatch.setattr("fairspec.core.limits.COMBINATIONS", 80)
    assert rounded(check(frame, "race", "sex", "sex per team")) == [("r0", None, "asian")]


CONDITIONS = {
    "grade != chief": lambda frame: frame.grade != "chief",
    "race != blank": lambda frame: frame.race.notna(),
    "site == north": lambda frame: frame.site == "north",
    "pay < 80000": lambda frame: frame.pay < 80_000,
    "pay < 82000": lambda frame: frame.pay < 82_000,
}


def recoverable(findings, frame):
    """Return the rows whose pay is in the span of the exact figures."""
    known = []
    for finding in findings:
        covered = CONDITIONS[finding["where"]](frame) if finding["where"] else pd.Series(True, frame.index)
        for rate in finding["rates"]:
            values = [*zip(finding["across"], rate["group"].split(" × ")), *finding["parts"].items()]
            if not (rate["hidden"] or rate["rounded_to"]):
                known.append(np.logical_and.reduce([covered, *(frame[name] == value for name, value in values)]))
    figures = np.array(known, float)
    return np.flatnonzero(np.isclose((np.linalg.pinv(figures).T * figures).sum(axis=0), 1)).tolist()


def test_linear_algebra_recovers_nobody(monkeypatch):
    at_risk = 0
    for draw in map(random.Random, range(40)):
        oddities = draw.choices([UNKNOWN, CHIEF, {"sex": None}, UNKNOWN | CHIEF], k=draw.randint(1, 12))
        frame = staff(*({"sex": draw.choice("fm"), "site": draw.choice(["north", "south"])} | odd for odd in oddities))
        clauses = [
            draw.choice(["race", "sex", "race * sex"])
            + draw.choice(["", " per site"])
            + draw.choice(["", "", *(f" where {condition}" for condition in CONDITIONS)])
            for _ in range(draw.randint(2, 5))
        ]
        assert recoverable(check(frame, *clauses), frame) == [], (oddities, clauses)
        with monkeypatch.context() as patch:
            patch.setattr(suppression, "round_against_differences", lambda families, scopes: None)
            at_risk += bool(recoverable(check(frame, *clauses), frame))
    assert at_risk >= 15


@pytest.mark.parametrize("seed", range(10))
def test_a_drift_is_the_projection_onto_the_changes_that_no_cell_sees(seed):
    random_ = np.random.default_rng(seed)
    cell_lu = np.array(
        [np.where(row < 0, -1, row + 12 * at) for at, row in enumerate(random_.integers(-1, 12, (4, 50)))]
    )
    cell_lu[3] = np.where(cell_lu[0] < 0, -1, 36 + cell_lu[0] // 3)  # margins of the first table, which add nothing
    figures = np.array([(cell_lu == cell).any(axis=0) for cell in range(48)], float)
    start_u = random_.normal(size=50)
    assert drift(cell_lu, start_u) == pytest.approx(start_u - np.linalg.pinv(figures) @ figures @ start_u, abs=1e-8)
