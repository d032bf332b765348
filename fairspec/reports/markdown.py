"""Reports in GitHub's Markdown, for pull requests and job summaries."""

import re
from collections.abc import Iterable, Iterator, Sequence

from fairspec.diagnostics import printable
from fairspec.reports import phrases
from fairspec.reports.phrases import Json

_MARKS = {"pass": "✅", "fail": "❌", "undecided": "❓", "warning": "⚠️", "report": "📋"}
_MOST_GROUPS_SHOWN = 60  # GitHub refuses a comment of more than 65,536 characters


def render(reports: Sequence[Json]) -> str:
    blocks = [block for report in reports for block in _report(report)]
    if reports[1:]:
        blocks.insert(0, f"# {_badge(phrases.standing(*reports))}: {len(reports)} policies")
    return "\n\n".join(blocks) + "\n"


def _report(report: Json) -> Iterator[str]:
    yield f"## {_badge(phrases.standing(report))}: {_text(phrases.title(report))}"
    yield " ".join(map(_prose, [f"{_capital(phrases.summary(report))}.", *phrases.scope(report)]))
    yield _table(["Verdict", "Rule", "Measures", "Value", "Limit"], map(_overview, report["findings"]))
    for finding in report["findings"]:
        remarks = "\n".join(f"- {_prose(remark)}" for remark in phrases.remarks(finding, report))
        yield f"### {_badge(phrases.status(finding))}: {_text(phrases.name(finding))}"
        yield _prose(f"{_capital(phrases.measured(finding))}.")
        yield from filter(None, [remarks])
        if finding["verdict"] != "pass":
            yield from _rates(finding)
    record = _table(["Of", "Is"], ([_text(what), _code(value)] for what, value in phrases.record(report)))
    yield f"<details><summary>Hashes and versions</summary>\n\n{record}\n\n</details>"


def _overview(finding: Json) -> list[str]:
    return [
        _badge(phrases.status(finding)),
        _code(finding["rule"]),
        _code(phrases.subject(finding)),
        phrases.value(finding) + (f" ({phrases.interval(finding)})" if finding["confidence"] else ""),
        phrases.limit(finding) + (" (waived)" if phrases.is_waived(finding) else ""),
    ]


def _rates(finding: Json) -> Iterator[str]:
    for kind, rates in list(phrases.rates_by_kind(finding).items())[:1]:
        rows = [{"group": _code(rate["group"]), **phrases.rate_cells(rate)} for rate in rates]
        keys = [key for key in rows[0] if any(row[key] for row in rows)]
        yield _prose(f"The {kind}:")
        yield _table(map(_capital, keys), ([row[key] for key in keys] for row in rows[:_MOST_GROUPS_SHOWN]))
        if rows[_MOST_GROUPS_SHOWN:]:
            yield f"And {len(rows) - _MOST_GROUPS_SHOWN:,} more groups, in the JSON and HTML reports."


def _table(head: Iterable[str], rows: Iterable[Sequence[str]]) -> str:
    head = list(head)
    lines = [[cell.replace("|", r"\|") for cell in row] for row in [head, ["---"] * len(head), *rows]]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _badge(status: str) -> str:
    return f"{_MARKS[status]} {status.upper()}"


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _prose(sentence: str) -> str:
    return "".join(_code(piece) if is_name else _text(piece) for piece, is_name in phrases.pieces(sentence))


def _text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>&~#$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def _code(text: str) -> str:
    """Only a code span also stops GitHub from making links, mentions and emoji of a name."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    pad = " " * (len(fence) > 1)
    return f"{fence}{pad}{printable(text)}{pad}{fence}"
