"""Each check's own section of a report: its sentences, and then its tables."""

from collections.abc import Iterator, Sequence

from fairspec.documents.model import Block, Bullets, Paragraph, Section
from fairspec.reports import accounts, sentences
from fairspec.reports.adjustments import explained_away
from fairspec.reports.checks import Check, counted, titles, whole_of_periods
from fairspec.reports.details import details
from fairspec.reports.groups import table_of_groups
from fairspec.reports.opening import opening
from fairspec.reports.parts import name_of_part, overview_of_parts
from fairspec.reports.terms import Json
from fairspec.reports.views import View

_MOST_PARTS_IN_BRIEF = 3
_MOST_PARTS_DESCRIBED = 60
_MOST_LABELS_REPORTED = 20


def sections(found: Sequence[Check], report: Json, prefix: str, brief: bool) -> Iterator[Section]:
    for number, (check, title) in enumerate(zip(found, titles(found)), start=1):
        blocks = _split(check, report, brief) if check.is_split else _whole(check, found, report, brief)
        yield Section(title, list(blocks), check.status, f"{prefix}-{number}", tag=check.name)


def _whole(check: Check, found: Sequence[Check], report: Json, brief: bool) -> Iterator[Block]:
    notes = []
    if periods := whole_of_periods(check, found):
        period = periods.worst.finding["per_name"]
        notes.append(f"This check takes all the dates together, which can hide what happens in one {period}.")
        if periods.status == "fail":
            span = " to ".join(dict.fromkeys(part.finding["per"] for part in (periods.parts[0], periods.parts[-1])))
            notes.append(f"From {span}, judged {period} by {period}: {counted(part.status for part in periods.parts)}.")
    return described(check.worst, report, brief, notes)


def described(view: View, report: Json, brief: bool, notes: Sequence[str] = ()) -> Iterator[Block]:
    """Yield all that is said of a finding."""
    yield from _opening(view)
    yield from _particulars(view, report, brief, [*sentences.waiver(view), *notes], sentences.advice(view))


def _opening(view: View) -> Iterator[Paragraph]:
    yield Paragraph(opening(view), "lead")
    others = [*sentences.also_affected(view), *explained_away(view)]
    if said := " ".join([sentences.how_sure(view), *others]).strip():
        yield Paragraph(said)


def _particulars(
    view: View, report: Json, brief: bool, of_check: Sequence[str] = (), advice: str = ""
) -> Iterator[Block]:
    finding = view.finding
    left_out = accounts.left_out_sentences(accounts.left_out_by_rule([finding], report), view.counting)
    said = sentences.how_sure(view)
    notes = [*sentences.obstacles(view), *of_check, *sentences.remarks(view), *left_out]
    yield Bullets([note for note in notes if note not in said])
    if steps := " ".join([advice, *sentences.fixes(view)]).strip():
        yield Paragraph(f"What to do: {steps}")
    if not (brief and view.status in ("pass", "not applicable")):
        yield from _figures(view, brief)


def _figures(view: View, brief: bool) -> Iterator[Block]:
    """A `report` rule is there for its figures, so it shows every label's. Others show the worst label's."""
    is_report = view.finding["severity"] == "report"
    shown = _MOST_LABELS_REPORTED if is_report and not view.is_binary else 1
    for rates in view.series[:shown]:
        yield table_of_groups(view, rates, narrow=brief)
    yield from details(view)
    if view.series[shown:] and not view.is_binary:
        tables = [table_of_groups(view, rates) for rates in view.series[shown:]]
        yield Section("The other figures that were compared", tables, appendix=True, folded=True)


def _split(check: Check, report: Json, brief: bool) -> Iterator[Block]:
    """Yield the section of a rule with `per`. Each part that did not pass is then described on its own."""
    worst = check.worst
    yield Paragraph(check.lead, "lead")
    if said := " ".join(check.standing()):
        yield Paragraph(said)
    left_out = accounts.left_out_by_rule([part.finding for part in check.parts], report)
    latest = check.parts[-1].finding
    still_open = [f"{latest['per']}: {note['message']}" for note in latest["remarks"] if note["code"] == "open-period"]
    absent = list(accounts.left_out_sentences(left_out, worst.counting))
    if check.is_over_time:
        absent += accounts.outside_periods([part.finding for part in check.parts], worst.terms)
    yield Bullets([*sentences.waiver(worst), *still_open, *absent])
    if check.advice:
        yield Paragraph(f"What to do: {check.advice}")
    yield from overview_of_parts(check)

    def section(part: View) -> Section:
        blocks = [*(() if part is worst else _opening(part)), *_particulars(part, report, brief)]
        return Section(name_of_part(part), blocks, part.status)

    unmet = check.unmet
    if check.is_over_time:
        shown = list({part.finding["verdict"]: part for part in reversed(unmet)}.values())[::-1]  # the latest of each
    else:
        shown = unmet[: _MOST_PARTS_IN_BRIEF if brief else _MOST_PARTS_DESCRIBED]
    yield from map(section, shown)
    rest = [part for part in check.parts if part not in shown]
    if not brief and 0 < len(rest) <= _MOST_PARTS_DESCRIBED:
        title = f"Each {'other ' if shown else ''}{check.kind} in full"
        yield Section(title, list(map(section, rest)), appendix=True, folded=True)
