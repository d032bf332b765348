"""Values and tests against SciPy, statsmodels, scikit-learn and plain loops."""

from dataclasses import replace
from fractions import Fraction
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve
from statsmodels.stats.contingency_tables import StratifiedTable
from statsmodels.stats.proportion import proportion_confint, proportions_ztest

from fairspec import registry
from fairspec.measure.significance import fisher
from fairspec.sdk.statistics import CountStatistic, forms
from fairspec.sdk.tables import Axis, Coded, Sum
from fairspec.testing import check_criterion
from fairspec.testing.tallies import tally_of
from surveys import CONTEXT


def measure(name, tally, arguments=None, **context):
    criterion = registry.find("criteria", name)(**({"label": "1"} if arguments is None else arguments))
    return criterion.measure_tally(tally, replace(CONTEXT, **context))


def value(*arguments, **context):
    found = measure(*arguments, **context)
    assert found.upper - found.lower < 1e-8
    return pytest.approx(float(found.lower), abs=1e-8)


def people(seed, rows=900, groups="abc"):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"g": random.choice(list(groups), rows), "w": random.uniform(0.2, 3, rows)})
    shift = frame.g.map({group: 0.1 * at for at, group in enumerate(groups)})
    frame["s"] = random.binomial(6, 0.3 + shift / len(groups))
    frame["p"] = (1 / (1 + np.exp(-random.normal(shift + 0.3 * frame.s - 0.8, 1)))).round(2)
    frame["y"] = (random.random(rows) < frame.p**1.3).astype(int)
    frame["z"] = (frame.p > 0.5).astype(int)
    frame["x"] = random.gamma(2 + shift + frame.s)
    return frame


def specificity(y, z, **weights):
    return metrics.recall_score(y, z, pos_label=0, **weights)


PEERS = {
    "selection_rate": lambda part, w: np.average(part.z, weights=w),
    "tpr": lambda part, w: metrics.recall_score(part.y, part.z, sample_weight=w),
    "fnr": lambda part, w: 1 - metrics.recall_score(part.y, part.z, sample_weight=w),
    "tnr": lambda part, w: specificity(part.y, part.z, sample_weight=w),
    "fpr": lambda part, w: 1 - specificity(part.y, part.z, sample_weight=w),
    "precision": lambda part, w: metrics.precision_score(part.y, part.z, sample_weight=w),
    "npv": lambda part, w: metrics.precision_score(part.y, part.z, pos_label=0, sample_weight=w),
    "accuracy": lambda part, w: metrics.accuracy_score(part.y, part.z, sample_weight=w),
    "auc": lambda part, w: metrics.roc_auc_score(part.y, part.p, sample_weight=w),
    "mean": lambda part, w: np.average(part.x, weights=w),
    "calibration_error": lambda part, w: (
        (w * (part.p - part.y)).groupby(np.ceil((part.p * 10).round(6)).clip(1)).sum().abs().sum() / w.sum()
    ),
}


@pytest.mark.parametrize(("groups", "weighted"), [("abc", False), ("abcdefghijklmn", True)])
@pytest.mark.parametrize("name", PEERS)
def test_every_form_of_every_statistic_agrees_with_scikit_learn(name, groups, weighted):
    frame = people(1, 1500, groups)
    frame["w"] **= weighted
    needs = {"auc": {"score": frame.p}, "calibration_error": {"score": frame.p}, "mean": {"value": frame.x}}
    tally = tally_of(frame.g, outcome=frame.y, weight=frame.w, **needs.get(name, {"decision": frame.z}))
    arguments = {"mean": {"of": "x"}, "accuracy": {}}.get(name)
    by_group = pd.Series({group: PEERS[name](part, part.w) for group, part in frame.groupby("g")})
    others, base = by_group.drop("b"), by_group["b"]
    assert value(name, tally, arguments, direction="<=", min_size=1) == by_group.max()
    assert value(name, tally, arguments, direction=">=", min_size=1) == by_group.min()
    assert value(f"{name}_gap", tally, arguments, min_size=1) == by_group.max() - by_group.min()
    assert value(f"{name}_gap", tally, arguments, min_size=1, reference="b") == (others - base).abs().max()
    for reference, ratio in ((None, by_group.min() / by_group.max()), ("b", others.min() / base)):
        found = measure(f"{name}_ratio", tally, arguments, min_size=1, reference=reference)
        assert found.lower <= ratio + 1e-12
        assert found.upper >= ratio - 1e-12
        assert found.upper - found.lower < 1e-8 or name == "calibration_error"


def test_a_ratio_against_the_lowest_group_exceeds_one_and_is_exact():
    tally = tally_of(["a"] * 30 + ["b"] * 70, decision=[1] * 10 + [0] * 20 + [1] * 30 + [0] * 40)
    found = measure("impact_ratio", tally, reference="a")
    assert found.lower == found.upper == Fraction(9, 7)


