"""Fitting a table of points. Axes: t is a target, s the stratum, y the outcome, z the decision and i the row.

A round has two stages. The first estimates, out of fold, what the inputs say about each stratum. The second only
chooses how much to lean on those estimates: a few numbers, which cannot overfit as a whole table would. What matters
is the estimate near the boundary between decisions, and that moves, so there are several rounds.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from fairspec.sdk.backend import Backend
from fairspec.sdk.postprocessor import ConflictError, Plan, Population, PostProcessor, Program
from fairspec.sdk.tables import FloatArray
from fairspec_points import trends
from fairspec_points.boundary import closeness
from fairspec_points.directions import Directions
from fairspec_points.family import Family
from fairspec_points.regression import Regression
from fairspec_points.search import Search, Trial
from fairspec_points.steps import Stepper
from fairspec_points.table import Table

_ROUNDS = 3
_POOLINGS = 3  # pooling one input's bins moves the others' points, which may then need pooling too
_ESTIMATED_SHARE = 0.5  # of the rows lie within the width of the kernel that weights the estimates


class Points(PostProcessor):
    any_inputs = True
    uses_chance = False
    follows_trends = True

    def __init__(self, population: Population, backend: type[Backend], progress: Callable[[str], None]) -> None:
        super().__init__(population, backend, progress)
        self.examples = examples = population.examples
        self.weight_i = examples.weight_i / examples.weight_i.sum()
        self.regression = Regression(population.inputs, examples.inputs, self.weight_i, examples.draw_i)
        self.found: list[Trial] = []
        described = zip(population.inputs, self.regression.shares)
        self.trending = {j: (one.trend, share_b) for j, (one, share_b) in enumerate(described) if one.trend}

    def solve(self, program: Program, rough: bool = False) -> Plan:
        """Return the plan of the best table found. If that does not meet the program, it is not `met`."""
        stepper = Stepper(program, self.examples, self.backend)
        if rows := stepper.conflict(self.examples.mass_sy):
            raise ConflictError(rows)
        start = _best(trial.under(stepper) for trial in self.found) if self.found else None
        start = start if start and start.useful else None
        regression = self._following_trends(stepper) if self.trending else self.regression
        best = _best(self._rounds(regression, stepper, start, rough, careful=True))
        if not (best.sound or rough):
            # The held-out counts of a tiny group are mostly luck, and chasing them can throw all utility away.
            best = _best([best, _best(self._rounds(regression, stepper, None, rough, careful=False))])
        # The search is local, and can end below a table that is already known, or one that needs no input.
        for rival in filter(None, [] if rough else [start, self._by_scores(stepper)]):
            if rival.rank() < best.rank():
                search = self._search(rival.family, stepper, judged=True, careful=True)
                best = _best([best, _best(search.trials(rival.place_d, rough=False))])
        self.found = [*self.found[:1], best]
        return best.plan

    def _following_trends(self, stepper: Stepper) -> Regression:
        """Pool the bins in which the best free table goes against a trend, so that the other points make up for it."""
        family, place_d = self._family(self.regression, stepper, self._unruled(stepper))
        search = self._search(replace(family, trending={}), stepper, judged=False, careful=True)
        free = _best(search.trials(place_d, rough=True))
        joined = {j: np.zeros(len(trend.bins) - 1, bool) for j, (trend, _) in self.trending.items()}
        regression = self.regression
        for _ in range(_POOLINGS):
            family, _ = self._family(regression, stepper, free.total_zi)
            lines = np.split(family.lines(free.place_d), family.starts[1:])
            for j, (trend, share_b) in self.trending.items():
                joined[j] |= trends.broken(trend, lines[j], share_b)
            regression = self.regression.pooled(joined)
        return regression

    def _rounds(
        self, regression: Regression, stepper: Stepper, start: Trial | None, rough: bool, careful: bool
    ) -> Iterator[Trial]:
        """Yield the tables of each round, from `start` or else from the best decisions with no rules."""
        total_zi = start.total_zi if start else self._unruled(stepper)
        rounds = 1 if rough or not self.population.inputs else _ROUNDS - bool(start)
        for left in reversed(range(rounds)):
            self.progress(f"points, round {rounds - left} of {rounds}")
            family, place_d = self._family(regression, stepper, total_zi)
            # A pass over a large population is dear, so only the last round makes any.
            judged = not (self.population.sample and (left or rough))
            for trial in self._search(family, stepper, judged, careful).trials(place_d, rough or left > 0):
                if judged or rough:
                    yield trial
            total_zi = trial.total_zi

    def _by_scores(self, stepper: Stepper) -> Trial | None:
        """Return about the best table that gives no input any points."""
        if not self.population.inputs:
            return None
        family, place_d = self._family(self._plain_regression, stepper, self._unruled(stepper))
        return _best(self._search(family, stepper, judged=False, careful=True).trials(place_d, rough=True))

    @cached_property
    def _plain_regression(self) -> Regression:
        examples = self.examples
        scores = replace(examples.inputs, bin_ji=examples.inputs.bin_ji[:0])
        return Regression((), scores, self.weight_i, examples.draw_i)

    def _utility(self, stepper: Stepper) -> FloatArray:
        """Return one person's, shape (y, z). This sum holds whether or not the strata overlap."""
        return np.einsum("syz,s->yz", stepper.program.utility_syz, self.examples.mass_sy.sum(axis=1))

    def _unruled(self, stepper: Stepper) -> FloatArray:
        return self._utility(stepper).T @ self.examples.inputs.score_yi

    def _family(self, regression: Regression, stepper: Stepper, total_zi: FloatArray) -> tuple[Family, FloatArray]:
        """Return the tables of an estimate that is best near these totals' boundary, and the place most like them."""
        directions, score_yi = Directions.of(stepper.program), self.examples.inputs.score_yi
        near_i = self.weight_i * closeness(total_zi, _ESTIMATED_SHARE)
        estimate = regression.fit(directions.targets(self.examples), near_i)
        family = Family(
            estimate, directions.basis_dtz, self._utility(stepper), score_yi, self.regression.starts, self.trending
        )
        return family, family.nearest(total_zi, near_i)

    def _search(self, family: Family, stepper: Stepper, judged: bool, careful: bool) -> Search:
        return Search(family, stepper, self.examples, self.population.tally if judged else None, careful)

    def decider(self, prior_sz: FloatArray) -> Table:
        return self.found[-1].table


def _best(trials: Iterable[Trial]) -> Trial:
    return min(trials, key=Trial.rank)
