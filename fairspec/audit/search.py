"""A rule `across any K of [...]`: every conjunction is counted, and the few worst distinct ones are named.

Suffixes: i is the row, b an outcome and a decision together, and p a place in the ranking.
"""

import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, reduce
from typing import Any

import numpy as np

from fairspec.audit import conjunctions
from fairspec.audit.conjunctions import Conjunction, Rows
from fairspec.audit.criteria import spelled
from fairspec.audit.decisions import Decisions
from fairspec.audit.scopes import Scope
from fairspec.audit.search_rows import CodedRows
from fairspec.audit.tables import label_axes
from fairspec.core.brackets import ROUNDING
from fairspec.core.tables import FloatArray, sums_by
from fairspec.core.tallies import FIRST, SECOND, Axis, Coded, Sum, Tally, combine
from fairspec.core.wording import people
from fairspec.data.names import Named
from fairspec.language.words import spell
from fairspec.measure.criteria import Context, Measurement
from fairspec.measure.forms import Statistic
from fairspec.measure.series import Series
from fairspec.measure.subgroups import EVERYONE, Ranking, search
from fairspec.measure.uncertainty import deviate

_MOST_NAMED = 5
_MOST_TRIED = 200
_SAME = 1e-24  # the square of what rounding can put between two equal figures
_SPURIOUS_TERM = 0.01  # the chance that luck alone adds a term to a subgroup's name


def measure_search(scope: Scope, decisions: Decisions | None, found: CodedRows, context: Context) -> Measurement:
    question = scope.question
    axes = label_axes(scope, decisions)
    rows = _rows(scope, decisions, found, axes)
    names, tally = _tally(rows, question.rule.depth or 1, axes, context.min_size)
    statistic = spelled(question, tally)
    assert isinstance(statistic, Statistic)
    measured, ranking = search(statistic, tally, context)
    if ranking is None:
        return replace(
            measured, explanation=(f"No subgroup has the {context.min_size:,} people that `min_size` asks for.",)
        )
    estimates, measured_rg = ranking.spreads.adjustment.estimates, ranking.spreads.adjustment.measured_rg
    widest = int(ranking.spread_p.round(12).argmax())

    def shown(places: Iterable[int]) -> list[dict[str, Any]]:
        described = (_described(ranking, p, names, found.columns, rows) for p in places)
        return [subgroup for subgroup in described if subgroup["people"] >= context.hide_below]

    leading = shown([widest])
    worst = shown(_distinct(ranking, names, rows))
    searched = len(np.unique(estimates.group[ranking.estimate_p]))
    notes = [
        f"Searched {searched:,} subgroups of at least {context.min_size:,} people; the intervals hold for all at once."
    ]
    if not leading:
        notes.append(f"The worst is hidden, as it has fewer than {context.hide_below:,} people.")
    notes += _unknown(found.columns)
    details: dict[str, Any] = {"subgroups": worst, "searched": searched, "sets_value": next(iter(leading), None)}
    if unsearched := _unsearched({names[g] for g in np.flatnonzero(measured_rg.all(axis=0))}, found.columns):
        details["unsearched"] = unsearched
    return replace(measured, explanation=tuple(notes), details=details)


def _unsearched(searched: set[Conjunction], columns: Sequence[Scope]) -> dict[str, list[str]]:
    """Return, by group, its whole values that are too small to search and that `exclude_below` does not leave out."""
    small = {
        str(scope.question.grouping[0]): [
            group
            for value, group in enumerate(scope.groups)
            if ((column, value),) not in searched and scope.included_g[value]
        ]
        for column, scope in enumerate(columns)
    }
    return {name: groups for name, groups in small.items() if groups}


def _unknown(columns: Sequence[Scope]) -> Iterator[str]:
    for scope in columns:
        if unknown := scope.question.binder.amounts.people_c(scope.cells)[scope.covered_c & ~scope.used_c].sum():
            yield f"In no subgroup of `{scope.question.grouping[0]}`, as it is unknown: {people(unknown)} people."


def _rows(scope: Scope, decisions: Decisions | None, found: CodedRows, axes: Mapping[Axis, Coded]) -> Rows:
    """Return the scope's own rows, each with its outcome and decision as one kind."""
    outcomes, decided = axes[Axis.OUTCOME], axes[Axis.DECISION]
    kind_i = (outcomes.code_c * len(decided.values) + decided.code_c).astype(np.uint16)[found.cell_i]
    if decisions and found.label_i is not None:
        place_z = Named(np.arange(len(decisions.labels)), decisions.labels).recoded(decided.values)
        kind_i += place_z.astype(np.uint16)[found.label_i]
    counted_i = slice(None) if scope.counted_c.all() else scope.counted_c[found.cell_i]
    sizes = [len(column.groups) for column in found.columns]
    kinds = len(outcomes.values) * len(decided.values)
    rows = Rows(found.codes, sizes, kind_i, kinds, found.amounts, found.person_i).take(counted_i)
    if (person_i := rows.person_i) is None:
        return rows
    # A person's rows are taken to move together, so each is squared with the person's whole weight.
    ones_i = np.ones(len(rows.kind_i))
    amounts = {name: ones_i if amount_i is None else amount_i for name, amount_i in rows.amounts.items()}
    whole_i = sums_by(person_i, amounts[Sum.WEIGHT])[person_i]
    squares = {square: amounts[first] * whole_i for first, square in zip(FIRST, SECOND) if first in amounts}
    # Alike rows of one person count once. That may still count someone twice, so no large subgroup is passed over.
    alike_i, _ = combine([person_i, rows.kind_i.astype(np.intp), *(c.astype(np.intp) for c in rows.codes)], len(ones_i))
    heads_i = amounts[Sum.PEOPLE] / np.bincount(alike_i)[alike_i]
    return replace(rows, amounts={**rows.amounts, **squares, Sum.PEOPLE: heads_i})