def test_smd_divides_by_everyones_standard_deviation():
    frame = people(2)
    means = frame.groupby("g").x.mean()
    assert value("smd", tally_of(frame.g, value=frame.x), {"of": "x"}) == (means.max() - means.min()) / frame.x.std()


def test_fishers_test_agrees_with_scipy():
    random = np.random.default_rng(0)
    size = np.round(10 ** random.uniform(0, 5, (2, 400)))
    size[1, :100] = size[0, :100]  # symmetric tables have ties
    rate = random.choice([0.001, 0.1, 0.5, 0.97], 400) * random.choice([1, 1, 0.97, 0.5], (2, 400))
    count = random.binomial(size.astype(int), rate).astype(float)
    tables = np.array([count, size - count]).T.astype(int)
    expected = [stats.fisher_exact(table).pvalue for table in tables]
    assert fisher(count[0], size[0], count[1], size[1]) == pytest.approx(expected, rel=1e-7, abs=1e-250)


@pytest.mark.parametrize("size", [1e9, 1e14])
def test_fishers_test_on_huge_counts_is_the_normal_one(size):
    counts = np.array([[size / 2], [size], [size / 2 + round(2 * np.sqrt(size / 2))], [size]])
    assert fisher(*counts) == pytest.approx(2 * stats.norm.sf(2), rel=2e-3)


def test_each_group_is_tested_against_the_reference():
    frame = people(3)
    counts = frame.groupby("g").z.agg(["sum", "size"])
    found = measure("impact_ratio", tally_of(frame.g, decision=frame.z), reference="b")
    assert [(rate.group, rate.against) for rate in found.rates] == [("a", "b"), ("b", None), ("c", "b")]
    for rate in found.rates[::2]:
        chosen, size = counts.loc[[rate.group, "b"]].to_numpy().T
        assert rate.p_value == pytest.approx(stats.fisher_exact([chosen, size - chosen]).pvalue)
        assert rate.deviations == pytest.approx(proportions_ztest(chosen, size)[0])
        assert rate.shortfall == pytest.approx(size[0] * chosen[1] / size[1] - chosen[0])


def test_means_have_welchs_test():
    frame = people(4, 120)
    for rate in measure("mean_gap", tally_of(frame.g, value=frame.x), {"of": "x"}, reference="a").rates[1:]:
        welch = stats.ttest_ind(frame.x[frame.g == rate.group], frame.x[frame.g == "a"], equal_var=False)
        assert (rate.deviations, rate.p_value) == pytest.approx((welch.statistic, welch.pvalue))


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize("change", ["weights", "rows"])
def test_equal_weights_and_repeated_rows_add_no_evidence(change, given):
    frame = people(5).rename_axis("id").reset_index()

    def found(frame, **more):
        return measure("selection_gap", tally_of(frame.g, decision=frame.z, control=frame.s if given else None, **more))

    copies = pd.concat([frame] * 4)
    changed = found(frame, weight=np.full(len(frame), 7.0)) if change == "weights" else found(copies, person=copies.id)
    plain = found(frame)
    assert [rate.p_value or 1 for rate in changed.rates] == pytest.approx(
        [rate.p_value or 1 for rate in plain.rates], rel=0.1
    )
    assert changed.interval[0] <= plain.interval[0] + 0.01
    assert changed.interval == pytest.approx(plain.interval, abs=0.02 if given else 1e-9)


