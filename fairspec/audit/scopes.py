"""The people whom a finding is about, by group, with every row accounted for. Suffixes: c is the cell, g the group."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np

from fairspec.audit.accounts import Step, account, count_people
from fairspec.audit.blanks import read_early
from fairspec.audit.parts import Part, by_columns, by_period, refuse_too_many_parts
from fairspec.audit.plan import Question
from fairspec.audit.report import Account, LeftOut
from fairspec.core import limits
from fairspec.core.expressions import Blank
from fairspec.core.tables import BoolArray, FloatArray, IntArray, sums_by
from fairspec.core.text import fold
from fairspec.core.wording import people
from fairspec.data.binder import names_in
from fairspec.data.cells import Cells
from fairspec.data.conditions import columns_of
from fairspec.data.inferred import Inferred
from fairspec.data.intersections import intersect, joint_name, refuse_too_many
from fairspec.data.names import BLANK, MARKERS, Named, distinct, is_total
from fairspec.data.variables import Variable
from fairspec.diagnostics import error, suggest
from fairspec.language.settings import Evidence
from fairspec.language.words import span_of, spell

MOST_EMPTY_LISTED = 100
REJECTED = "not passing an earlier stage"
WITHDRAWN = "withdrawing before the end of this stage"


@dataclass(frozen=True, eq=False)
class Scope:
    """`steps` lead from all the cells to those that the rule covers. `named` has each group of the grouping."""

    question: Question
    cells: Cells
    steps: tuple[Step, ...]
    part: Part
    named: tuple[Named, ...]
    day_c: IntArray
    """Each cell's day as an ordinal; not above 0 if it has none, or the rule reads no time."""
    today: date
    searched: tuple["Scope", ...] = ()
    """Under `any K of`, each searched group's own scope."""
    parent: "Scope | None" = None
    span: "Scope | None" = None

    @property
    def whole(self) -> "Scope":
        """The scope of all the rule's parts together, over all the cells."""
        return self.parent or self

    @property
    def over_time(self) -> "Scope":
        """The scope of every period together, those that `last` leaves out too."""
        return self.span or self

    @cached_property
    def evidence(self) -> Evidence:
        return self.question.evidence(self.today)

    @property
    def as_of(self) -> date:
        """The last day that the rule can know of: today or, under `outcome_delay`, that much earlier."""
        return _as_of(self.question, self.today)

    @property
    def values(self) -> dict[str, str]:
        """This finding's value for each name after `per`, in their order."""
        decision = self.question.decision
        own: dict[str, str] = {decision.kind: decision.name} if decision else {}
        found = ((per.name, own.get(per.kind) or self.part.values.get(per.name)) for per in self.question.rule.splits)
        return {str(name): value for name, value in found if value is not None}

    @property
    def _witness(self) -> "Scope":
        """The scope in which every group must have somebody. In a census, a grade or a site may truly lack one."""
        return self.whole if self.evidence.census and self.question.split_by else self

    def narrowed(self, kept_c: BoolArray) -> "Scope":
        cell_n = self.part.cell_n
        return replace(self, part=replace(self.part, cell_n=cell_n[kept_c[cell_n]]), parent=self.whole)

    def alone(self) -> "Scope":
        """Return this scope with its part's cells only, so that the work on many parts grows with their cells."""
        cell_n = self.part.cell_n
        if len(cell_n) == len(self.cells):
            return self
        return replace(
            self,
            cells=replace(self.cells, tally=self.cells.tally.take(self._own_c)),
            steps=tuple((reason, left_c[cell_n]) for reason, left_c in self.steps),
            part=replace(self.part, cell_n=np.arange(len(cell_n))),
            named=tuple(replace(named, code_c=named.code_c[cell_n]) for named in self.named),
            day_c=self.day_c[cell_n],
        )

    @property
    def _own_c(self) -> BoolArray:
        own_c = np.zeros(len(self.cells), bool)
        own_c[self.part.cell_n] = True
        return own_c

    @cached_property
    def covered_c(self) -> BoolArray:
        return self._own_c & self.steps[-1][1]

    @property
    def occupied_c(self) -> BoolArray:
        """The covered cells that have somebody in them."""
        return self.covered_c & self.question.binder.amounts.occupied_c(self.cells)

    @cached_property
    def used_c(self) -> BoolArray:
        """The covered cells whose group is known."""
        return np.logical_and.reduce([self.covered_c, *(named.code_c != BLANK for named in self.named)])

    @cached_property
    def counted_c(self) -> BoolArray:
        """The used cells that have somebody in them."""
        return self.used_c & self.occupied_c

    @property
    def weight_c(self) -> FloatArray:
        return self.question.binder.amounts.weight_c(self.cells)

    @cached_property
    def _intersection(self) -> tuple[IntArray, list[tuple[int, ...]]]:
        code_c, combinations = intersect([named.code_c for named in self.named], self.counted_c)
        refuse_too_many(len(combinations), limits.GROUPS, self.question.grouping, "groups")
        return code_c, combinations

    @property
    def group_c(self) -> IntArray:
        return self._intersection[0]

    @property
    def combinations(self) -> list[tuple[int, ...]]:
        return self._intersection[1]

    def name(self, combination: Sequence[int], inferred: str = "") -> str:
        """`inferred` is the value of the group that is given by probabilities, if there is one."""
        return joint_name([named.names[code] or inferred for named, code in zip(self.named, combination)])

    @cached_property
    def groups(self) -> tuple[str, ...]:
        return tuple(map(self.name, self.combinations))

    @cached_property
    def weight_g(self) -> FloatArray:
        return sums_by(self.group_c[self.counted_c], self.weight_c[self.counted_c])

    @cached_property
    def reference(self) -> str | None:
        """The group that the others are compared against, which may have nobody here.

        It is None unless the rule has a reference clause, even if its group declares a `reference`.
        """
        if not self.question.rule.reference:
            return None
        parts = []
        for variable, group, named in zip(self.question.groups, self.question.declarations, self.named):
            names = variable.compared if isinstance(variable, Inferred) else named.names
            wanted = group.reference or ""
            if not (found := [name for name in names if fold(name) == fold(wanted)]):
                message = f"{self.cells.source.name}: nobody is in the reference group, `{wanted}`"
                raise error("absent-value", message, span_of(wanted), suggest(wanted, names))
            parts += found
        return joint_name(parts)

    @cached_property
    def _large(self) -> set[str]:
        """The groups that are not under `exclude_below`. The comparison is exact for whole counts."""
        least = self.evidence.exclude_below
        large_g = self.weight_g * least.denominator >= self.weight_g.sum() * least.numerator
        return set(itertools.compress(self.groups, large_g))

    @cached_property
    def included_g(self) -> BoolArray:
        """The groups that `exclude_below` leaves in. One that dwindles in a period is not thereby left out."""
        kept = {self.reference, *self._large}
        if not kept.issuperset(self.groups):
            kept |= self.over_time._large
        return np.array([group in kept for group in self.groups], bool)

    @property
    def empty(self) -> list[str]:
        """The bins and intersections with nobody in them."""
        ranges = [
            range(len(named.names)) if group.bins else distinct(named.code_c[self.used_c])
            for group, named in zip(self.question.declarations, self.named)
        ]
        present = set(self._intersection[1])
        missing = (combination for combination in itertools.product(*ranges) if combination not in present)
        return list(map(self.name, itertools.islice(missing, MOST_EMPTY_LISTED))) if present else []

    @cached_property
    def absent(self) -> list[str]:
        """The declared values with nobody in them, but for those that a condition leaves out by name."""
        if self._witness is not self:
            return self._witness.absent
        tests = self.question.conditions
        found = []
        for variable, group, named in zip(self.question.groups, self.question.declarations, self.named):
            present = set(map(fold, variable.names if isinstance(variable, Inferred) else named.among(self.counted_c)))
            missing = [value for value in (*(group.values or ()), *group.recode) if fold(value) not in present]
            found += [
                str(v) for v in missing if not any(test.rules_out(v, columns_of(variable.keys)) for test in tests)
            ]
        return found

    @cached_property
    def _expected(self) -> list[list[str]]:
        """Each variable's names that the data has, but for those that are left out by a test of their own column."""
        expected = []
        least = float(self.evidence.exclude_below) * self.weight_c.sum()
        for variable, named in zip(self.question.groups, self.named):
            wanted_c = named.code_c != BLANK
            own = columns_of(variable.keys)
            for test in self.question.conditions:
                wanted_c &= test.bounds(self.cells, lambda judge: columns_of(judge.keys) <= own)[1]  # noqa: B023
            weights = sums_by(named.code_c[wanted_c], self.weight_c[wanted_c], len(named.names))
            names = (name for name, weight in zip(named.names, weights) if weight > 0 and weight >= least)
            expected.append([name for name in names if not (is_total(name) or fold(name) in MARKERS)])
        return expected

    @property
    def filtered(self) -> list[str]:
        """The groups that the data has and the finding lacks, though nothing in the policy names them to leave out."""
        if self._witness is not self:
            return self._witness.filtered
        if self.part.values and self.question.rule.criterion.grouped and len(self.groups) < 2:
            return []  # the lack of a comparison has its own note, and accepting this guard would not mend it
        found: list[str] = []
        for expected, named in zip(self.whole._expected, self.named):
            accounted_for = {*named.among(self.counted_c), *self.absent}
            found += [name for name in expected if name not in accounted_for]
        return found

    @cached_property
    def _everyone(self) -> Account:
        return account(self.question.binder, self.cells, ())

    @property
    def account(self) -> Account:
        """The rows of other parts go first, so that every later reason counts this part's rows only."""
        question, own = self.question, self.alone()
        unknown = f"unknown {' or '.join(question.grouping)}", own.used_c
        found = account(question.binder, own.cells, [*own.steps, unknown])
        everyone = self.whole._everyone
        if found.read == everyone.read:
            return found
        others = LeftOut(
            f"another {' or '.join(question.split_names) or 'part'}",
            everyone.read - found.read,
            everyone.people - count_people(question.binder, own.cells, own.cells.all_c),
        )
        return replace(found, read=everyone.read, left_out=(others, *found.left_out))


