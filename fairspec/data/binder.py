"""The one place where a policy's names meet a source's columns."""

import dataclasses
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from fairspec.core import limits
from fairspec.core.expressions import Blank, Column, Expr, Number, Person, case
from fairspec.core.quantiles import Quantile, Quantiles
from fairspec.core.queries import Query, Source
from fairspec.core.tables import BoolArray
from fairspec.core.text import fold, tidy
from fairspec.data import comparisons as judges
from fairspec.data.amounts import Amounts
from fairspec.data.cells import Cells
from fairspec.data.conditions import Test
from fairspec.data.decimals import DecimalMarks
from fairspec.data.fields import Field, Numbers
from fairspec.data.inferred import Inferred
from fairspec.data.intersections import refuse_too_many
from fairspec.data.names import unique
from fairspec.data.periods import Calendar, Time
from fairspec.data.scores import Highest, Scores, matching_columns, score_columns
from fairspec.data.sums import Summed, only_a_number
from fairspec.data.variables import Bins, Category, Chained, OfVariable, Variable
from fairspec.diagnostics import Diagnostic, InputError, error, suggest
from fairspec.guards.counts import CountSearch
from fairspec.language.conditions import ORDERINGS, Argmax, Chain, Comparison, Condition, Logic, comparisons, rewrite
from fairspec.language.policy import Period
from fairspec.language.settings import ColumnTerms, Data, Group
from fairspec.language.words import Percentile, Word, span_of


