"""Whatever the table, a measurement is well formed."""

import math
from dataclasses import astuple, replace
from itertools import pairwise

import numpy as np
import pytest

from fairspec import registry
from fairspec.core.brackets import ROUNDING
from fairspec.sdk.tables import Axis, Coded
from fairspec.testing.tallies import tally_of
from surveys import CONTEXT

NAMES = sorted(set(registry.supplied("criteria")) - {"mean_error_ratio", "dcp", "best_case_dcp"})


def awkward(random, criterion):
    """Return a tally with tiny groups, empty cells and constant columns, and a context for it."""
    rows, needs = random.choice([3, 12, 60, 300]), criterion.needs

    def column(values):
        return random.choice(values, rows, p=random.dirichlet(np.full(len(values), random.choice([0.2, 5]))))

    def perhaps(value):
        return value if random.random() < 0.4 else None

    group = np.r_[0, 1, column(range(random.choice([2, 4, 16])))[2:]]
    tally = tally_of(
        group,
        outcome=np.r_[1, column([0, 1, 2])[1:]] if needs.outcome else None,
        decision=np.r_[column([0, 1, 2])[1:], 1] if needs.decision else None,
        control=perhaps(column(range(5))) if criterion.supports("given") else None,
        score=column([0, 0.1, 0.35, 0.9, 1]) if needs.score else None,
        value=column([0, 0.1, 3, 1e6, -2 * (needs.value in ("column", "error"))]) if needs.value else None,
        weight=perhaps(column([1e-3, 1, 2.5, 1e4])),
        person=perhaps(column(range(rows))),
        quantiles=needs.quantiles,
    )
    if needs.column and needs.edges:
        ranges = list(pairwise([-math.inf, *needs.edges, math.inf]))
        tally = replace(tally, axes={**tally.axes, Axis.SCORE: Coded(np.arange(len(tally)) % len(ranges), ranges)})
    reference = perhaps("1") if criterion.supports("against reference") else None
    return tally, replace(
        CONTEXT,
        min_size=random.choice([0, 1, 10]),
        hide_below=random.choice([0, 5]),
        reference=reference,
        side=perhaps(random.choice(["above", "below"])) if reference and criterion.comparison == "gap" else None,
        sequential=random.random() < 0.3,
        direction=perhaps(random.choice(criterion.directions_under(bool(reference)))),
        limit=perhaps(random.choice([0, 0.2])),
        confidence=random.choice([0.5, 0.95, 0.999999]),
    )


def check_well_formed(criterion, tally, context):
    found = criterion.measure_tally(tally, context)
    least, most = criterion.range_under(context.reference is not None)
    assert least <= found.interval[0] <= float(found.lower) <= float(found.upper) <= found.interval[1] <= most
    assert found.p_value is None or 0 <= found.p_value <= 1
    brief = criterion.measure_tally(tally, replace(context, brief=True))
    assert (brief.lower, brief.upper) == (found.lower, found.upper)
    assert found.explanation or found.pair or len(found.rates) < 2
    for rate in found.rates:
        assert all(math.isfinite(field) for field in astuple(rate) if isinstance(field, float))
        if rate.comparison_interval:
            own = rate.difference if rate.ratio is None else rate.ratio
            assert rate.comparison_interval[0] - 1e-6 <= own <= rate.comparison_interval[1] + 1e-6
        if rate.interval:
            slack = ROUNDING * (1 + abs(rate.rate))
            assert rate.interval[0] - slack <= rate.rate <= rate.interval[1] + slack


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NAMES)
def test_an_awkward_table_gives_nested_brackets_and_finite_figures(name):
    kind, random = registry.find("criteria", name), np.random.default_rng(NAMES.index(name))
    arguments = {"of": "x"} if "of" in kind.model_fields else {}
    if "at" in kind.model_fields:
        arguments["at"] = 0.9
    if "label" in kind.model_fields and not name.startswith("accuracy"):
        arguments["label"] = "1"
    for _ in range(12):
        check_well_formed(kind(**arguments), *awkward(random, kind(**arguments)))