def scopes(question: Question, cells: Cells, today: date, searched: Sequence[Cells] = ()) -> list[Scope]:
    """Return one scope or, under `per`, one for each value or period. `cells` need only have the question's keys.

    `searched` are the answers to a search's further queries.
    """
    binder = question.binder
    steps = _steps(question, cells, today)
    covered_c = steps[-1][1]
    binder.amounts.validate(cells, covered_c)
    occupied_c = covered_c & binder.amounts.occupied_c(cells)
    if question.case:
        hint = "every row needs its case; fill in a column that has it only on each case's first row"
        blank_c = cells.codes(Blank(question.case.column)).astype(bool)
        cells.refuse(occupied_c & blank_c, "blank", question.case.column, "is blank", hint)
    day_c = question.time.read(cells, occupied_c) if question.time else np.zeros(len(cells), np.intp)
    spans = {
        span: list(by_period(question, span, day_c, occupied_c, _as_of(question, today))) if question.period else [span]
        for span in by_columns(question, cells, occupied_c)
    }
    parts = list(itertools.chain(*spans.values()))
    refuse_too_many_parts(question, parts, lambda part: part.name)
    judged_c = np.zeros(len(cells), bool)
    for part in parts:
        judged_c[part.cell_n] = True
    groups = tuple(_read_group(question, variable, cells, occupied_c & judged_c, today) for variable in question.groups)
    columns = tuple(scopes(alone, own, today)[0] for alone, own in zip(question.searched, searched))
    whole = Scope(question, cells, steps, Part(np.arange(len(cells))), groups, day_c, today, columns)
    if not question.split_names:
        return [whole]
    if not parts:
        return [whole.narrowed(judged_c)]
    found = []
    for span, own_parts in spans.items():
        over_time = replace(whole, part=span, parent=whole).alone() if question.period else None
        found += [replace(whole, part=part, parent=whole, span=over_time) for part in own_parts]
    return found


