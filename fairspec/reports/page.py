"""A check's report as a document. Failures come first, and the policy's syntax only in an appendix.

A `brief` document is for a terminal: it has no overview of its own, and no tables for what passed.
"""

from collections.abc import Iterator, Sequence

from fairspec.core.wording import capital, named
from fairspec.documents.model import Block, Bullets, Document, Paragraph, Section
from fairspec.reports import accounts
from fairspec.reports.checks import UNMET, Check, checks_of
from fairspec.reports.glossary import glossary
from fairspec.reports.overview import Model, table_of_checks, table_of_models
from fairspec.reports.provenance import data_section, policy_section
from fairspec.reports.record import about_section, record_section
from fairspec.reports.sections import sections
from fairspec.reports.standing import failures_first, standing, worst_standing
from fairspec.reports.summary import qualified_tally, summary, summary_of_several
from fairspec.reports.terms import Json, Terms

_OVERVIEW = "overview"


def document(reports: Sequence[Json], *, brief: bool = False) -> Document:
    return _of_several(failures_first(reports), brief) if reports[1:] else _of_one(reports[0], brief)


def _of_one(report: Json, brief: bool) -> Document:
    found = checks_of(report)
    overview: list[Block] = [table_of_checks(found, "check")] if found[1:] and not brief else []
    blocks = [*overview, *sections(found, report, "check", brief), *_context(report), glossary(found)]
    blocks += _appendices(report, found)
    opening = [] if brief else list(summary(report, found))
    return Document(_title(report), blocks, standing(report), subtitle(report), opening)


def _of_several(reports: Sequence[Json], brief: bool) -> Document:
    models = [Model(report, checks_of(report), f"policy-{number}") for number, report in enumerate(reports, start=1)]
    overview = Section("Overview", [table_of_models(models, brief)], anchor=_OVERVIEW)
    blocks = [overview, *(_section_of_model(model, brief) for model in models)]
    found = [check for model in models for check in model.checks]
    blocks.append(glossary(found))
    opening = list(summary_of_several(reports, [] if brief else found))
    return Document("Fairness report", blocks, worst_standing(reports), f"As of {reports[0]['today']}", opening)


def _section_of_model(model: Model, brief: bool) -> Section:
    """What did not pass is in view, and all the rest is folded away."""
    report, found = model.report, model.checks
    hints = [fault["hint"] for fault in report.get("errors", ()) if fault["hint"]]
    blocks: list[Block] = [
        Paragraph(qualified_tally(report, found), "body" if found else "lead"),
        Bullets([capital(hint if hint.endswith("?") else f"{hint}.") for hint in hints]),
    ]
    if found:
        checks = list(sections(found, report, model.anchor, brief))
        shown = len(checks) if brief else sum(check.status in UNMET for check in found)
        rest = [*checks[shown:], *_context(report), *_appendices(report, found)]
        others = f"The {'other ' if shown else ''}checks, the" if checks[shown:] else "The"
        folded = Section(f"{others} data and the files", rest, appendix=True, folded=True)
        blocks.append(Paragraph(subtitle(report), "note"))
        blocks += [*checks, *rest] if brief else [table_of_checks(found, model.anchor), *checks[:shown], folded]
    else:
        blocks.append(Paragraph("What to do: Correct the policy or its data, and check it again."))
    blocks.append(Paragraph("Back to the overview", "note", link=_OVERVIEW))
    return Section(named(model.name), blocks, standing(report), model.anchor)


def _title(report: Json) -> str:
    title = Terms.of(report).wording.get("title") or "Fairness report"
    model = report["about"].get("model", "").strip()
    return f"{title}: {model}" if model else title


def subtitle(report: Json) -> str:
    rows = report["rows"]
    decided = ", as the repair would decide" if report["repair"] else ""
    covered = accounts.amount(max(rows["used"], rows["people"]), rows["people"], Terms.of(report))
    policy, data = named(report["policy"]["name"]), named(report["data"]["name"])
    return f"The policy {policy}, checked on {data}{decided}: {covered}, as of {report['today']}."


def _context(report: Json) -> Iterator[Section]:
    yield from about_section(report)
    yield data_section(report)


def _appendices(report: Json, found: Sequence[Check]) -> list[Section]:
    return [policy_section(report, found), record_section(report)]
