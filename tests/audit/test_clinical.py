"""The statistics of a risk score, against statsmodels, `dcurves` and plain sums."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit

import fairspec
from support import ROOT

PATIENTS = pd.read_csv(ROOT / "examples" / "simulated" / "patients.csv").rename(columns={"race": "g", "risk": "s"})
PATIENTS["y"] = PATIENTS.readmitted
# From dcurves 1.1.7: `dca(patients, outcome, ["risk"], thresholds=[0.1, 0.2, 0.4])` for each race.
DCURVES = {
    "asian": [0.217270747, 0.147504456, 0.07486631],
    "black": [0.233034703, 0.165662651, 0.069199876],
    "hispanic": [0.193988191, 0.135990338, 0.057004831],
    "white": [0.233643967, 0.175483871, 0.098781362],
}


def finding(frame, rule, data="", more=""):
    text = f"fairspec 1\ndata {{ outcome = y, scores = {{ yes = s }}{data} }}\ngroup g\n{more}\n{rule} across g"
    return fairspec.check(fairspec.parse(text), frame).findings[0]


def drawn(seed, count, slope=0.7):
    random = np.random.default_rng(seed)
    log_odds = random.normal(-2, 1.3, count)
    event = random.random(count) < expit(slope * log_odds - 0.2)
    return pd.DataFrame(
        {"g": random.choice(["a", "b"], count), "s": expit(log_odds), "y": np.where(event, "yes", "no")}
    )


def regression(frame):
    return sm.GLM((frame.y == "yes") * 1, sm.add_constant(logit(frame.s)), family=sm.families.Binomial())


def test_observed_over_expected_is_the_events_over_the_sum_of_the_risks():
    frame = drawn(0, 3000).assign(w=lambda f: 0.5 + f.index % 3)
    found = finding(frame, "report r: observed_expected", ", weight = w")
    for rate, row in zip(found.rates, found.details["tables"][0]["rows"]):
        own = frame[frame.g == rate.group]
        observed, expected = own.w[own.y == "yes"].sum(), own.w @ own.s
        assert rate.rate == pytest.approx(observed / expected)
        assert row[:4] == [rate.group, len(own), pytest.approx(observed), pytest.approx(expected)]


def test_no_events_where_many_were_expected_is_a_failure_with_poissons_bound():
    frame = pd.DataFrame({"g": ["a", "b", "b"], "s": 0.05, "y": ["no", "no", "yes"], "n": [1000, 950, 50]})
    found = finding(frame, "require r: observed_expected >= 0.8", ", count = n")
    assert (found.verdict, found.rates[0].rate) == ("fail", 0)
    assert found.rates[0].interval == pytest.approx((0, 1.96**2 / 50), abs=1e-3)


@pytest.mark.parametrize(("count", "slope"), [(600, 0.7), (3000, -0.5), (3000, 2.5), (40_000, 0.7)])
def test_the_calibration_slope_is_that_of_a_logistic_regression(count, slope):
    frame = drawn(1, count, slope)
    for rate in finding(frame, "report r: calibration_slope").rates:
        model = regression(frame[frame.g == rate.group])
        fitted, robust = model.fit(), model.fit(cov_type="HC0")
        assert rate.rate == pytest.approx(fitted.params.iloc[1], abs=1e-6 if count < 5000 else 1e-3)
        error = max(fitted.bse.iloc[1], robust.bse.iloc[1])
        assert np.diff(rate.interval)[0] / 2 == pytest.approx(1.96 * error, rel=0.05)


def test_the_slopes_bracket_holds_the_fit_on_the_rows_themselves():
    frame = drawn(2, 40_000).assign(g="a")
    found = finding(frame, "report r: calibration_slope")
    assert found.lower <= regression(frame).fit().params.iloc[1] <= found.upper < found.lower + 0.01


def test_repeated_stays_of_one_patient_do_not_narrow_the_interval():
    once = drawn(3, 2000).assign(id=lambda f: f.index)
    for rule in "observed_expected", "calibration_slope", "net_benefit(at = 10%)":
        single, triple = (finding(rows, f"report r: {rule}", ", id = id") for rows in (once, pd.concat([once] * 3)))
        assert triple.rates[0].interval == pytest.approx(single.rates[0].interval, rel=0.03)


@pytest.mark.parametrize("change", [{"s": 0.2}, {"y": lambda f: np.where(f.s > 0.15, "yes", "no")}])
def test_scores_that_are_all_alike_or_that_separate_the_outcomes_have_no_slope(change):
    assert finding(drawn(4, 1000).assign(**change), "require r: calibration_slope >= 0.8").verdict == "undecided"


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_net_benefit_and_its_curve_agree_with_dcurves(dtype):
    found = finding(PATIENTS.astype({"s": dtype}), "report r: net_benefit(at = 20%)")
    assert {rate.group: rate.rate for rate in found.rates} == pytest.approx({g: nb[1] for g, nb in DCURVES.items()})
    everyone = ((PATIENTS.y == "yes") - (PATIENTS.y == "no") / 4).groupby(PATIENTS.g).mean()
    expected = {g: pytest.approx([nb[1], everyone[g], nb[1] - max(0, everyone[g])]) for g, nb in DCURVES.items()}
    assert {group: figures for group, *figures in found.details["tables"][0]["rows"]} == expected
    least = min(DCURVES, key=lambda g: DCURVES[g][1] - max(0, everyone[g]))
    assert any(sentence.startswith(f"For `{least}`, the score adds least") for sentence in found.explanation)
    for curve in found.details["curves"]["groups"]:
        points = dict(map(tuple, curve["points"]))
        assert [points[t] for t in (0.1, 0.2, 0.4)] == pytest.approx(DCURVES[curve["group"]], abs=1e-6)


@pytest.mark.parametrize("rule", ["observed_expected", "calibration_slope", "net_benefit(at = 10%)"])
def test_points_are_refused_where_a_risk_is_needed(rule):
    with pytest.raises(fairspec.InputError, match="bad-score"):
        finding(drawn(5, 300).assign(s=lambda f: 100 * f.s), f"report r: {rule}")


def test_calibration_error_says_which_way_the_scores_err():
    rows = [("a", 0.055, "yes", 200), ("a", 0.055, "no", 1800), ("b", 0.1, "yes", 200), ("b", 0.1, "no", 1800)]
    found = finding(pd.DataFrame(rows, columns=["g", "s", "y", "n"]), "report r: calibration_error", ", count = n")
    said = "`a`, the scores predict too few events in total: 110 (a risk of 5.5%), against 200 that happened (10.0%)"
    assert said in " ".join(found.explanation)
    assert finding(drawn(6, 500), "report r: calibration_error(bins = 1)").rates
