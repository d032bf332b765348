"""A check's report as a document. Failures come first, and the policy's syntax only in an appendix.

A `brief` document is for a terminal: it has no overview of its own, and no tables for what passed.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from fairspec.core.wording import as_written, capital, named
from fairspec.diagnostics import listing
from fairspec.documents.model import Block, Bullets, Cell, Document, Facts, Paragraph, Section, Table
from fairspec.guards.table import GUARDS
from fairspec.reports import accounts, checks, digits, names, sentences
from fairspec.reports.checks import UNMET, Check, badness, checks_of
from fairspec.reports.details import details
from fairspec.reports.glossary import glossary
from fairspec.reports.groups import definitions, table_of_groups
from fairspec.reports.opening import MOST_GROUPS_LISTED, opening
from fairspec.reports.parts import overview_of_parts
from fairspec.reports.record import about_section, record_section
from fairspec.reports.standing import failures_first, standing, tally, tally_of_policies, worst_standing
from fairspec.reports.terms import Json, Terms
from fairspec.reports.views import View

_MOST_LEADS = 3
_MOST_PARTS_IN_BRIEF = 3
_MOST_PARTS_DESCRIBED = 60
_MOST_LABELS_REPORTED = 20
_ALL_MET = "Every required rule is met."
_MANY_UNKNOWN = 0.1  # of those who were used: from here, the first screen tells of people of unknown group
_OVERVIEW = "overview"


def document(reports: Sequence[Json], *, brief: bool = False) -> Document:
    return _of_several(failures_first(reports), brief) if reports[1:] else _of_one(reports[0], brief)


def _of_one(report: Json, brief: bool) -> Document:
    found = checks_of(report)
    overview: list[Block] = [_overview(found, "check")] if found[1:] and not brief else []
    blocks: list[Block] = [*overview, *_checks(found, report, "check", brief), *_context(report, found)]
    summary = [] if brief else list(_summary(report, found))
    return Document(_title(report), [*blocks, glossary(found)], standing(report), subtitle(report), summary)


def _of_several(reports: Sequence[Json], brief: bool) -> Document:
    by_report = [checks_of(report) for report in reports]
    rows = []
    sections = []
    for number, (report, found) in enumerate(zip(reports, by_report), start=1):
        anchor = f"policy-{number}"
        model = report["about"].get("model", "").strip()
        name = Cell(named(model or report["policy"]["name"]), report["policy"]["name"] if model else "", link=anchor)
        headline, counts = _headline(report, found), tally(report, found)
        result = Cell(headline, counts) if headline else Cell(counts)
        unmet = ", ".join(dict.fromkeys(check.name for check in found if check.status in ("fail", "undecided")))
        rows.append([Cell(status=standing(report)), name, unmet if brief else result])
        sections.append(_policy_section(report, found, anchor, brief))
    table = Table("", ["Verdict", "Model", "Not met" if brief else "What was found"], rows)
    summary = [tally_of_policies(reports)]
    if not brief and standing(reports[0]) in UNMET and (headline := _headline(reports[0], by_report[0])):
        summary.append(f"For example, in {named(_model(reports[0]))}: {headline}")
    overview = Section("Overview", [table], anchor=_OVERVIEW)
    blocks = [overview, *sections, glossary([check for found in by_report for check in found])]
    return Document("Fairness report", blocks, worst_standing(reports), f"As of {reports[0]['today']}", summary)


def _policy_section(report: Json, found: Sequence[Check], anchor: str, brief: bool) -> Section:
    """What did not pass is in view, and all the rest is folded away."""
    blocks: list[Block] = [Paragraph(tally(report, found), "lead" if not found else "body")]
    blocks.append(
        Bullets(
            [
                capital(fault["hint"] if fault["hint"].endswith("?") else f"{fault['hint']}.")
                for fault in report.get("errors", ())
                if fault["hint"]
            ]
        )
    )
    if found:
        checks = list(_checks(found, report, anchor, brief))
        shown = len(checks) if brief else sum(check.status in UNMET for check in found)
        rest = [*checks[shown:], *_context(report, found)]
        blocks += [Paragraph(subtitle(report), "note"), *([] if brief else [_overview(found, anchor)]), *checks[:shown]]
        blocks += (
            rest if brief else [Section("The other checks, the data and the files", rest, appendix=True, folded=True)]
        )
    blocks.append(Paragraph("Back to the overview", "note", link=_OVERVIEW))
    return Section(named(_model(report)), blocks, standing(report), anchor)


def _model(report: Json) -> str:
    return str(report["about"].get("model", "").strip() or report["policy"]["name"])


def _title(report: Json) -> str:
    title = Terms.of(report).wording.get("title") or "Fairness report"
    model = report["about"].get("model", "").strip()
    return f"{title}: {model}" if model else title


def subtitle(report: Json) -> str:
    rows = report["rows"]
    decided = ", as the repair would decide" if report["repair"] else ""
    covered = accounts.amount(max(rows["used"], rows["people"]), rows["people"], Terms.of(report))
    policy, data = named(report["policy"]["name"]), named(report["data"]["name"])
    return f"{policy} on {data}{decided}: {covered}, as of {report['today']}."


def _leading(report: Json, found: Sequence[Check]) -> list[Check]:
    """Return the checks that give the report its status, the one that a reader should meet first at their head."""
    status = standing(report)
    leading = [check for check in found if check.status == status]
    if status == "pass":
        return sorted(leading, key=_room)[:1]
    if status == "report":
        leading = [check for check in leading if check.worst.form in ("gap", "ratio")] or leading
        if len({check.worst.finding["criterion"] for check in leading}) == 1:
            leading.sort(key=lambda check: badness(check.worst), reverse=True)
    return leading[:_MOST_LEADS]


def _support(check: Check) -> str:
    return " ".join([*_direction(check.worst), *check.standing()])


def _defined(view: View) -> list[str]:
    """The first screen has no table, so it explains its leading figure itself."""
    return list(definitions(view, view.rates[0])) if view.rates else []


def _caveats(report: Json, found: Sequence[Check]) -> Iterator[str]:
    """Yield what a reader must know before relying on any verdict."""
    titles = dict(zip(found, _titles(found)))
    unknown: dict[str, str] = {}
    for check in [*_leading(report, found), *found]:  # each check leaves out its own people, so it is named
        findings = [part.finding for part in check.parts]
        used = sum(one["rows"]["people"] for one in findings if not (one["decision"] and one["decision"]["position"]))
        for part in accounts.left_out_by_rule(findings, report):
            if part["reason"].startswith("unknown ") and part["people"] > _MANY_UNKNOWN * used:
                (sentence,) = accounts.left_out_sentences([part], check.worst.counting)
                unknown.setdefault(part["reason"], f"In “{titles[check]}”, {sentence}")
    yield from unknown.values()
    if report["accepted"]:
        yield _guards_lifted(report)
        yield "A guard tests that the data means what the policy assumes, so here its author vouches for that."


def _guards_lifted(report: Json) -> str:
    accepted = report["accepted"]
    return f"The policy switches off these guards against a false pass: {listing(accepted, len(accepted))}."


def _headline(report: Json, found: Sequence[Check]) -> str:
    """Return the one thing to know of a report."""
    leading = _leading(report, found)
    if standing(report) == "pass":
        return _ALL_MET
    return " ".join([leading[0].lead, *_defined(leading[0].worst), _support(leading[0])]).rstrip() if leading else ""


def _summary(report: Json, found: Sequence[Check]) -> Iterator[str]:
    """Yield the first screen: who is affected, by how much and how surely."""
    leading = _leading(report, found)
    if standing(report) == "pass":
        yield _ALL_MET
        yield from (f"Closest to its limit: {check.lead} {_support(check)}".rstrip() for check in leading)
    elif leading:
        yield from filter(
            None, [leading[0].lead, " ".join([*_defined(leading[0].worst), _support(leading[0])]).strip()]
        )
        titles = dict(zip(found, _titles(found)))
        for check in leading[1:]:
            # "The lowest" could be said twice, and only the titles tell the two apart.
            title = f"{titles[check]}. " if check.worst.form == "level" else ""
            yield f"{title}{check.lead} {_support(check)}".rstrip()
    yield " ".join([tally(report, found), *_caveats(report, found)])


def _direction(view: View) -> list[str]:
    """A level says only how far the worst group is off. The criterion's own sentence on it may say which way."""
    if view.form != "level" or not view.worst or view.status != "fail":
        return []
    return [sentence for sentence in sentences.remarks(view) if named(view.worst["group"]) in sentence][:1]


