"""`paired by` and `flip_rate`. benchmarks/decisions.py has their coverage and false alarms."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import fairspec
from support import reference

Z = stats.norm.ppf(0.975)
GAP = "selection_gap(label = yes)"


def check(frame, rule, evidence="", data="prediction = z", group="g"):
    text = f"fairspec 1\ndata {{ {data} }}\ngroup {group}\nevidence {{ {evidence} }}\n{rule}"
    return fairspec.check(fairspec.parse(text), frame).findings[0]


def matched(both, only_a, only_b, neither):
    kinds = [["yes", "yes"], ["yes", "no"], ["no", "yes"], ["no", "no"]]
    pairs = np.repeat(kinds, [both, only_a, only_b, neither], axis=0)
    return pd.DataFrame({"case": np.repeat(range(len(pairs)), 2), "g": ["a", "b"] * len(pairs), "z": pairs.ravel()})


def runs(cases, each, shift, seed=0, groups="ab"):
    """A noisy model, whose log odds are `shift` higher for `a`."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(itertools.product(range(cases), groups, range(each)), columns=["case", "g", "run"])
    log_odds = random.normal(0, 3, cases)[frame.case] + shift * (frame.g == "a")
    return frame.assign(z=np.where(random.logistic(size=len(frame)) < log_odds, "yes", "no"))


def score_interval(table, contrast, low, high):
    """Invert Pearson's test, with the likeliest table under each value found by a general optimiser."""
    seen = np.array(table) / sum(table)

    def excess(value):
        constraints = [{"type": "eq", "fun": lambda p: p.sum() - 1}, {"type": "eq", "fun": contrast, "args": [value]}]
        best = optimize.minimize(
            lambda p: -seen @ np.log(p), seen, bounds=[(1e-6, 1)] * 4, constraints=constraints, tol=1e-14
        ).x
        return sum(table) * ((seen - best) ** 2 / best).sum() - Z * Z

    middle = optimize.brentq(lambda value: contrast(seen, value), low, high)
    return optimize.brentq(excess, low, middle), optimize.brentq(excess, middle, high)


@pytest.mark.parametrize("table", [(40, 25, 8, 27), (200, 12, 5, 90)])
def test_paired_rates_have_the_score_interval_and_mcnemars_test(table):
    frame = matched(*table)
    gap = check(frame, f"report r: {GAP} across g paired by case")
    ratio = check(frame, "report r: impact_ratio(label = yes) across g paired by case")
    by_difference = score_interval(table, lambda p, value: p[2] - p[1] - value, -0.4, 0.2)
    by_ratio = score_interval(table, lambda p, value: p[0] + p[2] - value * (p[0] + p[1]), 0.5, 1.2)
    assert gap.rates[1].comparison_interval == pytest.approx(by_difference, abs=1e-4)
    assert ratio.rates[1].comparison_interval == pytest.approx(by_ratio, abs=1e-4)
    assert gap.p_value == pytest.approx(stats.chi2.sf((table[1] - table[2]) ** 2 / (table[1] + table[2]), 1))


@pytest.mark.parametrize("clause", ["paired by case", "given case"])
def test_few_differing_pairs_give_a_narrow_interval(clause):
    rule = f"report r: {GAP} across g {clause}"
    one, twenty = (check(matched(250, n, 0, 250 - n), rule, data="prediction = z, id = case") for n in (1, 20))
    assert one.interval == pytest.approx((0, 0.0112), abs=1e-4)
    assert twenty.interval == pytest.approx((0.026, 0.061), abs=1e-3)


def test_paired_amounts_have_the_paired_t_interval():
    random = np.random.default_rng(0)
    score = random.normal(50, 10, (60, 1)) + random.normal([1, 0], 2, (60, 2))
    frame = pd.DataFrame({"case": np.repeat(range(60), 2), "g": ["a", "b"] * 60, "score": score.ravel()})
    found = check(frame, "report r: mean_gap(of = score) across g paired by case", data="")
    expected = stats.ttest_rel(*score.T)
    assert (*found.interval, found.p_value) == pytest.approx((*expected.confidence_interval(), expected.pvalue))


