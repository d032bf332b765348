"""`adjusting for`: a rule's controls, bound to the data, and the regression of each of its findings.

Suffixes: c is a cell of a scope or of the rule's whole count, and d a cell that the categories divide further.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairspec.audit.criteria import with_label
from fairspec.audit.decisions import Decisions, Shared
from fairspec.audit.lookups import CellFinder, deciding
from fairspec.audit.parts import read_whole
from fairspec.audit.plan import Question
from fairspec.audit.scopes import Scope
from fairspec.audit.tables import label_axes
from fairspec.core import limits, numbers
from fairspec.core.expressions import ONE, Expr, case, first_of, log, total, walk
from fairspec.core.queries import Query
from fairspec.core.tables import BoolArray, FloatArray, IntArray
from fairspec.core.tallies import Axis, combine
from fairspec.core.text import fold
from fairspec.data.binder import Binder
from fairspec.data.cells import Cells
from fairspec.data.fields import Flaw, Numbers
from fairspec.data.names import Named, meaning
from fairspec.data.variables import Variable
from fairspec.diagnostics import error
from fairspec.language.conditions import Control
from fairspec.language.words import spell
from fairspec.measure.design import ModelRows, Term
from fairspec.measure.effects import Family, regress
from fairspec.measure.measurement import FittedRegression
from fairspec.measure.rates import RateStatistic
from fairspec.measure.series import masks

Regressions = dict[str, FittedRegression]
"""One finding's, by the name of the series."""


def regressions(every: Sequence[tuple[Scope, Decisions | None]]) -> list[Regressions]:
    """Fit the models of some parts of one rule together. There are none if the decisions are not known row by row."""
    question = every[0][0].question
    found: list[Regressions] = [{} for _ in every]
    if any(isinstance(decisions, Shared) and not _is_counted(question, decisions) for _, decisions in every):
        return found
    parts = {at: _FittedPart(*one) for at, one in enumerate(every) if one[0].groups}
    parts = {at: part for at, part in parts.items() if part.scope.reference in part.groups and part.groups[1:]}
    if not parts:
        return found
    study = _Study(question, parts)
    for name in dict.fromkeys(name for part in parts.values() for name in part.results):
        for at, regression in study.regress(name):
            found[at][name] = regression
    return found


def _is_counted(question: Question, decisions: Shared) -> bool:
    """Whether the decisions are columns of counts, and not a repair's."""
    counts = list(question.binder.amounts.by_label.values())
    return bool(counts and decisions.rows and list(decisions.rows.fields.values()) == counts)


@dataclass(frozen=True)
class _FittedPart:
    scope: Scope
    decisions: Decisions | None

    @cached_property
    def _names(self) -> list[list[str]]:
        """For each of the scope's groups, its name; or one name for each probability."""
        scope, inferred = self.scope, self.scope.question.inferred
        if inferred is None:
            return [[name] for name in scope.groups]
        values = [*inferred.names, *["…"] * inferred.partial]
        return [[scope.name(combination, value) for value in values] for combination in scope.combinations]

    @cached_property
    def groups(self) -> list[str]:
        return [name for names, kept in zip(self._names, self.scope.included_g) if kept for name in names]

    @property
    def fitted_c(self) -> BoolArray:
        return self.scope.counted_c & self.scope.included_g[self.scope.group_c]

    def levels(self, places: dict[str, int]) -> IntArray:
        """Return each cell's place among all the groups, with a column for each probability."""
        return np.array([[places.get(name, -1) for name in names] for names in self._names])[self.scope.group_c]

    @cached_property
    def results(self) -> dict[str, FloatArray]:
        """For each series, whether a cell's people count in it (first half of the columns) and towards it (second).

        There is a column in each half for each column of counts, or else just one.
        """
        question = self.scope.question
        criterion = question.rule.criterion
        if not isinstance(criterion, RateStatistic):
            return {criterion.term: np.ones((len(self.scope.cells), 2))}
        axes = label_axes(self.scope, self.decisions)
        outcomes, decided = axes[Axis.OUTCOME], axes[Axis.DECISION]
        decision_cz = decided.code_c[:, None]
        if isinstance(self.decisions, Shared):
            labels = self.decisions.labels
            decision_cz = Named(np.arange(len(labels)), labels).recoded(decided.values)[None, :]
        spelled = with_label(criterion, question.label, tuple(decided.values))
        assert isinstance(spelled, RateStatistic)
        found = {}
        for rate in spelled.distinct_rates(tuple(decided.values)):
            tables = masks(rate, outcomes.values, decided.values)[::-1]
            found[str(rate)] = np.hstack([yz[outcomes.code_c[:, None], decision_cz] for yz in tables]).astype(float)
        return found