@dataclass(frozen=True, eq=False)
class Binder:
    """It makes readers, and runs their queries. `where` is the condition that keeps some rows for everything."""

    source: Source
    data: Data
    groups: Mapping[Word, Group] = dataclasses.field(default_factory=dict)
    terms: Mapping[Word, ColumnTerms] = dataclasses.field(default_factory=dict)
    labels: Sequence[str] | None = None
    where: Condition | None = None
    percentiles: dict[str, float] = dataclasses.field(default_factory=dict)
    """Each one that has been worked out, by the name that a report gives it."""

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for index, name in enumerate(self.source.columns):
            positions.setdefault(fold(name), []).append(index)
        return positions

    def has(self, name: str) -> bool:
        return fold(name) in self._positions

    def _group(self, name: str) -> Group | None:
        return next((group for known, group in self.groups.items() if fold(known) == fold(name)), None)

    def _terms(self, name: str) -> ColumnTerms | None:
        return next((terms for known, terms in self.terms.items() if fold(known) == fold(name)), None)

    def _parts(self, name: str) -> Sequence[str]:
        """Return the columns that a name adds up, if it is a sum or a group that is cut from one."""
        own = group.column if not self.has(name) and (group := self._group(name)) else name
        parts = terms.sum if (terms := self._terms(own)) else ()
        if parts and self.has(own):
            message = f"`{own}` is declared as a sum, and {self.source.name} has a column of that name"
            raise error("declared-twice", message, span_of(own), "rename the sum or the column")
        return parts

    def column(self, name: str) -> Column:
        """A name is a column of the data if there is one, or else the column of the group of that name."""
        if self._parts(name):
            raise only_a_number(name)
        if not self.has(name) and (group := self._group(name)):
            name = group.column
        if not self.has(name):
            hint = suggest(name, filter(None, map(tidy, self.source.columns)))
            if (group := self._group(name)) and group.probabilities:
                hint = "a group that is given by probabilities can only follow `across`; choose some with its `values`"
            raise error("unknown-column", f"{self.source.name} has no column `{name}`", span_of(name), hint)
        index, *others = self._positions[fold(name)]
        if others:
            message = f"{self.source.name} has {1 + len(others)} columns named `{name}`"
            raise error("repeated-column", message, span_of(name), "rename or remove all but one")
        return self.source.column(index)

    def require(self, names: Iterable[str]) -> None:
        """Raise one error that names every column that is missing or repeated."""
        faults: list[Diagnostic] = []
        for name in {fold(name): name for name in names}.values():
            try:
                for column in self._parts(name) or [name]:
                    self.column(column)
            except InputError as fault:
                faults += fault.diagnostics
        if faults:
            raise InputError(*dict.fromkeys(faults))

    def field(self, name: str) -> Field:
        """A value that any declaration calls unknown is blank wherever the column is read."""
        if self._parts(name):
            return self.numbers(name).field
        column = self.column(name)
        own = [terms for known, terms in self.terms.items() if fold(known) == fold(column.name)]
        groups = [group for group in self.groups.values() if not group.probabilities]
        every = [*own, *(group for group in groups if fold(group.column) == fold(column.name))]
        unknown = frozenset(fold(value) for terms in every for value in terms.unknown)
        listed = {fold(value) for terms in every for value in terms.values or ()}
        labelled = [source for source in (self.data.outcome, self.data.prediction) if isinstance(source, str)]
        if fold(column.name) in map(fold, labelled):
            listed |= set(map(fold, self.labels or ()))
        return Field(column, own[0].values if own else None, unknown, unknown | listed)

    def number(self, name: str, counts_people: bool = False) -> Number:
        column = self.column(name)
        if column.kind != "text" or self.data.decimal:
            return Number(column, self.data.decimal if column.kind == "text" else ".")
        return Number(column, self._marks.of(column, counts_people))

    @cached_property
    def _marks(self) -> DecimalMarks:
        return DecimalMarks(self.source)

    def numbers(self, name: str) -> Numbers:
        if parts := self._parts(name):
            return Summed.of(str(name), tuple(map(self.numbers, parts)))
        number: Expr = self.number(name)
        if (meant := self._blank_means(name)) is not None:
            number = case([(Blank(self.column(name)), meant)], number)
        return Numbers(self.field(name), number)

    def _blank_means(self, name: str) -> Fraction | None:
        terms = self._terms(self.field(name).column.name)
        return terms.blank_means if terms else None

    @cached_property
    def amounts(self) -> Amounts:
        data = self.data
        count = data.total if isinstance(data.count, dict) else data.count
        return Amounts(
            self.number(count, True) if count else None,
            self.number(data.weight) if data.weight else None,
            {label: self.number(name, True) for label, name in data.count.items()}
            if isinstance(data.count, dict)
            else None,
            tuple(self.number(name, True) for name in (data.outcome_total, data.prediction_total) if name),
        )

    @cached_property
    def person(self) -> Person | None:
        """Who each row is about. A row of counts is about no one person."""
        if not self.data.id or not self.has(self.data.id) or self.data.count:
            return None
        return Person(self.column(self.data.id))

    @cached_property
    def count_search(self) -> CountSearch:
        """One for all the rules, which share what it learns of the source."""
        return CountSearch(self.source)

    @cached_property
    def time(self) -> Time:
        if self.data.time is None:
            raise error("no-time", "the policy's `data` names no `time`", hint="add, say, `time = decided_at`")
        return Time(self.field(self.data.time), self.data.zone, self.data.time_format)

    def time_by(self, period: Period) -> Time:
        """Return the time to the nearest period only. It takes a pass, and spares a query a cell for every day."""
        (cells,) = self.cells([Query.of(self.time.keys)])
        return self.time.coarsened(cells, Calendar(period))

    @cached_property
    def kept(self) -> Test | None:
        """A percentile inside `where` is over all the rows, and any other over those that it keeps."""
        if self.where is None:
            return None
        unfiltered = replace(self, where=None, percentiles={})
        test = unfiltered.test(self.where)
        self.percentiles.update({f"{name}, before --where": value for name, value in unfiltered.percentiles.items()})
        return test

    def scores(self, scores: Word | Mapping[Word, Word] | None = None) -> Scores:
        """By default, those that `data` names."""
        if (scores := scores or self.data.scores) is None:
            raise error("no-scores", "the policy's `data` names no scores", hint='add, say, `scores = "p_{label}"`')
        names = score_columns(self.source, scores, self.labels)
        self.require(names.values())
        return Scores(tuple(map(str, names)), tuple(map(self.number, names.values())))

    def labeller(self, source: Word | Chain | Argmax, scores: Scores | None = None) -> Variable:
        """Read an `outcome` or a `prediction`. `scores` are those of an argmax, if not the data's own."""
        if isinstance(source, Chain):
            return Chained(source.labels, tuple(map(self.test, source.conditions)))
        if not isinstance(source, Argmax):
            found = self.field(source)
            return Category(found, "label", self.labels or found.values, "`labels`")
        scores = scores or self.scores()
        outcome = self.data.outcome if len(scores.labels) == 1 and not self.labels else None
        return Highest(scores, self.labels or (), self.labeller(outcome) if outcome else None)

    def group(self, name: str) -> Variable:
        if not (group := self._group(name)):
            raise error(
                "unknown-group", f"no group is named `{name}`", span_of(name), f"declare it with `group {name}`"
            )
        if group.probabilities:
            return self._inferred(name, group, group.probabilities)
        if group.bins:
            own: Variable = Bins.between(self.numbers(group.column), group.bins, group.bin_names)
        elif group.quantiles:
            own = self._bands(group)
        else:
            found = self.field(group.column)
            values = found.values if group.values is None else (*group.values, *group.recode)
            own = Category(found, "group", values, f"the `values` of group `{name}`")
        if not group.recode:
            return own
        plain = replace(self, groups={known: _in_recode(other, other is group) for known, other in self.groups.items()})
        return Chained(tuple(group.recode), tuple(map(plain.test, group.recode.values())), own)

    def _inferred(self, name: str, group: Group, probabilities: Word | Mapping[Word, Word]) -> Inferred:
        """With a pattern, `values` are the groups that are compared, and every column still helps to estimate them."""
        pattern = probabilities if isinstance(probabilities, str) else None
        columns = matching_columns(self.source, pattern, "{value}") if pattern else probabilities
        assert isinstance(columns, Mapping)
        names = unique(columns)
        refuse_too_many(len(names), limits.INFERRED_GROUPS, [name], "groups that are given by probabilities")
        for value in group.values or ():
            if fold(value) not in map(fold, names):
                message = f"{self.source.name} has no probability of `{value}`"
                raise error("unknown-column", message, value.span, suggest(value, names))
        compared = tuple(one for one in names if group.values is None or fold(one) in map(fold, group.values))
        known = None
        if group.known:
            found = self.field(group.known)
            found = replace(found, unknown=found.unknown | set(map(fold, group.unknown)))
            known = Category(found, "group", None, f"`column {group.known} {{ values = [...] }}`")
        return Inferred(names, tuple(map(self.number, columns.values())), compared, pattern is None, known)

    def control(self, name: str) -> Variable:
        """Read a name after `given` or `per`: a group if there is one, and otherwise a column."""
        if (group := self._group(name)) and not group.probabilities:
            return self.group(name)
        found = self.field(name)
        return Category(found, "value", found.values, f"`column {name} {{ values = [...] }}`")

    def test(self, condition: Condition) -> Test:
        resolved = rewrite(condition, self._resolved)
        return Test(resolved, {str(test): self._judge(test) for test in comparisons(resolved)})

    def _judge(self, test: Comparison) -> judges.Judge:
        found, group = self.field(test.column), self._group(test.column)
        kinds = {value.kind for value in test.values if not value.is_keyword("blank")}
        if group and self._is_about(test, group):
            return OfVariable(test, found, self.group(test.column))
        measured = found.column.kind in ("float32", "float64") or (group and group.bins)
        is_derived = self._parts(test.column) or self._blank_means(test.column) is not None
        if kinds == {"number"} or (not kinds and (is_derived or (found.unknown and measured))):
            return judges.OfNumber(test, found, self.numbers(test.column))
        if kinds == {"date"}:
            return judges.OfDate(test, found, self.data.zone, self.data.time_format)
        return judges.OfText(test, found) if kinds else judges.OfBlank(test, found)

    def _is_about(self, test: Comparison, group: Group) -> bool:
        """Whether a comparison is about the values that a group makes, and not about those of its column."""
        names_bands = bool(group.quantiles) and any(fold(name) in map(fold, test.values) for name in group.band_names)
        return test.operator not in ORDERINGS and (bool(group.recode) or names_bands)

    def _resolved(self, test: Comparison) -> Condition:
        """Put a comparison in the data's own columns and numbers: no bin's name or percentile."""
        group = self._group(test.column)
        if group and self._is_about(test, group):
            return test
        if group and set(test.values) <= set(group.bin_names):
            edges = [None, *(Word(repr(float(edge)), "number") for edge in group.bins), None]
            ranges = [zip((">=", "<"), edges[at : at + 2]) for at in map(group.bin_names.index, test.values)]
            bins = [
                Logic("and", tuple(Comparison(group.column, op, (end,)) for op, end in ends if end)) for ends in ranges
            ]
            return Logic("not" if test.operator == "!=" else "or", tuple(bins))
        column = group.column if group and not self.has(test.column) else test.column
        values = [self._percentile(column, v) if isinstance(v, Percentile) else v for v in test.values]
        return Comparison(column, test.operator, tuple(values))

    def _percentile(self, name: str, which: Percentile) -> Word:
        title = self.field(name).column.name + ("" if which == "median" else f", {which}")
        if title not in self.percentiles:
            self.percentiles[title] = self._quantiles(name, [which.share])[0].value
        return Word(repr(self.percentiles[title]), "number")

    def _bands(self, group: Group) -> Bins:
        """The report states where each band ends."""
        numbers = self.numbers(group.column)
        shares = [Fraction(band, len(group.band_names)) for band in range(1, len(group.band_names))]
        cuts = dict(zip(shares, self._quantiles(group.column, shares)))
        for share, cut in cuts.items():
            self.percentiles[f"{numbers.field.column.name}, p{float(100 * share):.4g}"] = cut.value
        return Bins.of_equal_size(numbers, cuts, group.band_names)

    def _quantiles(self, name: str, shares: Sequence[Fraction]) -> list[Quantile]:
        """They are over the people whom `where` keeps, by weight; blanks and unknown values aside."""
        numbers = self.numbers(name)
        if (name, *shares) not in self._known_quantiles:
            (cells,) = self.cells([Query.of([*numbers.keys, *(self.kept.keys if self.kept else ())])])
            among_c = self.kept_c(cells) & (numbers.flaws(cells) == 0)
            weight = self.amounts.people * self.amounts.each
            if not among_c.all():
                weight *= cells.tally.lookup(among_c)
            (found,) = self.source.quantiles([Quantiles(numbers.number, shares, weight)])
            if not found:
                numbers.validate(cells, self.kept_c(cells))
                raise error("bad-value", f"{self.source.name}: column `{name}` has no numbers to take a percentile of")
            self._known_quantiles[name, *shares] = found[()]
        return self._known_quantiles[name, *shares]

    @cached_property
    def _known_quantiles(self) -> dict[tuple[object, ...], list[Quantile]]:
        return {}

    def query(self, keys: Iterable[Expr], sums: Collection[Expr] = ()) -> Query:
        """Return the query for some readers' keys, with what `where`, the amounts and the people need."""
        kept = self.kept.keys if self.kept else ()
        return Query.of([*keys, *kept, *self.amounts.keys], [*self.amounts.sums, *sums], self.person)

    def cells(self, queries: Sequence[Query]) -> list[Cells]:
        tallies = self.source.run(queries)
        if not all(map(len, tallies)):
            raise error("no-rows", f"{self.source.name} has no rows")
        return [Cells(self.source, tally, self.amounts.people, self.data.accept) for tally in tallies]

    def kept_c(self, cells: Cells) -> BoolArray:
        """Return the cells that `where` keeps."""
        return self.kept.read(cells, cells.all_c) if self.kept else cells.all_c


def _in_recode(group: Group, is_own: bool) -> Group:
    """Inside a `recode` every name is a column's, so what another group calls unknown is a value like any other.

    Otherwise declaring `ethnicity` would take the race from everyone who did not state an ethnicity.
    """
    if is_own or group.bins:
        return group.model_copy(update={"recode": {}})
    return group.model_copy(update={"recode": {}, "unknown": (), "values": (*(group.values or ()), *group.unknown)})


def names_in(source: object) -> Iterator[Word]:
    """Yield the columns that a value of `data`, or a condition, reads."""
    if isinstance(source, Word):
        yield source
    elif isinstance(source, dict):
        yield from (name for part in source.values() for name in names_in(part))
    elif isinstance(source, Chain):
        yield from (name for condition in source.conditions for name in names_in(condition))
    elif isinstance(source, Condition):
        yield from (test.column for test in comparisons(source))
