"""Each stratum's prior q. Axes: c is the cell, s the stratum and z the decision."""

import itertools
from collections.abc import Sequence

import numpy as np

from fairspec.core.tables import FloatArray
from fairspec.data.binder import Binder
from fairspec.data.cells import Cells
from fairspec.data.conditions import Test
from fairspec.data.names import index_of
from fairspec.diagnostics import error, listing
from fairspec.fitting.strata import Strata
from fairspec.language.policy import Prior
from fairspec.repair.inputs import InputEntry


def prior_tests(priors: Sequence[Prior], binder: Binder) -> list[Test]:
    return [binder.test(prior.where) for prior in priors if prior.where]


def priors_of(
    priors: Sequence[Prior],
    tests: Sequence[Test],
    cells: Cells,
    strata: Strata,
    entries: Sequence[InputEntry],
    labels: Sequence[str],
) -> FloatArray:
    default = next((prior for prior in priors if prior.where is None), None)
    prior_sz, taken_s = np.tile(_shares(default, labels), (strata.size, 1)), np.zeros(strata.size, bool)
    for prior, test in zip((prior for prior in priors if prior.where), tests):
        if not strata.stratified:
            message = (
                "a prior for some people needs a repair that reads their group, and an outcome on every row or none"
            )
            raise error("bad-prior", message, prior.span, "leave this prior out")
        holds_c, prior_z = test.read(cells, strata.among_c), _shares(prior, labels)
        inside_s, outside_s = (strata.sums(some_c.astype(float)) > 0 for some_c in (holds_c, ~holds_c))
        if not inside_s.any():
            raise error("bad-prior", "this prior holds for nobody in the data", prior.span)
        for bad_s, problem in (
            (inside_s & outside_s, "holds for only some of"),
            (inside_s & taken_s & (prior_sz != prior_z).any(axis=1), "differs from an earlier one for"),
        ):
            if bad_s.any():
                names = itertools.compress(entries[0].input.bins, bad_s)
                raise error("bad-prior", f"this prior {problem} {listing(names)}", prior.span)
        prior_sz[inside_s] = prior_z
        taken_s |= inside_s
    return prior_sz


def _shares(prior: Prior | None, labels: Sequence[str]) -> FloatArray:
    if prior is None or prior.weights is None:
        return np.full(len(labels), 1 / len(labels))
    prior_z = np.zeros(len(labels))
    for label, share in prior.weights.items():
        prior_z[index_of(label, labels)] = float(share)
    return prior_z