class _Study:
    """The cells of some parts, divided by the categories. Making it checks every control."""

    def __init__(self, question: Question, parts: dict[int, _FittedPart]) -> None:
        self._question = question
        first = next(iter(parts.values()))
        self._groups = list(dict.fromkeys([str(first.scope.reference), *(g for p in parts.values() for g in p.groups)]))
        if len(self._groups) > (most := limits.REGRESSION_GROUPS):
            message = f"`adjusting for` compares at most {most} groups, and this rule has {len(self._groups):,}"
            raise error("too-large", message, hint="merge some groups, or choose among them with `where`")

        # Everything that a regression must know of a cell of the whole count: its part, its groups and its results.
        whole = first.scope.whole.cells.tally
        places = CellFinder(whole)
        group_places = {name: g for g, name in enumerate(self._groups)}
        self._part_c = np.full(len(whole), -1)
        self._level_ct = np.zeros((len(whole), len(_memberships(question))), np.intp)
        self._results: dict[str, FloatArray] = {}
        for at, part in parts.items():
            fitted_c = part.fitted_c
            own = places.of(part.scope.cells.tally.take(fitted_c))
            self._part_c[own] = at
            self._level_ct[own] = part.levels(group_places)[fitted_c]
            for name, result_cz in part.results.items():
                self._results.setdefault(name, np.zeros((len(whole), result_cz.shape[1])))[own] = result_cz[fitted_c]
        facts = np.column_stack([self._part_c, self._level_ct, *self._results.values()]).astype(np.intp)
        self._places = CellFinder(deciding(whole, combine(list(facts.T), len(whole))[0]))
        self._cells, self._controls = self._read_controls()

    def _read_controls(self) -> tuple[Cells, list[Term]]:
        question, binder = self._question, self._question.binder
        readers = {control: _reader(binder, control) for control in question.rule.adjusting}
        checks = [(one, control.transform == "log") for control, one in readers.items() if isinstance(one, Numbers)]
        if _family(question) == "logarithmic" and question.quantity:
            checks.append((question.quantity.numbers[0], True))
        categories = [key for one in readers.values() if isinstance(one, Variable) for key in one.keys]
        doubts = [
            case([(one.doubtful | (one.number <= 0) if logged else one.doubtful, 1)], 0) for one, logged in checks
        ]
        (cells,) = binder.cells([Query.of([*self._places.keys, *categories], [binder.amounts.people, *doubts])])
        among_d = self._part_c[self._places.of(cells.tally)] >= 0
        self._validate([check for check, doubt in zip(checks, doubts) if cells.sum(doubt)[among_d].any()])
        terms = [
            Term(str(control), _transformed(one, control), np.zeros(len(cells), np.intp))
            if isinstance(one, Numbers)
            else Term(str(control), ONE, read_whole(one, cells, among_d).code_c)
            for control, one in readers.items()
        ]
        return cells, terms

    def _validate(self, checks: Sequence[tuple[Numbers, bool]]) -> None:
        """Refuse the flaws of some columns; and what is not above 0, in those whose logarithm is taken."""
        binder = self._question.binder
        signs = [first_of(column.number <= 0) for column, _ in checks]
        key_sets = [[*self._places.keys, *column.keys, sign] for (column, _), sign in zip(checks, signs)]
        answers = binder.cells([Query.of(keys, [binder.amounts.people]) for keys in key_sets]) if checks else []
        for (column, logged), sign, cells in zip(checks, signs, answers):
            among_c = self._part_c[self._places.of(cells.tally)] >= 0
            column.validate(cells, among_c)
            own = column.field.column
            hint = f"leave such rows out with `where {spell(own.name)} > 0`, or use no ratio or `log` of it"
            problem = "is not above 0, and this rule's regression takes its logarithm"
            cells.refuse(among_c & (cells.codes(sign) == 0) & logged, "bad-value", own, problem, hint)

    def regress(self, name: str) -> Iterator[tuple[int, FittedRegression]]:
        """Yield each part that has people in a series, with its regression."""
        question, binder = self._question, self._question.binder
        whole_d = self._places.of(self._cells.tally)
        among_dz, of_dz = np.hsplit(self._results[name][whole_d], 2)
        kept_d: BoolArray = among_dz.sum(axis=1) > 0
        if not kept_d.any():
            return
        parts, model_d = np.unique(self._part_c[whole_d[kept_d]], return_inverse=True)
        level_dt = self._level_ct[whole_d[kept_d]]
        rows = ModelRows(
            binder.source.run,
            self._cells.tally.take(kept_d),
            model_d,
            [Term("", value, level_d) for value, level_d in zip(_memberships(question), level_dt.T)],
            [replace(term, level_c=term.level_c[kept_d]) for term in self._controls],
            binder.amounts.people,
            binder.amounts.each,
            binder.person,
        )
        if question.quantity:
            result = question.quantity.value
        elif counts := list(binder.amounts.by_label.values()):
            people, chosen = (
                total([count * rows.by_cell(flag_d) for count, flag_d in zip(counts, flag_dz[kept_d].T)])
                for flag_dz in (among_dz, of_dz)
            )
            rows = replace(rows, people=people)
            result = case([(people > 0, chosen / people)], 0)
        else:
            result = rows.by_cell(of_dz[kept_d, 0])
        fitted = regress(rows, result, _family(question), self._groups)
        own = tuple(term.name for term in rows.controls if result in walk(term.value))  # as `log(pay)` is for `pay`
        fitted = [replace(regression, copies=own or regression.copies) for regression in fitted]
        yield from zip(parts.tolist(), fitted)