def test_clustered_errors_agree_with_statsmodels():
    frame = people(6, groups="ab")
    frame["x"] **= 1 / 3  # so that 45 people are enough for its skewness
    frame["id"] = frame.g + (frame.x.rank() // 20).astype(str)
    fitted = smf.wls("x ~ g", frame, weights=frame.w).fit(
        cov_type="cluster", cov_kwds={"groups": pd.factorize(frame.id)[0], "use_correction": False}
    )
    tally = tally_of(frame.g, value=frame.x, weight=frame.w, person=frame.id)
    ours = measure("mean_gap", tally, {"of": "x"}, reference="a").rates[1].deviations
    assert 0.98 < ours / fitted.tvalues.iloc[1] < 1  # the rest is the correction for few people


def adjusted(frame, column, one, other):
    by_stratum = frame.groupby(["s", "g"])[column].agg(["mean", "size"]).unstack().dropna(subset=[("size", one)])
    by_stratum = by_stratum.dropna(subset=[("size", other)])
    weight = 1 / (1 / by_stratum["size", one] + 1 / by_stratum["size", other])
    return np.average(by_stratum["mean", one], weights=weight)


@pytest.mark.parametrize("seed", range(3))
def test_given_agrees_with_mantel_and_haenszel(seed):
    frame = people(seed, 400)
    tally = tally_of(frame.g, decision=frame.z, control=frame.s)
    pairs = [(adjusted(frame, "z", a, b), adjusted(frame, "z", b, a)) for a, b in permutations("abc", 2)]
    assert value("selection_gap", tally) == max(a - b for a, b in pairs)
    assert value("impact_ratio", tally) == min(a / b for a, b in pairs)
    found = measure("impact_ratio", tally, reference="a")
    crude = frame.groupby("g").z.mean()
    assert found.details["crude"] == pytest.approx(crude[1:].min() / crude["a"])
    for rate in found.rates[1:]:
        pair = frame[frame.g.isin(["a", rate.group])]
        tables = pair.groupby(["s", "g", "z"]).size().unstack(fill_value=0).unstack(fill_value=0).to_numpy()
        tables = [table.reshape(2, 2) for table in tables if table.sum() > 1]
        assert rate.p_value == pytest.approx(StratifiedTable(tables).test_null_odds(correction=False).pvalue)
        assert (rate.rate, rate.crude) == pytest.approx((adjusted(frame, "z", rate.group, "a"), crude[rate.group]))


def test_a_mean_given_controls_is_a_regression_with_an_intercept_for_each():
    frame = people(7, groups="ab")
    fitted = smf.ols("x ~ g + C(s)", frame).fit(cov_type="HC1")
    found = measure("mean_gap", tally_of(frame.g, value=frame.x, control=frame.s), {"of": "x"}, reference="a")
    assert float(found.lower) == pytest.approx(abs(fitted.params["g[T.b]"]), abs=1e-8)
    assert found.rates[1].deviations == pytest.approx(fitted.tvalues["g[T.b]"], rel=0.01)


@pytest.mark.parametrize(("name", "widest"), [("auc", 0.04), ("calibration_error", 0.2)])
def test_coarse_bins_give_a_bracket_that_holds_the_exact_value(name, widest):
    for seed in range(10):
        frame = people(seed)
        tally = tally_of(frame.g, outcome=frame.y, score=frame.p)
        scores = tally.axes[Axis.SCORE]
        bins = [(scores.values[at][0], scores.values[at : at + 3][-1][1]) for at in range(0, len(scores.values), 3)]
        binned = replace(tally, axes={**tally.axes, Axis.SCORE: Coded(scores.code_c // 3, bins)}).onto(*tally.axes)
        assert binned.sums[Sum.PEOPLE].sum() == len(frame)
        for form in (name, f"{name}_gap"):
            found, exact = measure(form, binned), measure(form, tally)
            assert found.lower <= exact.lower <= exact.upper <= found.upper < found.lower + 2 * widest


def test_curves_agree_with_scikit_learn():
    frame = people(8, 6000, "a").assign(p=lambda frame: frame.p.clip(0.15, 0.95).round(1))
    tally = tally_of(frame.g, outcome=frame.y, score=frame.p)
    (roc,), (reliability,) = (measure(name, tally).details["curves"]["groups"] for name in ("auc", "calibration_error"))
    expected = metrics.roc_curve(frame.y, frame.p, drop_intermediate=False)[:2]
    assert pytest.approx(np.array(expected), abs=1e-4) == np.array(roc["points"]).T
    expected = calibration_curve(frame.y, frame.p, n_bins=10)[::-1]
    assert pytest.approx(np.array(expected), abs=1e-4) == np.array(reliability["points"]).T
    counts = frame.groupby("p").y.agg(["sum", "size"])
    expected = proportion_confint(counts["sum"], counts["size"], method="beta")
    assert pytest.approx(np.array(expected), abs=2e-4) == np.array(reliability["intervals"]).T


class ErrorOdds(CountStatistic):
    """False positives for each false negative."""

    words = "error odds"
    span = (0, np.inf)
    figure_unit = "number"

    def figure(self, count, cells, label):
        given, deserved = cells.prediction == label, cells.outcome == label
        return count(given & ~deserved) / count(~given & deserved)


def test_a_plugins_statistic_gets_every_form_and_the_delta_methods_error():
    frame, made = people(9, 4000, "ab"), forms("error_odds", ErrorOdds)
    for kind in made.values():
        check_criterion(kind())
    (_, wrong), (missed, _) = np.transpose(
        [metrics.confusion_matrix(p.y, p.z) for _, p in frame.groupby("g")], (1, 2, 0)
    )
    odds = wrong / missed
    found = made["error_odds_gap"](label="1").measure_tally(
        tally_of(frame.g, outcome=frame.y, decision=frame.z), replace(CONTEXT, reference="a")
    )
    assert float(found.lower) == pytest.approx(np.ptp(odds))
    error = np.sqrt((odds**2 * (1 / wrong + 1 / missed)).sum())
    assert found.rates[1].deviations == pytest.approx((odds[1] - odds[0]) / error, rel=0.01)
