"""Simulated samples with weights and repeated people, and how often an interval holds the truth on them."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

import fairspec
from fairspec import registry
from fairspec.core.brackets import judge
from fairspec.sdk.criteria import Context
from fairspec.sdk.tables import Counts
from fairspec.testing.tallies import tally_of

CONTEXT = Context(registry.find("backends", "highs"))
DESIGNS = ("plain", "weights", "clusters", "both")


def draw(random, people, design):
    """Three groups. A person's trait moves all their rows and their weight; a tenth change group between rows."""
    count = 3 * people
    rows_p = random.integers(1, 9, count) if design in ("clusters", "both") else np.ones(count, int)
    person = np.repeat(np.arange(count), rows_p)
    trait_p = random.normal(size=count)
    weight_p = np.exp(0.4 * trait_p + 0.6 * random.normal(size=count))
    rows = len(person)
    group = np.where((person % 10 == 0) & (random.random(rows) < 0.5), person + 1, person) % 3
    control = np.clip(np.round(trait_p + 0.3 * (np.arange(count) % 3) + random.normal(size=count)), -2, 2)[person]
    merit = 0.8 * trait_p[person] + 0.6 * random.normal(size=rows)
    chance = 1 / (1 + np.exp(-(1.5 - 0.3 * group) * merit - 0.8 * random.normal(size=count)[person]))
    score = np.round(1 / (1 + np.exp(-1.2 * merit - 0.3 * group)), 2)
    return {
        "group": group,
        "outcome": (random.random(rows) < chance).astype(int),
        "decision": (merit > 0.25 * group).astype(int),
        "control": control,
        "score": score,
        "value": np.exp(0.7 * merit + 0.2 * group),
        "weight": weight_p[person] if design in ("weights", "both") else None,
        "person": person if design in ("clusters", "both") else None,
    }


@dataclass(frozen=True)
class Case:
    name: str
    direction: str | None = None
    reference: str | None = None
    given: bool = False

    def __str__(self):
        clauses = [self.direction, self.reference and "against reference", self.given and "given"]
        return " ".join(filter(None, [self.name, *clauses]))

    def measure(self, columns, **context):
        kind = registry.find("criteria", self.name)
        criterion = kind(of="x") if "of" in kind.model_fields else kind(label="1")
        needs = criterion.needs
        unused = {"outcome": needs.outcome, "decision": needs.decision, "score": needs.score, "value": needs.value}
        kept = {name: column for name, column in columns.items() if (unused | {"control": self.given}).get(name, True)}
        context = replace(CONTEXT, direction=self.direction, reference=self.reference, **context)
        return criterion.measure_tally(tally_of(**kept), context)


CASES = [
    Case("selection_gap"),
    Case("tpr", ">="),
    Case("impact_ratio", reference="1"),
    Case("selection_gap", given=True),
    Case("impact_ratio", reference="0", given=True),
    Case("mean", "<="),
    Case("mean_gap"),
    Case("mean_ratio", reference="2"),
    Case("mean_gap", given=True),
    Case("smd", reference="0"),
    Case("auc", ">="),
    Case("auc_gap"),
    Case("calibration_error", "<="),
    Case("calibration_error_gap"),
]


@cache
def _everyone(design, people):
    return draw(np.random.default_rng(10**6), people, design) | {"person": None}


def coverage(case, design, people, trials, population=100_000):
    """Return the shares of samples whose interval lies wholly under the truth, and wholly over it."""
    truth = float(case.measure(_everyone(design, population), brief=True).lower)
    random = np.random.default_rng(0)
    low, high = np.array([case.measure(draw(random, people, design)).interval for _ in range(trials)]).T
    return (high < truth).mean(), (low > truth).mean()