def _family(question: Question) -> Family:
    if question.quantity is None:
        return "logistic"
    return "logarithmic" if question.rule.criterion.comparison == "ratio" else "linear"


def _memberships(question: Question) -> Sequence[Expr]:
    return question.inferred.shares if question.inferred else [ONE]


def _reader(binder: Binder, control: Control) -> Numbers | Variable:
    if control.transform or _holds_numbers(binder, control.column):
        return binder.numbers(control.column)
    return binder.control(control.column)


def _holds_numbers(binder: Binder, name: str) -> bool:
    """A column is a number unless the policy makes it a group or lists its values, or it has words.

    One with a few words among very many numbers is a number, so that the words are refused.
    """
    field = binder.field(name)
    if fold(name) in map(fold, binder.groups) or field.values is not None:
        return False
    if field.column.kind in ("integer", "float32", "float64"):
        return True
    if binder.source.distinct([[field.text]])[0] > limits.GROUPS:
        return True
    (tally,) = binder.source.run([Query.of([field.text])])
    texts = {meaning(value) for value in tally.axes[field.text].values}
    texts = {text for text in texts if field.flaw(text, ()) == Flaw.NONE}
    numerals = {text for text in texts if any(numbers.parse(text, mark) is not None for mark in ".,")}
    return numerals == texts or len(numerals) > limits.LABELS


def _transformed(column: Numbers, control: Control) -> Expr:
    number = column.number
    return log(number) if control.transform == "log" else number * number if control.transform else number
