"""The tables that a report opens with: a row for each of a policy's checks, or for each failure of several models."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fairspec.core.wording import named
from fairspec.diagnostics import listing
from fairspec.documents.model import Cell, Table
from fairspec.reports import digits, sentences
from fairspec.reports.certainty import OF_SURENESS, how_sure_cell, sureness
from fairspec.reports.checks import UNMET, Check, titles, whole_of_periods
from fairspec.reports.opening import MOST_GROUPS_LISTED, compared_groups
from fairspec.reports.standing import standing
from fairspec.reports.summary import ALL_MET, defined, qualified_tally
from fairspec.reports.terms import Json, joined

_MOST_ROWS_OF_A_MODEL = 4
_HOW_SURE = "How sure"
_OF_GROUP = "A row with a limit names the group that is nearest to it, or furthest past it."

_Row = dict[str, Cell | str]


@dataclass(frozen=True)
class Model:
    """One policy's report, among several. `anchor` is that of its section."""

    report: Json
    checks: Sequence[Check]
    anchor: str

    @property
    def name(self) -> str:
        return str(self.report["about"].get("model", "").strip() or self.report["policy"]["name"])


def table_of_checks(found: Sequence[Check], prefix: str) -> Table:
    kinds = {digits.interval_name(check.worst) for check in found if check.worst.interval}
    value = f"Value ({min(kinds) if len(kinds) == 1 else 'confidence interval'})" if kinds else "Value"
    rows: list[_Row] = []
    for number, (check, title) in enumerate(zip(found, titles(found)), start=1):
        view = check.worst
        part = "all dates together" if whole_of_periods(check, found) else _which_part(check)
        rows.append(
            {
                "Verdict": Cell(status=check.status),
                "Check": Cell(title, part, link=f"{prefix}-{number}"),
                "Group": _worst_group(check),
                value: _value(check),
                "Limit": Cell(digits.bound(view, short=True), "under a waiver" if _limit_is_waived(check) else ""),
                _HOW_SURE: how_sure_cell(view),
            }
        )
    notes = [_OF_GROUP, OF_SURENESS] if any(row[_HOW_SURE] for row in rows) else []
    notes += [digits.OF_ROUNDING] if any(check.worst.is_rounded for check in found) else []
    return Table.of("", rows, text=("Check", "Group", _HOW_SURE), note=" ".join(notes))


def _limit_is_waived(check: Check) -> bool:
    """A waiver that only leaves some people out does not excuse the rest."""
    waiver = check.waived and check.waived.finding["waiver"]
    return bool(waiver and (waiver["limit"] != waiver["rule_limit"] or not waiver["applies"]))


def _which_part(check: Check) -> str:
    view = check.worst
    if not check.is_split or view.only_lists:
        return ""
    if view.is_overall and not view.finding["per_name"].count(" × "):
        return "all the stages together"
    if check.is_over_time:
        return f"latest {'failure' if view.status == 'fail' else 'with this verdict'}: {view.finding['per']}"
    return f"worst {view.terms.column(view.finding['per_name'])}: {view.finding['per']}"


def _worst_group(check: Check) -> Cell:
    view = check.worst
    finding, pair = view.finding, view.finding["pair"]
    name, notes = "", []
    if pair and finding["across"] and finding["applies"] and not (finding["depth"] or view.only_lists):
        group, against = compared_groups(view, pair)
        name = named(group)
        notes = [f"against {against}"] if against else []
    small = [rate["group"] for rate in view.rates if rate["why_not"] == "too-few"]
    if small and check.status == "undecided":
        notes.append(f"too few to judge: {listing(small, 3)}")
    if excluded := finding["excluded"]:
        notes.append(f"left out as too small: {listing(excluded, 3)}")
    return Cell(name, "; ".join(notes))


def _value(check: Check) -> Cell:
    view = check.worst
    if view.only_lists and (check.is_split or len(view.rates) > MOST_GROUPS_LISTED):
        return Cell(note="see its table")
    if view.only_lists:
        return Cell(", ".join(f"{rate['group']} {digits.own_figure(view, rate)}" for rate in view.rates))
    return Cell(digits.shown_value(view), digits.note_on_value(view)) if view.finding["applies"] else Cell()


def table_of_models(models: Sequence[Model], brief: bool) -> Table:
    if brief:
        rows = [[Cell(status=standing(model.report)), _name(model), Cell(_unmet_rules(model))] for model in models]
        return Table("", ["Verdict", "Model", "Not met"], rows)
    keyed = [row for model in models for row in _rows_of_model(model)]
    unmet = [check.worst for model in models for check in model.checks if check.status in UNMET]
    note = " ".join(dict.fromkeys(sentence for view in unmet for sentence in defined(view)))
    return Table.of("", keyed, text=("Model", "What was found", _HOW_SURE), note=note)


def _name(model: Model) -> Cell:
    policy = model.report["policy"]["name"]
    return Cell(named(model.name), "" if model.name == policy else policy, link=model.anchor)


def _unmet_rules(model: Model) -> str:
    return ", ".join(dict.fromkeys(check.name for check in model.checks if check.status in ("fail", "undecided")))


def _rows_of_model(model: Model) -> Iterator[_Row]:
    """Yield a row for each of the first few checks that are not met, after one that counts them if that is needed."""
    report, status = model.report, standing(model.report)
    unmet = [check for check in model.checks if check.status in UNMET]
    shown = unmet[:_MOST_ROWS_OF_A_MODEL]
    counts = qualified_tally(report, model.checks)
    if not shown or shown[0].status != status or shown != unmet:
        passed = [title for check, title in zip(model.checks, titles(model.checks)) if check.status == "pass"]
        found = Cell(ALL_MET, f"{counts} Passed: {joined(passed, most=4)}.") if status == "pass" else Cell(counts)
        words = {sureness(check.worst) for check in model.checks if check.status == status == "pass"}
        how_sure = "uncertain" if "uncertain" in words else "clear" if words == {"clear"} else ""
        yield {"Verdict": Cell(status=status), "Model": _name(model), "What was found": found, _HOW_SURE: how_sure}
    for number, check in enumerate(shown, start=1):
        notes = [*sentences.direction(check.worst), *sentences.also_affected(check.worst), *check.history()]
        is_undecided = check.worst.finding["verdict"] == "undecided"
        said = f"{check.lead} {sentences.how_sure(check.worst)}" if is_undecided else check.lead
        yield {
            "Verdict": Cell(status=check.status),
            "Model": Cell(named(model.name), link=f"{model.anchor}-{number}") if number > 1 else _name(model),
            "What was found": Cell(said, " ".join(notes).strip()),
            _HOW_SURE: how_sure_cell(check.worst),
        }