def ever_decided(runs, days, daily, sequential=True, rates=(0.5, 0.4)):
    """Return the shares of runs in which a daily check of a gap at its very limit ever passes, and ever fails."""
    random, limit = np.random.default_rng(0), rates[0] - rates[1]
    criterion = registry.find("criteria", "selection_gap")(label="1")
    context = replace(CONTEXT, sequential=sequential)
    seen = []
    for _ in range(runs):
        chosen_dg = random.binomial(daily, rates, (days, 2)).cumsum(axis=0)
        size_d = daily * np.arange(1, days + 1)
        # No interval is narrower than 1.8 standard errors a side, nor a sequence than 2.8, so other days are open.
        error_d = np.sqrt((chosen_dg * (1 - chosen_dg / size_d[:, None])).sum(axis=1)) / size_d
        off_d = np.abs(np.abs(chosen_dg[:, 0] - chosen_dg[:, 1]) / size_d - limit)
        verdicts = set()
        for d in np.flatnonzero(off_d >= (2.8 if sequential else 1.8) * error_d):
            count_gyz = np.c_[size_d[d] - chosen_dg[d], chosen_dg[d]][:, None].astype(float)
            found = criterion.measure(Counts(("a", "b"), ("any",), ("0", "1"), count_gyz, count_gyz), context)
            verdicts.add(judge(*found.interval, "<=", limit))
        seen.append(["pass" in verdicts, "fail" in verdicts])
    return np.mean(seen, axis=0)


def missed_under_heavy_weights(share, weight, people, trials):
    """Return how often a group's upper bound is under its true rate: by default, and with the guard lifted.

    In each of three groups a few people have a heavy weight, and three times the rate of the others.
    """
    random, group = np.random.default_rng(0), np.repeat(range(3), people)
    truth = np.average([0.9, 0.3], weights=[share * weight, 1 - share])
    criterion = registry.find("criteria", "selection_rate")(label="1")
    contexts = CONTEXT, replace(CONTEXT, accepted=frozenset({"heavy-weights"}))
    missed = []
    for _ in range(trials):
        heavy = random.random(len(group)) < share
        decision = (random.random(len(group)) < np.where(heavy, 0.9, 0.3)).astype(int)
        tally = tally_of(group, decision=decision, weight=np.where(heavy, weight, 1))
        missed.append([criterion.measure_tally(tally, context).rates[0].interval[1] < truth for context in contexts])
    return np.mean(missed, axis=0)


AMOUNTS = {
    "normal": (lambda random, size: random.normal(20, 4, size), 20),
    "lognormal, σ = 2": (lambda random, size: random.lognormal(0, 2, size), np.exp(2)),
    "rare large claims": (
        lambda random, size: (random.random(size) < 0.05) * random.lognormal(0, 1.5, size),
        0.05 * np.exp(1.5**2 / 2),
    ),
}
"""Each is a way to draw amounts, with their true mean."""


def missed_above(amounts, mean, people, trials):
    """Return how often a mean's upper bound is under the truth, and how often there is none."""
    group = np.repeat(np.arange(trials), people)
    columns = {"group": group, "value": amounts(np.random.default_rng(0), len(group))}
    high = np.array([rate.interval[1] for rate in Case("mean", "<=").measure(columns).rates])
    return (high < mean).mean(), np.isinf(high).mean()


def _welch(first, second):
    return np.ptp(stats.ttest_ind(first["value"], second["value"], equal_var=False).confidence_interval())


def _delong(first, second):
    positive, negative = (first["score"][first["outcome"] == outcome] for outcome in (1, 0))
    wins = (np.sign(positive[:, None] - negative) + 1) / 2
    return 2 * 1.96 * np.sqrt(sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1)))


def _two_rates(method, compare):
    def width(first, second):
        counts = [number for one in (second, first) for number in (one["decision"].sum(), len(one["decision"]))]
        return np.ptp(confint_proportions_2indep(*counts, method=method, compare=compare))

    return width


USUAL = {
    "mean": lambda first, _: np.ptp(stats.ttest_1samp(first["value"], 0).confidence_interval()),
    "mean_gap": _welch,
    "smd": lambda first, second: _welch(first, second) / np.r_[first["value"], second["value"]].std(ddof=1),
    "auc": _delong,
    "selection_rate": lambda first, _: np.ptp(
        proportion_confint(first["decision"].sum(), len(first["decision"]), method="wilson")
    ),
    "selection_gap": _two_rates("newcomb", "diff"),
    "impact_ratio": _two_rates("score", "ratio"),
}
"""The width of the usual interval, given two groups' columns."""