def _room(check: Check) -> float:
    """How far a passing value is from its limit, where equal groups are 1 from it."""
    finding = check.worst.finding
    equal = 1 if check.worst.form == "ratio" else 0
    if finding["value"] is None or finding["limit"] == equal:
        return float("inf")
    return float(abs(finding["value"] - finding["limit"]) / abs(finding["limit"] - equal))


def _titles(found: Sequence[Check]) -> list[str]:
    """Where two rules would have one title, their names tell them apart."""
    groupings = Counter(check.name for check in found)
    titles = [names.title(check.worst, has_other_groupings=groupings[check.name] > 1) for check in found]
    uses = Counter(titles)
    return [title if uses[title] == 1 else f"{title} ({named(check.name)})" for title, check in zip(titles, found)]


def _overview(found: Sequence[Check], prefix: str) -> Table:
    rows = []
    for number, (check, title) in enumerate(zip(found, _titles(found)), start=1):
        row = {
            "Verdict": Cell(status=check.status),
            "Check": Cell(title, _which_part(check), link=f"{prefix}-{number}"),
        }
        limit = Cell(digits.bound(check.worst, short=True), "waived" if check.waived else "")
        rows.append(row | _result(check) | {"Limit": limit})
    has_intervals = any(check.worst.interval for check in found)
    note = "The range with a value is its interval: where it could lie, allowing for chance." if has_intervals else ""
    return Table.of("", rows, text=("Check", "Group"), note=note)


