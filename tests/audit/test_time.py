"""Periods, zones and stale data."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

import fairspec

RANDOM = np.random.default_rng(0)
MOMENTS = pd.Timestamp("2025-12-20", tz="UTC") + pd.to_timedelta(RANDOM.integers(0, 200 * 24, 20_000), "h")
FRAME = pd.DataFrame({"at": MOMENTS, "g": RANDOM.choice(["a", "b"], 20_000), "z": RANDOM.integers(2, size=20_000)})


def findings(clause, frame=FRAME, today=date(2026, 7, 8), data="", evidence=""):
    text = f"fairspec 1\ndata {{ prediction = z, time = at, {data} }}\ngroup g\nevidence {{ {evidence} }}\n"
    policy = fairspec.parse(f"{text}require r: selection_gap <= 30% across g {clause}")
    return fairspec.check(policy, frame, today=today).findings


@pytest.mark.parametrize("spelled", [lambda at: at, lambda at: at.map(pd.Timestamp.isoformat)], ids=["typed", "text"])
@pytest.mark.parametrize("zone", ["UTC", "America/New_York"])
@pytest.mark.parametrize(
    ("period", "name"),
    [("day", "%Y-%m-%d"), ("week", "%G-W%V"), ("month", "%Y-%m"), ("quarter", None), ("year", "%Y")],
)
def test_periods_agree_with_pandas(period, name, zone, spelled):
    frame = FRAME[:3000]
    local = frame["at"].dt.tz_convert(zone).dt
    names = local.strftime(name) if name else local.year.astype(str) + "-Q" + local.quarter.astype(str)
    found = findings(f"per {period}", frame.assign(at=spelled(frame["at"])), data=f'zone = "{zone}"')
    assert {one.per: one.rows.used for one in found if one.rows.used} == names.value_counts().to_dict()


def test_last_keeps_the_periods_that_are_over_and_an_empty_one_is_undecided():
    assert [one.per for one in findings("per month last 2")] == ["2026-05", "2026-06"]
    assert [one.per for one in findings("per month last 1", today=date(2026, 5, 31))] == ["2026-05"]
    late = findings("per month last 3", today=date(2026, 9, 15))
    assert [(one.per, one.verdict) for one in late] == [
        ("2026-06", "pass"),
        ("2026-07", "pass"),
        ("2026-08", "undecided"),
    ]
    holed = findings("per month", FRAME[FRAME["at"].dt.month != 3])
    assert [one.per for one in holed if one.verdict != "pass"] == ["2026-03"]


def test_an_unfinished_period_says_so():
    assert [one.per for one in findings("per month") if "not over yet" in " ".join(one.explanation)] == ["2026-07"]


def test_stale_data_is_undecided_and_a_date_in_the_future_does_not_freshen_it():
    newest = MOMENTS.max().date()
    future = pd.concat([FRAME, FRAME[:1].assign(at=pd.Timestamp("2099-01-01", tz="UTC"))])
    for days, verdict in ((30, "pass"), (31, "undecided")):
        today = date.fromordinal(newest.toordinal() + days)
        assert findings("", future, today, evidence="max_age = 30")[0].verdict == verdict


def test_a_sequential_rule_is_judged_on_a_wider_interval():
    (fixed,), (growing,) = findings("", evidence="confidence = 95%"), findings("", evidence="sequential = true")
    assert growing.confidence == 0.95
    assert growing.interval[1] > fixed.interval[1]


def test_a_group_that_dwindles_is_not_excluded_from_its_period():
    late = (FRAME["at"] >= "2026-06-01") & (FRAME.g == "b")
    frame = pd.concat([FRAME[~late], FRAME[late & (FRAME["at"] < "2026-07-01")][:14].assign(z=0)])
    (found,) = findings("per month last 1", frame, evidence="exclude_below = 2%")
    assert (found.verdict, found.excluded) == ("fail", ())


def test_a_group_whose_rows_have_stopped_is_undecided_unless_accepted():
    frame = FRAME[(FRAME["at"] < "2026-03-01") | (FRAME.g == "a")]
    (found,) = findings("", frame, evidence="max_age = 14")
    assert found.verdict == "undecided"
    assert "`b` has no row after 2026-02-28" in found.concerns[-1].message
    assert findings("", frame, data="accept = [filtered-group]", evidence="max_age = 14")[0].verdict == "pass"


def test_a_rare_group_may_have_a_quiet_spell():
    frame = FRAME.assign(g=FRAME.g.mask((FRAME["at"] < "2026-06-01") & (FRAME.index % 400 == 0), "rare"))
    assert findings("", frame, evidence="max_age = 14")[0].verdict == "pass"


@pytest.mark.parametrize("today", [date(1, 1, 2), date.max])
def test_the_calendars_ends_have_no_period_that_passes(today):
    assert {found.verdict for found in findings("per week last 2", today=today)} == {"undecided"}


def test_rows_after_today_are_counted():
    later = (FRAME["at"] >= "2026-03-02").sum()
    (found,) = findings("", today=date(2026, 3, 1), evidence="max_age = 14")
    assert f"Rows that are dated after 2026-03-01, and are judged too: {later:,}." in found.explanation
