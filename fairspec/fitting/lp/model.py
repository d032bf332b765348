"""The Pyomo model of a policy. Axes: s is the stratum, g a rule's group, y the outcome and z the decision.

Its variables are the expected counts `count[s, y, z]`, so its size does not depend on the number of rows.
Each rule across each grouping adds one block of constraints.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from pyomo.core import Block, ConcreteModel, Constraint, Objective, Param, Var, maximize, quicksum, value
from pyomo.repn.standard_repn import generate_standard_repn
from scipy import sparse

from fairspec.core.brackets import Direction
from fairspec.core.tables import BoolArray, Counts, FloatArray, IntArray
from fairspec.core.tallies import Axis, Coded, Tally
from fairspec.diagnostics import PluginError
from fairspec.measure.criteria import Context, Criterion
from fairspec.measure.expected import Expected
from fairspec.methods.programs import Plan, Program

_NUDGE = 1e-4  # constraints are linear in the limit, so any small step gives the exact slope


@dataclass(frozen=True)
class Requirement:
    """A rule across a grouping. `group_s` is each stratum's index into `groups`, or −1 if it is in none.

    Under `given`, `control_s` is each stratum's control.
    """

    name: str
    criterion: Criterion
    direction: Direction
    limit: float
    groups: tuple[str, ...]
    group_s: IntArray
    context: Context
    control_s: IntArray | None = None
    has_margin: bool = True

    def excess(self, value: float) -> float:
        """Return how far a value is past the limit, which is negative if it is within."""
        return value - self.limit if self.direction == "<=" else self.limit - value

    def table(self, strata: Counts) -> Counts:
        """Sum a table of strata into this rule's groups."""
        sums = np.zeros((2, len(self.groups) + 1, *strata.count_gyz.shape[1:]))
        np.add.at(sums[0], self.group_s, strata.count_gyz)
        np.add.at(sums[1], self.group_s, strata.square_gyz)
        if not self.criterion.reads_outcomes:
            return Counts(self.groups, ("any",), strata.predictions, *sums[:, :-1].sum(axis=2, keepdims=True))
        return Counts(self.groups, strata.outcomes, strata.predictions, *sums[:, :-1])

    def tally(self, strata: Counts) -> Tally:
        """The same, as a tally, with the controls if there are any."""
        if self.control_s is None:
            return Tally.of(self.table(strata))
        mine = np.flatnonzero(self.group_s >= 0)
        own = replace(
            self,
            groups=tuple(map(str, mine)),
            group_s=np.where(self.group_s >= 0, np.cumsum(self.group_s >= 0) - 1, -1),
        )
        tally = Tally.of(own.table(strata))
        stratum_c = mine[tally.axes[Axis.GROUP].code_c]
        controls = Coded(self.control_s[stratum_c], list(map(str, range(self.control_s.max() + 1))))
        axes = {**tally.axes, Axis.GROUP: Coded(self.group_s[stratum_c], self.groups), Axis.CONTROL: controls}
        return Tally(axes, tally.sums).onto(*axes)