def _tally(rows: Rows, depth: int, axes: Mapping[Axis, Coded], min_size: int) -> tuple[list[Conjunction], Tally]:
    """Return the conjunctions with enough rows, after the empty one, and their tally."""
    names: list[Conjunction] = []
    parts: dict[Sum, list[FloatArray]] = {name: [] for name in rows.amounts}
    for columns, tables in conjunctions.tables(rows, depth):
        large = tables[Sum.PEOPLE].sum(axis=-1) >= (min_size - ROUNDING if columns else 0)
        names += [tuple(zip(columns, values)) for values in np.argwhere(large).tolist()]
        for name, table in tables.items():
            parts[name].append(table[large])
    sums_sb = {name: np.concatenate(tables) for name, tables in parts.items()}
    subgroup_c, kind_c = np.nonzero(sums_sb[Sum.WEIGHT])
    outcome_c, decision_c = np.divmod(kind_c, len(axes[Axis.DECISION].values))
    coded = {
        Axis.GROUP: Coded(subgroup_c, range(len(names))),
        Axis.OUTCOME: replace(axes[Axis.OUTCOME], code_c=outcome_c),
        Axis.DECISION: replace(axes[Axis.DECISION], code_c=decision_c),
    }
    return names, Tally(coded, {name: sum_sb[subgroup_c, kind_c] for name, sum_sb in sums_sb.items()})


def _distinct(ranking: Ranking, names: Sequence[Conjunction], rows: Rows) -> Iterator[int]:
    """Yield the worst few subgroups, each in as few terms as the data supports, and mostly of other people."""
    estimates = ranking.spreads.adjustment.estimates
    group_p, series_p = estimates.group[ranking.estimate_p], estimates.series[ranking.estimate_p]
    groups = {name: g for g, name in enumerate(names)}
    place_e = np.full(len(estimates.group), -1)
    place_e[ranking.estimate_p] = np.arange(len(group_p))
    z = deviate(_SPURIOUS_TERM / sum(rows.sizes))

    def widest(p: int) -> int:
        """Drop a term for as long as the people whom it leaves out do not differ."""
        name = names[group_p[p]]
        own = ranking.estimate_p[p]
        parents = [place_e[series_p[p] * len(names) + groups[name[:at] + name[at + 1 :]]] for at in range(len(name))]
        for parent in sorted(
            at for at in parents if 0 <= at < ranking.sure and ranking.side_p[at] == ranking.side_p[p]
        ):
            whole = ranking.estimate_p[parent]
            variance = estimates.variance[whole] * (estimates.among[whole] / estimates.among[own] - 1)
            if (estimates.value[own] - estimates.value[whole]) ** 2 <= z * z * max(0, variance) + _SAME:
                return widest(parent)
        return p

    @cache
    def rows_with(term: tuple[int, int]) -> int:
        """Return a set of rows with one bit for each, in which overlaps are quick to count."""
        return int.from_bytes(np.packbits(rows.within((term,))).tobytes())

    taken = 0
    named = 0
    seen = set()
    for p in map(widest, range(min(_MOST_TRIED, ranking.sure or len(group_p)))):
        if named == _MOST_NAMED:
            return
        if group_p[p] in seen:
            continue
        seen.add(group_p[p])
        inside = reduce(operator.and_, map(rows_with, names[group_p[p]]))
        if not named or 2 * (inside & taken).bit_count() < min(inside.bit_count(), taken.bit_count()):
            taken |= inside
            named += 1
            yield p


def _described(
    ranking: Ranking, p: int, names: Sequence[Conjunction], columns: Sequence[Scope], rows: Rows
) -> dict[str, Any]:
    estimates = ranking.spreads.adjustment.estimates
    e = ranking.estimate_p[p]
    series = ranking.spreads.adjustment.every[estimates.series[e]]
    conjunction = names[estimates.group[e]]
    terms = []
    for column, value in conjunction:
        scope = columns[column]
        name = spell(scope.question.grouping[0])
        if (scope.covered_c & ~scope.used_c).any():
            terms.append(f"{name} != blank")
        terms.append(f"{name} == {spell(scope.groups[value])}")
    return {
        "where": " and ".join(terms),
        "people": _people(series, conjunction, rows) or float(estimates.heads[e]),
        "value": ranking.value(p),
        "interval": ranking.interval(p),
        "of": series.name,
        "rate": float(estimates.value[e]),
        "everyone": float(estimates.value[estimates.series[e] * len(names) + EVERYONE]),
    }


def _people(series: Series, name: Conjunction, rows: Rows) -> float | None:
    """Count exactly the people behind a figure, where they have several rows."""
    if rows.person_i is None:
        return None
    outcomes, decided = (series.tally.axes[axis] for axis in (Axis.OUTCOME, Axis.DECISION))
    counted_i = np.isin(rows.kind_i, outcomes.code_c * len(decided.values) + decided.code_c)
    return float(len(np.unique(rows.person_i[counted_i & rows.within(name)])))
