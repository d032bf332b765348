"""Intervals against exact binomial sums and seeded simulation."""

import numpy as np
import pytest
from scipy.stats import binom, norm
from statsmodels.stats.proportion import proportion_confint

from fairspec import registry
from fairspec.measure.contenders import Ends, EveryPair
from fairspec.measure.intervals import share_bounds
from fairspec.sdk.criteria import Context
from fairspec.sdk.tables import Counts
from support import check

CONTEXT = Context(registry.find("backends", "highs"), min_size=1)
TRIALS = 400


def interval(name, count_gz, square_gz=None, **arguments):
    count_gyz = np.asarray(count_gz, float)[:, None]
    square_gyz = count_gyz if square_gz is None else square_gz[:, None]
    counts = Counts(tuple(map(str, range(len(count_gyz)))), ("any",), ("0", "1"), count_gyz, square_gyz)
    return registry.find("criteria", name)(**arguments).measure(counts, CONTEXT).interval


@pytest.mark.parametrize("size", [1, 2, 7, 40, 1000, 10**7])
@pytest.mark.parametrize("tail", [0.25, 0.025, 1e-7])
def test_a_plain_rate_has_clopper_and_pearsons_bounds(size, tail):
    count = np.unique(np.linspace(0, size, 50).astype(int))
    rate, people = count / size, np.full(len(count), float(size))
    bounds = share_bounds(rate, rate * (1 - rate) / size, people, people, np.full(len(count), norm.isf(tail)))
    assert np.array(bounds) == pytest.approx(np.array(proportion_confint(count, size, 2 * tail, "beta")), abs=1e-9)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_shortcut_finds_the_best_pair(sign):
    random = np.random.default_rng(0)
    for _ in range(200):
        value, first, second = random.random((3, random.integers(2, 9))).round(1)
        pairs = [(a, b) for a in range(len(value)) for b in range(len(value)) if a != b]
        best = max(value[a] - value[b] + sign * np.hypot(first[a], second[b]) for a, b in pairs)
        every = EveryPair(np.ones((1, len(value)), bool))
        assert every.widest(Ends(value, first), Ends(value, second), sign) == pytest.approx(best)


@pytest.mark.parametrize(("sizes", "rates"), [((12, 30), (0.6, 0.3)), ((25, 8), (0.12, 0.01)), ((30, 30), (0.98, 0.7))])
def test_the_exact_chance_of_a_false_pass_is_under_five_percent(sizes, rates):
    gap = ratio = 0
    for a in range(sizes[0] + 1):
        for b in range(sizes[1] + 1):
            if (chance := binom.pmf(a, sizes[0], rates[0]) * binom.pmf(b, sizes[1], rates[1])) > 1e-6:
                table = [[sizes[0] - a, a], [sizes[1] - b, b]]
                gap += chance * (interval("selection_gap", table, label="1")[1] < rates[0] - rates[1])
                ratio += chance * (interval("impact_ratio", table, label="1")[0] > rates[1] / rates[0])
    assert gap <= 0.05
    assert ratio <= 0.05


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("rates", [[0.5, 0.4], [0.3] * 12, [0.45, 0.45, 0.35, 0.35, 0.4]])
def test_the_interval_holds_the_worst_of_many_groups(rates, weighted):
    random, rate_g, misses = np.random.default_rng(1), np.array(rates)[:, None], 0
    for _ in range(TRIALS):
        # The selected are sampled at a fifth of their true odds, and weighted back up.
        sampled_g = rate_g / (rate_g + 5 * (1 - rate_g)) if weighted else rate_g
        chosen_gi = random.random((len(rates), 400)) < sampled_g
        weight_gi = np.where(chosen_gi, 5, 1) * random.lognormal(0, 0.7, chosen_gi.shape) if weighted else 1
        sums = [np.c_[(~chosen_gi * w).sum(axis=1), (chosen_gi * w).sum(axis=1)] for w in (weight_gi, weight_gi**2)]
        low, high = interval("selection_gap", sums[0], sums[1].astype(float))
        misses += not low <= np.ptp(rates) <= high
    assert misses <= 0.06 * TRIALS


def test_confidence_judges_the_interval_and_says_what_would_settle_it():
    def judged(scale, evidence="evidence { confidence = 95% }"):
        rows = f"A,1,1,{52 * scale}; A,0,0,{48 * scale}; B,1,1,{48 * scale}; B,0,0,{52 * scale}"
        return check(rows, f"{evidence}\nrequire r: selection_gap <= 8% across group")

    unsure, plain = judged(1), judged(1, "")
    assert (unsure.code, plain.code) == (3, 0)
    assert any("interval crosses the limit" in line for line in plain.finding["explanation"])
    needed = 1 + unsure.finding["more_people"] / 200
    assert (judged(int(needed / 2)).code, judged(int(needed) + 1).code) == (3, 0)