def _as_of(question: Question, today: date) -> date:
    return date.fromordinal(max(1, today.toordinal() - question.delay_days))


def _steps(question: Question, cells: Cells, today: date) -> tuple[Step, ...]:
    stage, kept, data = question.stage, question.binder.kept, question.binder.data
    steps = []
    due_c = cells.all_c
    if question.delay_days and question.time:
        due_c = question.time.read(cells, ~cells.all_c) <= _as_of(question, today).toordinal()
        steps.append((f"being too recent for an outcome (under {question.delay_days:,} days old)", due_c))
    if kept is None:
        kept_c = due_c
    elif stage:
        kept_c = stage.admitted_c(kept, cells, due_c)
    else:  # where outcomes come late, their blanks leave people out only of the rules that wait for them
        to_come = names_in(data.outcome) if data.outcome_delay and not question.delay_days else ()
        kept_c = read_early(kept, cells, due_c, list(to_come))
    steps.append((f"not `{kept and kept.condition}`", kept_c))
    if where := question.where:
        idle_c = question.quantity.blank_c(cells) if question.quantity else None
        left_c = stage.admitted_c(where, cells, steps[-1][1]) if stage else where.read(cells, steps[-1][1], idle_c)
        steps.append((f"not `{question.rule.where}`", left_c))
    if stage and not stage.note.overall:
        progress = stage.progress(question.conditions, cells, steps[-1][1])
        reached_c = steps[-1][1] & (progress.passed_c >= stage.note.position)
        steps.append((REJECTED, reached_c | progress.withdrawn_c))
        stayed_c = ~progress.withdrawn_c | (progress.passed_c > stage.note.position)
        steps.append((WITHDRAWN, reached_c & stayed_c))
    return tuple(steps)


def _read_group(question: Question, variable: Variable, cells: Cells, occupied_c: BoolArray, today: date) -> Named:
    named = variable.read(cells, occupied_c)
    if question.evidence(today).max_unknown is None and (blank_c := occupied_c & (named.code_c == BLANK)).any():
        people_c, weight_c = question.binder.amounts.people_c(cells), question.binder.amounts.weight_c(cells)
        way = question.way_to_set("max_unknown", math.ceil(100 * weight_c[blank_c].sum() / weight_c[occupied_c].sum()))
        problem = f"gives no group for {people(people_c[blank_c].sum())} of {people(people_c[occupied_c].sum())} people"
        if not question.has_own_evidence:
            name = spell(question.grouping[question.groups.index(variable)])
            way += f"; `--where '{name} != blank'` leaves them out of one run"
        hint = f"fill them in, delete a row of totals or units, or allow them with {way}"
        cells.refuse(blank_c, "blank", variable.column, problem, hint)
    return named
