"""A rounded figure leaves a hidden one open, and the page claims no more than it then knows."""

import re

import numpy as np
import pandas as pd
import pytest

import fairspec
from fairspec.reports.digits import OF_ROUNDING

HEAD = """fairspec 1
data { prediction = hired }
group sex { reference = male }
evidence { census = true, min_size = 1 }
"""
RULES = """report staff: mean_ratio(of = pay) across sex against reference where grade != chief
report everyone: mean_ratio(of = pay) across sex against reference
"""
CHIEF_PAY = 292_000


def payroll(seed, each):
    """Return so many women and men of the staff, and one chief."""
    pay = np.random.default_rng(seed).lognormal(11.5, 0.3, 2 * each).round()
    staff = pd.DataFrame({"sex": ["female", "male"] * each, "grade": "staff", "pay": pay})
    chief = pd.DataFrame([{"sex": "female", "grade": "chief", "pay": CHIEF_PAY}])
    return pd.concat([staff, chief], ignore_index=True).assign(hired="yes")


def check(frame, rules=RULES):
    return fairspec.check(fairspec.parse(HEAD + rules), frame)


def page(report, tmp_path):
    report.save(tmp_path / "report.txt")
    return " ".join((tmp_path / "report.txt").read_text().split())


@pytest.mark.parametrize(("each", "share"), [(40, 0.1), (200, 0.5), (3000, 1)])
def test_a_subtraction_misses_by_the_margin_that_the_docs_state(each, share):
    misses = []
    for seed in range(15):
        frame = payroll(seed, each)
        staff, everyone = (finding.rates[0] for finding in check(frame).findings)
        misses.append(abs(everyone.rate * (each + 1) - staff.rate * each - CHIEF_PAY) / staff.rate)
        assert (staff.rounded_to or everyone.rounded_to) * (each + 1) / 2 >= share * frame.pay.min()
    assert max(misses) > 0.8 * share
    assert np.median(misses) > 0.3 * share


def test_a_vague_ratio_is_a_range_that_holds_the_true_one(tmp_path):
    ranges = 0
    for seed in range(20):
        frame = payroll(seed, 6)
        report = check(frame)
        at = next(at for at, finding in enumerate(report.findings) if finding.rates[0].rounded_to)
        means = (frame if at else frame[:-1]).groupby("sex").pay.mean()
        true = 100 * means["female"] / means["male"]
        if found := re.search(r"exact value may be anywhere from ([\d.]+)% to ([\d.]+)%", page(report, tmp_path)):
            assert float(found[1]) - 0.05 <= true <= float(found[2]) + 0.05
            ranges += 1
        else:
            assert abs(100 * report.findings[at].value - true) <= abs(100 * report.findings[at].value - 100) / 10
    assert ranges >= 5


def test_a_ratio_that_rounding_hardly_moves_keeps_its_decimal(tmp_path):
    frame = payroll(0, 3000).assign(pay=lambda rows: rows.pay * np.where(rows.sex == "male", 1.2, 1))
    assert re.search(r"about 8\d\.\d% of", page(check(frame), tmp_path))


def test_five_people_are_not_about_none():
    rates = [rate for finding in check(payroll(0, 5)).findings for rate in finding.rates if rate.rounded_to]
    assert [rate.among for rate in rates] == [10]


def test_the_page_explains_about_only_where_it_has_it(tmp_path):
    entry = "The figure is rounded on purpose"
    assert entry in page(check(payroll(0, 30)), tmp_path)
    assert entry not in page(check(payroll(0, 30), RULES.splitlines()[0]), tmp_path)


def test_the_overview_and_a_table_of_parts_each_explain_about(tmp_path):
    assert OF_ROUNDING in page(check(payroll(0, 30)), tmp_path).partition("[staff]")[0]
    by_site = check(payroll(0, 30).assign(site="north"), RULES.replace("reference", "reference per site"))
    assert OF_ROUNDING in page(by_site, tmp_path).partition("[staff]")[2]


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("grade not in [chief]", "by sex, where `grade` is none of `chief`"),
        ("grade not in [chief]", "left out because `grade` is one of `chief`"),
        ("grade != blank", "by sex, where `grade` is not blank"),
        ("pay != blank", "by sex [r]"),
    ],
)
def test_a_title_says_whom_a_condition_leaves_out(condition, words, tmp_path):
    report = check(payroll(0, 30), f"report r: mean_gap(of = pay) across sex where {condition}")
    assert words in page(report, tmp_path)


def test_a_search_whose_worst_subgroup_is_hidden_has_a_page(tmp_path):
    frame = payroll(0, 30).assign(team=lambda rows: np.where(rows.index >= 58, "few", "many"))
    head = HEAD.replace("census = true, ", "") + "group team\n"
    rules = "report r: mean_gap(of = pay) across any 1 of [sex, team]\nreport s: mean_gap(of = pay) across sex"
    report = fairspec.check(fairspec.parse(head + rules), frame)
    assert report.findings[0].details["sets_value"] is None
    assert "The worst is hidden" in page(report, tmp_path)
