"""Medians, quantiles and squared errors, against NumPy, SciPy and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sklearn.metrics import brier_score_loss, mean_squared_error

import fairspec
from fairspec import registry
from fairspec.diagnostics import InputError, PluginError
from fairspec.sdk.criteria import Needs
from fairspec.sdk.series import Distribution
from fairspec.testing import check_criterion


def findings(rule, frame, data=""):
    return fairspec.check(
        fairspec.parse(f"fairspec 1\ndata {{ {data} }}\ngroup g {{ reference = a }}\n{rule}"), frame
    ).findings


def people(rows=900):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"g": random.choice(list("abc"), rows), "j": random.choice(["x", "y"], rows)})
    frame["pay"] = random.lognormal(3 + (frame.g == "b") / 5, 0.6).round(1)
    frame["n"] = random.integers(1, 4, rows)
    frame["p"] = random.random(rows)
    frame["y"] = np.where(random.random(rows) < frame.p, "yes", "no")
    return frame


@pytest.mark.parametrize(("name", "share"), [("median{}(of = pay)", 0.5), ("quantile{}(of = pay, at = 90%)", 0.9)])
@pytest.mark.parametrize("data", ["", "count = n", "weight = n"])
def test_every_form_of_a_quantile_agrees_with_numpy(name, share, data):
    frame = people()
    rows = frame.loc[frame.index.repeat(frame.n)] if data else frame
    by_part = rows.groupby(["j", "g"]).pay.agg(lambda pay: np.quantile(pay, share, method="averaged_inverted_cdf"))
    rules = "\n".join(f"report r{form}: {name.format(form)} across g per j" for form in ("", "_gap", "_ratio"))
    table = by_part.unstack()
    most, least = table.max(axis=1), table.min(axis=1)
    assert [one.lower for one in findings(rules, frame, data)] == pytest.approx(
        [*most, *(most - least), *(least / most)]
    )


@pytest.mark.parametrize(("size", "share"), [(5, 0.5), (6, 0.5), (40, 0.5), (40, 0.95), (301, 0.9), (20_000, 0.25)])
def test_the_bounds_are_order_statistics_that_are_sure_and_nearly_the_closest(size, share):
    ranks = np.arange(1.0, size + 1)
    low, high = Distribution.of(ranks, np.ones(size), [share]).bounds(share, 1.959964)
    closest_low = ranks[binom.cdf(ranks - 1, size, share) <= 0.025].max(initial=-np.inf)
    closest_high = ranks[binom.sf(ranks - 1, size, share) <= 0.025].min(initial=np.inf)
    slack = 1 + 0.06 * 2 * np.sqrt(size * share * (1 - share))
    assert closest_low - slack <= low <= closest_low
    assert closest_high <= high <= closest_high + slack


def test_repeated_rows_add_no_evidence_on_a_median():
    frame = people().rename_axis("id").reset_index()
    once, often = (
        findings("report r: median(of = pay)", rows, "id = id")[0] for rows in (frame, pd.concat([frame] * 5))
    )
    assert often.interval == pytest.approx(once.interval, rel=0.005)


def test_a_blank_amount_is_refused_and_not_skipped():
    with pytest.raises(InputError, match="is blank"):
        findings("report r: median_gap(of = pay) across g", people().assign(pay=lambda f: f.pay.where(f.g != "c")))


def test_a_squared_error_is_of_numbers_or_else_the_brier_score():
    frame = people()
    (numbers,) = findings("report r: squared_error", frame, "prediction = p, outcome = n")
    assert numbers.lower == pytest.approx(mean_squared_error(frame.n, frame.p))
    brier = [brier_score_loss(part.y == "yes", part.p) for _, part in frame.groupby("g")]
    (scores,) = findings("report r: squared_error_gap across g", frame, "scores = { yes = p }, outcome = y")
    assert [rate.rate for rate in scores.rates] == pytest.approx(brier)
    with pytest.raises(InputError):
        findings("report r: squared_error", frame, "scores = { yes = pay }, outcome = y")
    with pytest.raises(InputError, match="the score is of `high`"):
        findings("report r: squared_error", frame, "scores = { high = p }, outcome = y")


def test_a_quantile_keeps_the_contract():
    check_criterion(registry.find("criteria", "median_ratio")(of="x"))


@pytest.mark.parametrize(
    "needs",
    [
        {"score": True, "column": "x"},
        {"value": "column"},
        {"score": True, "value": "error"},
        {"edges": (0.5,)},
        {"quantiles": (0.5,)},
        {"value": "error", "quantiles": (50,)},
        {"value": "median"},
    ],
)
def test_needs_that_cannot_be_met_are_an_error(needs):
    with pytest.raises(PluginError, match="cannot be met"):
        Needs(**needs)