def test_a_column_that_pairs_nothing_cannot_pass():
    frame = matched(250, 1, 0, 249).assign(case=range(1000))
    assert check(frame, f"require r: {GAP} <= 5% across g paired by case").concerns[0].code == "unpaired"
    assert check(frame, "require r: flip_rate <= 5% across g paired by case").verdict == "undecided"


def test_a_pairing_column_with_blanks_or_few_values_is_named():
    frame = matched(250, 1, 0, 249)
    rule = f"require r: {GAP} <= 5% across g paired by case"
    with pytest.raises(fairspec.InputError, match="`case` is blank"):
        check(frame.assign(case=frame.case.where(frame.g == "a")), rule)
    assert "`case` tells only 2 cases apart" in check(frame.assign(case=frame.case % 2), rule).concerns[0].message


def test_flips_that_cancel_in_a_gap_fail_a_flip_rule():
    frame = matched(150, 100, 100, 150)
    assert check(frame, f"require r: {GAP} <= 2% across g paired by case").verdict == "pass"
    found = check(frame, "require r: flip_rate <= 2% across g paired by case")
    assert (found.verdict, found.value) == ("fail", 0.4)
    assert found.interval == pytest.approx(tuple(stats.binomtest(200, 500).proportion_ci(method="wilson")))


@pytest.mark.parametrize("criterion", ["flip_rate", GAP])
def test_a_model_that_never_flips_passes(criterion):
    rule = f"require r: {criterion} <= 2% across g paired by case"
    assert check(matched(250, 0, 0, 250), rule, "confidence = 95%").verdict == "pass"


def test_the_flip_rate_is_that_of_the_worst_two_groups_counted_row_by_row():
    frame = runs(60, 3, 2, groups="abc").sample(frac=0.8, random_state=0)

    def flip_rate(first, second):
        crossed = frame[frame.g == first].merge(frame[frame.g == second], on="case")
        return (crossed.z_x != crossed.z_y).groupby(crossed.case).mean().mean()

    found = check(frame, "report r: flip_rate across g paired by case")
    assert found.value == pytest.approx(max(flip_rate(*two) for two in itertools.combinations("abc", 2)))
    against = check(frame, "report r: flip_rate across g against reference paired by case", group="g { reference = c }")
    assert (against.value, against.pair.against) == (pytest.approx(max(flip_rate(g, "c") for g in "ab")), "c")


def test_a_models_own_noise_cannot_fail_a_flip_rule():
    rule = "require r: flip_rate <= 2% across g paired by case"
    noisy, biased = (check(runs(400, 3, shift), rule) for shift in (0, 2))
    assert (noisy.observed, noisy.verdict, noisy.concerns[0].code) == ("fail", "undecided", "noise-floor")
    assert biased.verdict == "fail"


def test_the_callbacks_of_matched_resumes():
    frame = pd.read_parquet(reference("resume_callbacks.parquet", "records"))
    options = {"data": "prediction = received_callback", "group": "race"}
    gap = check(frame, "report r: selection_gap(label = 1) across race paired by job_ad_id", **options)
    assert (gap.value, np.ptp(gap.interval) / 2 / Z) == pytest.approx((0.032033, 0.006192), rel=0.02)
    fours = frame[frame.groupby("job_ad_id").race.transform("size") == 4]
    flips = check(fours, "report r: flip_rate across race paired by job_ad_id", **options)
    assert (flips.value, flips.noise_floor) == pytest.approx((0.089478, 0.081835), abs=1e-6)


def test_a_language_models_rankings():
    frame = pd.read_parquet(reference("gpt_resume_ranking.parquet", "records"))
    rule = (
        "group sex\nrequire r: impact_ratio(label = true) >= 80% across race * sex paired by prompt_id per model, job"
    )
    found = check(frame, rule, data="prediction = ranked_first", group="race")
    assert found.parts == {"model": "gpt-3.5-turbo-0613", "job": "financial analyst"}
    assert (found.pair.group, found.value, found.verdict) == ("black × male", pytest.approx(76 / 172), "fail")
