"""A selection in stages: who reached each one, and how much of the overall ratio each one causes.

A group's overall pass rate is the product of its rates at the stages, so for a group g beside a group h

    share[stage] = ln(rate[stage, g] / rate[stage, h]) / ln(rate[overall, g] / rate[overall, h])

and the stages' shares sum to 1.

A test for blanks in a later stage's column, as in `where score != blank`, applies from that stage on. Whoever it
leaves out has *withdrawn*, and still counts in the stages that they finished. Overall they count at their own group's
pass rates in the remaining stages (Kaplan and Meier's estimate), which keeps the product true.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairspec.audit.blanks import read_early
from fairspec.audit.decisions import outcome_labels
from fairspec.audit.report import DecisionNote, Finding
from fairspec.core.expressions import Expr
from fairspec.core.tables import BoolArray, FloatArray, IntArray, sums_by
from fairspec.core.text import fold
from fairspec.core.wording import people
from fairspec.data.binder import Binder
from fairspec.data.cells import Cells
from fairspec.data.conditions import Test, columns_of
from fairspec.data.fields import Flaw
from fairspec.diagnostics import error, listing
from fairspec.guards import Concern
from fairspec.guards.table import SKIPPED_STAGE
from fairspec.language.conditions import Condition, Logic
from fairspec.language.policy import Policy, Rule
from fairspec.language.words import Word, spell
from fairspec.measure.series import quotient

_PASSED = "passed"
_OVERALL = "overall"
_EQUAL_RATES = 1e-9  # an overall ratio whose logarithm is nearer to 0 than this leaves nothing to share out


@dataclass(frozen=True)
class Progress:
    """How many stages each cell passed, and whether it then withdrew."""

    passed_c: IntArray
    withdrawn_c: BoolArray

    def chance_c(self, stages: int, weight_c: FloatArray, unit_c: IntArray) -> FloatArray:
        """Return each cell's chance of passing every stage, at the pass rates of its unit."""
        chance_c = (self.passed_c == stages).astype(float)
        onward_c = np.ones(len(weight_c))
        for position in reversed(range(stages)):
            left_c = self.withdrawn_c & (self.passed_c == position)
            judged_u = sums_by(unit_c, weight_c * ((self.passed_c >= position) & ~left_c))
            onward_c *= quotient(sums_by(unit_c, weight_c * (self.passed_c > position)), judged_u)[unit_c]
            chance_c[left_c] = onward_c[left_c]
        return chance_c


@dataclass(frozen=True)
class Stage:
    """One of `every` stage, or all of them together. `test` says who passes it."""

    note: DecisionNote
    test: Test
    every: Mapping[str, Test]

    @property
    def keys(self) -> tuple[Expr, ...]:
        """Every stage has the keys of all, so that one query answers them."""
        return tuple(key for test in self.every.values() for key in test.keys)

    @property
    def earlier(self) -> dict[str, Test]:
        """The stages that someone must pass to be judged here."""
        return {} if self.note.overall else dict(list(self.every.items())[: self.note.position])

    def admitted_c(self, condition: Test, cells: Cells, among_c: BoolArray, position: int = 0) -> BoolArray:
        """Return the cells that a condition keeps at a stage, where a later stage cannot yet be called blank."""
        so_far = [key for test in list(self.every.values())[: position + 1] for key in test.keys]
        later = columns_of(self.keys) - columns_of(so_far)
        return read_early(condition, cells, among_c, [column.name for column in later])

    def progress(self, conditions: Sequence[Test], cells: Cells, covered_c: BoolArray) -> Progress:
        """Follow the covered cells through the stages. `conditions` are those that choose the rule's rows."""
        passed_c = np.zeros(len(cells), np.intp)
        withdrawn_c = np.zeros(len(cells), bool)
        reached_c = covered_c
        for position, (name, test) in enumerate(self.every.items()):
            stayed_c = reached_c
            for condition in conditions:
                stayed_c = self.admitted_c(condition, cells, stayed_c, position)
            withdrawn_c |= reached_c & ~stayed_c
            self._refuse_no_result(name, cells, stayed_c)
            reached_c = test.read(cells, stayed_c)
            passed_c += reached_c
        return Progress(passed_c, withdrawn_c)

    def _refuse_no_result(self, name: str, cells: Cells, reached_c: BoolArray) -> None:
        test = self.every[name]
        surely_c, possibly_c = test.bounds(cells)
        for judge in test.judges.values():
            blank_c = reached_c & possibly_c & ~surely_c & (judge.verdicts(cells) == Flaw.BLANK)
            if blank_c.any():
                column = judge.field.column
                hint = (
                    f"{self._order_hint(name, cells, blank_c)}to count them as not passing, write `{spell(name)} = "
                    f"{spell(column.name)} != blank and ({test.condition})`; if they withdrew, add "
                    f"`{spell(column.name)} != blank` to the rule's `where`"
                )
                cells.refuse(blank_c, "blank", column, f"is blank for people who reached the stage `{name}`", hint)

    def _order_hint(self, name: str, cells: Cells, blank_c: BoolArray) -> str:
        """People with no result at one stage should have none at a later one."""
        names = list(self.every)
        later = names[names.index(name) + 1 :]
        rejecting = [one for one in later if (blank_c & ~self.every[one].bounds(cells)[1]).any()]
        if not rejecting:
            return ""
        return f"some of them were rejected at {listing(rejecting)}: are the stages in order? If they are, "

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
        stages.append(Stage(note, every[name], every))
    together = Logic("and", tuple(conditions.values()))
    note = DecisionNote("stage", _OVERALL, str(together), len(stages), overall=True)
    return [*stages, Stage(note, binder.test(together), every)]


def funnels_of(findings: Sequence[Finding]) -> list[list[int]]:
    """Return the places of the findings that follow the same people through the stages. The overall one is last."""
    funnels: dict[object, list[int]] = defaultdict(list)
    for place, finding in enumerate(findings):
        if finding.decision and finding.decision.kind == "stage":
            others = tuple(value for name, value in finding.parts.items() if fold(name) != "stage")
            funnels[finding.rule, finding.across, others].append(place)
    return list(funnels.values())


def with_shares(findings: Sequence[Finding]) -> list[Finding]:
    """Give each stage's finding its part in the overall ratio. Only figures that the findings show are used."""
    found = list(findings)
    for places in funnels_of(findings):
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