class Model:
    """`estimate` is a table of strata. `risk`, `caution` and `previous` are as in `Expected`."""

    def __init__(
        self,
        requirements: Sequence[Requirement],
        utility_y: FloatArray,
        estimate: Counts,
        risk: float = 0.0,
        caution: float = 1.0,
        previous: "Model | None" = None,
    ) -> None:
        self.requirements, self.shape = requirements, estimate.count_gyz.shape
        self.utility_syz = np.broadcast_to(np.diag(utility_y) / estimate.count_gyz.sum(), self.shape)
        self.pyomo = ConcreteModel("fairspec")
        self.pyomo.expected = Var(*map(range, self.shape), bounds=(0, None), dense=False)
        self.pyomo.requirement = Block(range(len(requirements)))
        self.expected: list[Expected] = []
        for at, requirement in enumerate(requirements):
            block = self.pyomo.requirement[at]
            block.limit = Param(mutable=True, initialize=requirement.limit)
            expected = Expected(
                block,
                self._totaller(requirement),
                requirement.table(estimate),
                requirement.direction,
                block.limit,
                requirement.context,
                risk / sum(one.has_margin for one in requirements) if requirement.has_margin else 0.0,
                caution,
                previous and previous.pyomo.requirement[at],
                tally=None if requirement.control_s is None else requirement.tally(estimate),
            )
            if expected.counts.count_gyz.any():  # a fold may hold all of a small rule's people
                requirement.criterion.constrain(expected)
            self.expected.append(expected)
        blocks = list(self.pyomo.requirement.items())
        self.rows = [(at, row) for at, block in blocks for row in block.component_data_objects(Constraint, active=True)]
        self.helpers = [helper for _, block in blocks for helper in block.component_data_objects(Var)]

    def _totaller(self, requirement: Requirement) -> Any:
        strata_g: list[list[int]] = [[] for _ in range(len(requirement.groups) + 1)]
        for s, g in enumerate(requirement.group_s):
            strata_g[g].append(s)

        def total(group: int, mask_yz: BoolArray, control: int | None = None) -> Any:
            control_s = None if control is None else requirement.control_s
            strata = [s for s in strata_g[group] if control_s is None or control_s[s] == control]
            cells = np.argwhere(np.broadcast_to(mask_yz, self.shape[1:])).tolist()
            return quicksum(self.pyomo.expected[s, y, z] for s in strata for y, z in cells)

        return total

    @property
    def demands_equal_rates(self) -> bool:
        """Whether the margin takes up all the room that some limit leaves between two groups."""
        return any(one.shortfalls and one.caution == 1 and one.context.reference is None for one in self.expected)

    def add_objective(self) -> None:
        cells = zip(np.argwhere(self.utility_syz).tolist(), self.utility_syz[self.utility_syz != 0].tolist())
        self.pyomo.utility = Objective(
            expr=quicksum(u * self.pyomo.expected[tuple(at)] for at, u in cells), sense=maximize
        )

    @cached_property
    def program(self) -> Program:
        _, outcomes, labels = self.shape
        counts = self.utility_syz.size
        places = {id(count): (s * outcomes + y) * labels + z for (s, y, z), count in self.pyomo.expected.items()}
        places |= {id(helper): counts + at for at, helper in enumerate(self.helpers)}
        coefficients, columns, starts, bounds = [], [], [0], []
        for at, row in self.rows:
            linear = generate_standard_repn(row.body, quadratic=False)
            if not linear.is_linear():
                raise PluginError(
                    f"the criterion of `{self.requirements[at].name}` added a constraint that is not linear"
                )
            coefficients += linear.linear_coefs
            columns += [places[id(variable)] for variable in linear.linear_vars]
            starts.append(len(columns))
            bounds.append(np.subtract(_bounds(row), linear.constant))
        shape = len(self.rows), counts + len(self.helpers)
        matrix = sparse.csr_array((np.array(coefficients, float), np.array(columns, int), starts), shape).tocsc()
        row_lower, row_upper = np.reshape(bounds, (-1, 2)).T
        lower, upper = np.reshape([_bounds(helper) for helper in self.helpers], (-1, 2)).T
        no_utility = np.zeros(len(self.helpers))
        return Program(
            self.utility_syz, matrix[:, :counts], no_utility, matrix[:, counts:], lower, upper, row_lower, row_upper
        )

    def adopt(self, plan: Plan) -> None:
        """Give the variables a plan's values."""
        for cell, count in self.pyomo.expected.items():
            count.set_value(float(plan.count_syz[cell]), skip_validation=True)
        for helper, found in zip(self.helpers, plan.helpers):
            helper.set_value(float(found), skip_validation=True)

    def prices(self, plan: Plan) -> Sequence[float | None]:
        """Return each requirement's utility per unit of loosening, from the duals of an adopted plan."""
        if plan.duals_r is None:
            return [None] * len(self.requirements)
        prices = [0.0] * len(self.requirements)
        for (at, row), dual in zip(self.rows, plan.duals_r):
            if dual:
                requirement, limit, slacks = self.requirements[at], self.pyomo.requirement[at].limit, []
                for step in (_NUDGE if requirement.direction == "<=" else -_NUDGE, 0):
                    limit.set_value(requirement.limit + step)
                    slacks.append(value(row.body) - _bounds(row)[int(dual < 0)])
                if np.isfinite(slacks).all():
                    prices[at] += float(dual * (slacks[0] - slacks[1]) / _NUDGE)
        return [max(0.0, price) for price in prices]


def _bounds(part: Any) -> tuple[float, float]:
    return -np.inf if part.lb is None else part.lb, np.inf if part.ub is None else part.ub