def _which_part(check: Check) -> str:
    per = check.worst.finding["per"]
    if not check.is_split or check.worst.only_lists:
        return ""
    kind = check.worst.terms.column(check.worst.finding["per_name"])
    return str(per) if check.is_over_time else f"worst: {kind} {per}"


def _directed(view: View) -> str:
    """Word a gap in pay as its limit is worded: "6.7% higher", and not "-6.7%"."""
    shown, value = digits.shown_value(view), view.finding["value"]
    if not view.is_relative_gap or value in (None, 1):
        return shown
    return f"{shown.replace('-', '')} {'lower' if value < 1 else 'higher'}"


def _result(check: Check) -> dict[str, Cell]:
    view = check.worst
    finding = view.finding
    group, value = Cell(), Cell()
    if view.only_lists and (check.is_split or len(view.rates) > MOST_GROUPS_LISTED):
        value = Cell(note="see its table")
    elif view.only_lists:
        value = Cell(", ".join(f"{rate['group']} {digits.own_figure(view, rate)}" for rate in view.rates))
    elif finding["applies"]:
        value = Cell(_directed(view), digits.value_span(view, view.interval) if view.interval else "")
        if (pair := finding["pair"]) and finding["across"] and not finding["depth"]:
            group = Cell(named(pair["group"]), f"against {pair['against']}" if pair["against"] else "")
    if finding["side"] and view.form == "gap" and finding["value"] == 0:
        group, value = Cell(), Cell(f"none is {finding['side']}")
    small = [rate["group"] for rate in view.rates if rate["why_not"] == "too-few"]
    if small and check.status == "undecided":
        group = Cell(group.text, f"{group.note}; too few to judge: {listing(small, 3)}".removeprefix("; "))
    return {"Group": group, "Value": value}


