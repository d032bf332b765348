"""A selection in stages: who reached each one, and how much of the overall ratio each one causes.

A group's overall pass rate is the product of its rates at the stages, so for a group g beside a group h

    share[stage] = ln(rate[stage, g] / rate[stage, h]) / ln(rate[overall, g] / rate[overall, h])

and the stages' shares sum to 1.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from fairspec.audit.decisions import outcome_labels
from fairspec.audit.report import DecisionNote, Finding
from fairspec.binding.binder import Binder
from fairspec.binding.cells import Cells
from fairspec.binding.conditions import Test
from fairspec.binding.fields import Flaw
from fairspec.core.expressions import Expr
from fairspec.core.tables import BoolArray, FloatArray
from fairspec.core.text import fold
from fairspec.core.wording import people
from fairspec.diagnostics import error
from fairspec.guards import Concern
from fairspec.guards.table import SKIPPED_STAGE
from fairspec.language.conditions import Condition, Logic
from fairspec.language.policy import Policy, Rule
from fairspec.language.words import Word, spell

_PASSED = "passed"
_OVERALL = "overall"
_EQUAL_RATES = 1e-9  # an overall ratio whose logarithm is nearer to 0 than this leaves nothing to share out


@dataclass(frozen=True)
class Stage:
    """One stage or, with no `earlier` ones, all of them together. `test` says who passes it."""

    note: DecisionNote
    test: Test
    earlier: Mapping[str, Test]
    every: Mapping[str, Test]

    @property
    def keys(self) -> tuple[Expr, ...]:
        """Every stage has the keys of all, so that one query answers them."""
        return tuple(key for test in self.every.values() for key in test.keys)

    def reached_c(self, cells: Cells, covered_c: BoolArray) -> BoolArray:
        """Return the covered cells that passed every earlier stage."""
        reached_c = left_c = covered_c
        for position, (name, test) in enumerate(self.every.items()):
            if position:
                self._refuse_no_result(position, cells, left_c)
            left_c = test.read(cells, left_c)
            if name in self.earlier:
                reached_c = left_c
        return reached_c

    def _refuse_no_result(self, position: int, cells: Cells, reached_c: BoolArray) -> None:
        """The usual hint, `column != blank`, would also drop everyone whom an earlier stage rejected."""
        name, test = list(self.every.items())[position]
        before = Logic("and", tuple(one.condition for one in list(self.every.values())[:position]))
        surely_c, possibly_c = test.bounds(cells)
        for judge in test.judges.values():
            column = judge.field.column
            blank_c = reached_c & possibly_c & ~surely_c & (judge.verdicts(cells) == Flaw.BLANK)
            hint = (
                f"to count them as not passing, write `{spell(name)} = {spell(column.name)} != blank and "
                f"({test.condition})`; to leave them out, add `not ({before} and {spell(column.name)} == blank)` "
                "to the rule's `where`"
            )
            cells.refuse(blank_c, "blank", column, f"is blank for people who reached the stage `{name}`", hint)

    def concerns(self, cells: Cells, counted_c: BoolArray, people_c: FloatArray) -> Iterator[Concern]:
        """Whoever gets in by another way counts as rejected, so a favour to one group would not be seen."""
        *_, (name, last) = self.every.items()
        skipped_c = counted_c & last.bounds(cells)[0] & ~self.test.bounds(cells)[0]
        if self.note.overall and skipped_c.any():
            count = people(people_c[skipped_c].sum())
            yield SKIPPED_STAGE.found(f"{count} people pass `{name}` without passing every stage before it")


def stage_labels(policy: Policy, binder: Binder, rule: Rule) -> tuple[str, str]:
    """Return the decisions of those who pass a stage and of the others. Beside outcomes, they are the outcomes' own."""
    if not (rule.criterion.needs.decision and rule.criterion.shares_labels):
        return _PASSED, "not passed"
    others = [label for label in outcome_labels(binder) if fold(label) not in map(fold, policy.favourable)]
    if len(policy.favourable) != 1 or len(others) != 1:
        message = f"`{rule.name}` compares each stage with the outcome, and cannot tell which outcome deserves to pass"
        raise error("no-favourable", message, rule.span, "give the outcome two labels, and name one as `favourable`")
    return policy.favourable[0], others[0]


def stages_of(binder: Binder, conditions: Mapping[Word, Condition]) -> list[Stage]:
    """Return each stage in order, and then all of them together."""
    every = {str(name): binder.test(condition) for name, condition in conditions.items()}
    stages = []
    for position, (name, condition) in enumerate(conditions.items()):
        note = DecisionNote("stage", str(name), str(condition), position)
        stages.append(Stage(note, every[name], dict(list(every.items())[:position]), every))
    together = Logic("and", tuple(conditions.values()))
    note = DecisionNote("stage", _OVERALL, str(together), len(stages), overall=True)
    return [*stages, Stage(note, binder.test(together), {}, every)]


def with_shares(findings: Sequence[Finding]) -> list[Finding]:
    """Give each stage's finding its part in the overall ratio. Only figures that the findings show are used."""
    funnels: dict[object, list[int]] = defaultdict(list)
    for place, finding in enumerate(findings):
        if finding.decision and finding.decision.kind == "stage":
            others = tuple(value for name, value in finding.parts.items() if fold(name) != "stage")
            funnels[finding.rule, finding.across, others].append(place)
    found = list(findings)
    for places in funnels.values():
        for place, finding in zip(places, _shared_out([findings[place] for place in places])):
            found[place] = finding
    return found


def _shared_out(funnel: Sequence[Finding]) -> Iterator[Finding]:
    """The last of `funnel` is the overall finding."""
    *stage_rates, overall = every = [_pass_rates(finding) for finding in funnel]
    compared = {rate.group for rate in funnel[-1].rates if rate.compared}
    groups = [
        group
        for group, rate in overall.items()
        if all(group in rates for rates in stage_rates) and math.isclose(rate, math.prod(r[group] for r in stage_rates))
    ]
    against = funnel[-1].reference or max(compared.intersection(groups), key=lambda g: (overall[g], g), default=None)
    if against not in groups or not overall[against]:
        yield from funnel
        return
    for finding, rates in zip(funnel, every):
        ratios = {group: rates[group] / rates[against] for group in groups}
        whole = {group: math.log(overall[group] / overall[against]) for group in groups if overall[group]}
        shares = {group: math.log(ratios[group]) / log for group, log in whole.items() if abs(log) > _EQUAL_RATES}
        assert finding.decision
        yield replace(finding, decision=replace(finding.decision, against=against, ratios=ratios, shares=shares))


def _pass_rates(finding: Finding) -> dict[str, float]:
    if finding.label != _PASSED:
        return {}
    return {rate.group: rate.count / rate.among for rate in finding.rates if rate.count is not None and rate.among}
