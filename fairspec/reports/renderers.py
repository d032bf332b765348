"""A check's document in each format that people read."""

from collections.abc import Sequence

from fairspec.diagnostics import printable
from fairspec.documents import markdown, text
from fairspec.reports.checks import checks_of
from fairspec.reports.page import document
from fairspec.reports.record import hashes
from fairspec.reports.standing import tally, tally_of_policies, worst_standing
from fairspec.reports.terms import Json

_DIGITS_OF_A_HASH = 12


def as_html(reports: Sequence[Json]) -> str:
    from fairspec.documents import html  # it loads Jinja

    return html.render(document(reports))


def as_markdown(reports: Sequence[Json]) -> str:
    return markdown.render(document(reports))


def as_text(reports: Sequence[Json]) -> str:
    return f"{text.render(document(reports), whole=True)}\n{_last_line(reports)}"


def for_terminal(reports: Sequence[Json]) -> str:
    fingerprints = dict.fromkeys(entry for report in reports for entry in hashes(report))
    short = ", ".join(f"{what} {digest[:_DIGITS_OF_A_HASH]}" for what, digest in fingerprints)
    return f"{text.render(document(reports, brief=True))}\nSHA-256: {printable(short)}\n\n{_last_line(reports)}"


def _last_line(reports: Sequence[Json]) -> str:
    """A log ends with the verdict."""
    sentence = tally_of_policies(reports) if reports[1:] else tally(reports[0], checks_of(reports[0]))
    return printable(f"{worst_standing(reports).upper()}: {sentence}") + "\n"