def _checks(found: Sequence[Check], report: Json, prefix: str, brief: bool) -> Iterator[Section]:
    for number, (check, title) in enumerate(zip(found, _titles(found)), start=1):
        blocks = list(_split(check, report, brief) if check.is_split else described(check.worst, report, brief))
        yield Section(title, blocks, check.status, f"{prefix}-{number}", tag=check.name)


def described(view: View, report: Json, brief: bool) -> Iterator[Block]:
    """Yield all that is said of a finding."""
    yield from _opening(view)
    yield from _particulars(view, report, brief, list(sentences.waiver(view)), sentences.advice(view))


def _opening(view: View) -> Iterator[Paragraph]:
    yield Paragraph(opening(view), "lead")
    if said := " ".join([sentences.how_sure(view), *sentences.also_affected(view)]).strip():
        yield Paragraph(said)


def _particulars(
    view: View, report: Json, brief: bool, waiver: Sequence[str] = (), advice: str = ""
) -> Iterator[Block]:
    finding = view.finding
    left_out = accounts.left_out_sentences(accounts.left_out_by_rule([finding], report), view.counting)
    said = sentences.how_sure(view)
    notes = [*sentences.obstacles(view), *waiver, *sentences.remarks(view), *left_out]
    yield Bullets([note for note in notes if not said.endswith(note)])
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
    if advice := sentences.advice(worst):
        yield Paragraph(f"What to do: {advice}")
    yield from overview_of_parts(check)

    def section(part: View) -> Section:
        blocks = [*(() if part is worst else _opening(part)), *_particulars(part, report, brief)]
        return Section(named(part.finding["per"]), blocks, part.status)

    unmet = check.unmet
    if check.is_over_time:
        shown = list({part.finding["verdict"]: part for part in reversed(unmet)}.values())[::-1]  # the latest of each
    else:
        shown = unmet[: _MOST_PARTS_IN_BRIEF if brief else _MOST_PARTS_DESCRIBED]
    yield from map(section, shown)
    rest = [part for part in check.parts if part not in shown]
    if not brief and 0 < len(rest) <= _MOST_PARTS_DESCRIBED:
        yield Section("Each of the others in full", list(map(section, rest)), appendix=True, folded=True)


def _context(report: Json, found: Sequence[Check]) -> Iterator[Section]:
    yield from about_section(report)
    yield Section("The data", [Bullets(list(about_the_data(report)))])
    written = [(title, _syntax(check)) for title, check in zip(_titles(found), found)]
    purpose = Paragraph("These are the columns and conditions that give the decisions, outcomes and groups.", "note")
    blocks: list[Block] = [Facts(written, code=True), purpose, Facts(list(report["derivation"].items()), code=True)]
    yield Section("The policy as it is written", blocks, appendix=True)
    yield record_section(report)


def _syntax(check: Check) -> str:
    finding = check.worst.finding
    limit = finding["waiver"]["rule_limit"] if finding["waiver"] and finding["direction"] else finding["limit"]
    bound = ""
    if limit is not None:
        bound = f" {finding['direction'][0] if finding['strict'] else finding['direction']} "
        bound += as_written(limit, finding["unit"])
    return f"{finding['severity']} {check.name}: {checks.as_written(finding, bound)}"


def about_the_data(report: Json) -> Iterator[str]:
    """Yield the sentences that qualify every verdict: the rows used, what is assumed, and the guards lifted."""
    terms = Terms.of(report)
    yield from accounts.rows_sentences(report["rows"], terms)
    yield from accounts.source_sentences(report["data"], terms)
    yield from accounts.known_groups(report["findings"], terms)
    yield from accounts.percentile_sentences(report["medians"], terms)
    yield from dict.fromkeys(filter(None, (finding["details"].get("assumption") for finding in report["findings"])))
    if report["accepted"]:
        yield _guards_lifted(report)
        lifted = (GUARDS[name] for name in report["accepted"] if name in GUARDS)
        yield from (f"The guard {named(guard.name)} looks for this mistake: {guard.test}" for guard in lifted)