def against_the_usual(name, amounts, people, trials, population=10**6):
    """Return an interval's coverage, and its median width over the usual one's. The second group's are lower."""
    random = np.random.default_rng(0)
    low, cut, high = np.quantile(amounts(random, 10**5), [0.25, 0.7, 0.75])

    def sample(people):
        group = np.repeat([0, 1], people)
        value = amounts(random, len(group)) - 0.2 * (high - low) * group
        outcome = random.random(len(group)) < 1 / (1 + np.exp((cut - value) / (high - low) * 2))
        score = np.round(value / (high - low), 2)
        return {"group": group, "value": value, "score": score, "outcome": outcome * 1, "decision": (value > cut) * 1}

    def measured(columns):
        is_level = registry.find("criteria", name).comparison == "level"
        first, second = Case(name, reference=None if is_level else "0").measure(columns).rates
        own = second.difference if second.ratio is None else second.ratio
        return (first.rate, first.interval) if is_level else (own, second.comparison_interval)

    truth, _ = measured(sample(population))
    covered, widths = [], []
    for _ in range(trials):
        columns = sample(people)
        _, (least, most) = measured(columns)
        covered.append(least <= truth <= most)
        groups = ({key: column[columns["group"] == g] for key, column in columns.items()} for g in (0, 1))
        widths.append((most - least) / USUAL[name](*groups))
    return np.mean(covered), np.median(widths)


BY_ROWS = [
    "mean_gap(of = value) across g against reference adjusting for x, band",
    "mean_ratio(of = value) across g against reference adjusting for x, band",
    "selection_gap(label = 1) across g against reference adjusting for x, band",
    "impact_ratio(label = 1) across g against reference adjusting for x, band",
    "median_gap(of = value) across g against reference",
    "quantile_ratio(of = value, at = 75%) across g against reference",
    "squared_error_gap across g against reference",
]
"""Rules that read the rows themselves, and so are tried through `check`."""


def coverage_by_rows(rule, design, people, trials):
    """Return how often the interval of one group's comparison holds that of a very large sample."""
    random = np.random.default_rng(0)

    def compared(people, samples, data):
        count = 2 * people * samples
        rows_p = random.integers(1, 6, count) if design in ("clusters", "both") else np.ones(count, int)
        person = np.repeat(np.arange(count), rows_p)
        group, trait = person % 2, random.normal(size=count)[person]
        x, band = random.normal(0.5 * group), random.integers(3, size=len(person))
        merit = 0.8 * x + 0.3 * band - 0.6 * group + 0.7 * trait
        chance = 1 / (1 + np.exp(-merit))
        columns = {"sample": person // (2 * people), "id": person, "g": group, "x": x, "band": band, "p": chance}
        columns["w"] = np.exp(0.3 * trait + 0.4 * random.normal(size=count)[person])
        columns["value"] = np.exp(0.2 * (merit + random.normal(0, 0.5 + 0.5 * group)))
        columns["z"] = (random.random(len(person)) < chance) * 1
        weight = "weight = w" * (design in ("weights", "both"))
        text = f"""fairspec 1
        data {{ prediction = z, outcome = z, scores = {{ 1 = p }}, {data} {weight} }}
        group g {{ reference = 0 }}
        group band
        report r: {rule} per sample"""
        return [found.rates[1] for found in fairspec.check(fairspec.parse(text), pd.DataFrame(columns)).findings]

    (everyone,) = compared(max(20_000, 150 * trials), 1, "")
    truth = everyone.difference if everyone.ratio is None else everyone.ratio
    intervals = [rate.comparison_interval for rate in compared(people, trials, "id = id,") if rate.comparison_interval]
    return np.mean([low <= truth <= high for low, high in intervals])
