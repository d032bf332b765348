"""A table -> its criterion's answer about the groups that are compared."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

from fairspec.audit.plan import Question
from fairspec.core.brackets import ROUNDING, judge
from fairspec.core.tables import BoolArray, Counts, Totals
from fairspec.core.tallies import Axis, Tally
from fairspec.core.text import fold
from fairspec.diagnostics import PluginError, listing
from fairspec.measure.cells import members
from fairspec.measure.criteria import AnyLabel, Context, Criterion, GroupRate, Measurement


def with_label(criterion: Criterion, label: str | None, labels: tuple[str, ...]) -> Criterion:
    """Return the criterion with its `label` spelled as in the table."""
    spellings = {fold(name): name for name in labels}
    if not (spelled := [spellings[fold(one)] for one in members(label) if fold(one) in spellings]):
        return criterion
    return criterion.model_copy(update={"label": AnyLabel(*spelled) if spelled[1:] else spelled[0]})


def spelled(question: Question, table: Tally | Totals) -> Criterion:
    criterion = question.rule.criterion
    axis = Axis.DECISION if criterion.needs.decision else Axis.OUTCOME
    labels = table.labels if isinstance(table, Totals) else tuple(table.axes[axis].values)
    return with_label(criterion, question.label, labels)


def compare(question: Question, table: Tally | Totals, included_g: BoolArray, context: Context) -> Measurement:
    """The groups that are not compared keep their rates in the answer."""
    if isinstance(table, Totals) and not question.rule.criterion.reads_outcomes:
        count_gyz = table.prediction_gz[:, None, :]
        table = Tally.of(Counts(table.groups, ("any",), table.labels, count_gyz, count_gyz))
    criterion = spelled(question, table)
    name = question.rule.criterion_name
    groups = table.groups if isinstance(table, Totals) else table.axes[Axis.GROUP].values
    compared = [group for group, kept in zip(groups, included_g) if kept]
    if len(compared) < 1 + criterion.grouped:
        return criterion.unknown(context, f"There are not two groups to compare: only {listing(compared)}.")
    if context.reference not in (None, *compared):
        return criterion.unknown(context, f"Nobody here is in the reference group, `{context.reference}`.")
    if included_g.all():
        return _ask(criterion, table, context, name)
    fewer = table.select(included_g) if isinstance(table, Totals) else table.select(Axis.GROUP, included_g)
    found = _ask(criterion, fewer, context, name)
    every = _ask(criterion, table, context, name).rates if found.rates else ()
    return replace(found, rates=_with_excluded(found.rates, every))


def breaks(found: Measurement, context: Context) -> bool:
    """Whether the whole bracket is past the limit in force."""
    if context.direction is None or context.limit is None:
        return False
    return judge(found.lower, found.upper, context.direction, Fraction(context.limit)) == "fail"


def _ask(criterion: Criterion, table: Tally | Totals, context: Context, name: str) -> Measurement:
    least, most = criterion.range_under(context.reference is not None)
    found = (
        criterion.measure_totals(table, context)
        if isinstance(table, Totals)
        else criterion.measure_tally(table, context)
    ).within(least, most)
    low, high = found.interval
    if not (least - ROUNDING <= found.lower <= found.upper <= most + ROUNDING and low <= high):  # false for NaN too
        message = f"`{name}` returned [{found.lower}, {found.upper}] and {found.interval}"
        raise PluginError(f"{message}: not brackets within {least:g} to {most:g}")
    return replace(found, interval=(min(low, float(found.lower)), max(high, float(found.upper))))


def _with_excluded(compared: tuple[GroupRate, ...], every: tuple[GroupRate, ...]) -> tuple[GroupRate, ...]:
    """Add the rates of groups that are shown but not compared, each after the others of its kind."""
    shown = {(rate.of, rate.group) for rate in compared}
    tops = {rate.of: rate.rate / rate.ratio for rate in compared if rate.rate and rate.ratio and rate.crude is None}
    order = {of: at for at, of in enumerate(dict.fromkeys(rate.of for rate in compared))}
    untested: dict[str, Any] = dict.fromkeys(["against", "p_value", "deviations", "shortfall", "difference"])
    untested |= dict.fromkeys(["comparison_interval", "expected", "odds_ratio", "odds_ratio_interval"])
    extra = [
        replace(
            rate,
            compared=False,
            why_not="excluded",
            ratio=rate.rate / tops[rate.of] if rate.of in tops and rate.rate is not None else None,
            against_rate=tops.get(rate.of),
            **untested,
        )
        for rate in every
        if rate.of in order and (rate.of, rate.group) not in shown
    ]
    return tuple(sorted([*compared, *extra], key=lambda rate: order[rate.of]))
