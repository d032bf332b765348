"""Reports for a terminal."""

from collections.abc import Iterator, Sequence

from fairspec.diagnostics import printable
from fairspec.reports import phrases
from fairspec.reports.phrases import Json

_MOST_GROUPS_SHOWN = 30


def render(reports: Sequence[Json]) -> str:
    return "\n".join("".join(f"{printable(line)}\n" for line in _report(report)) for report in reports)


def columns(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """Align a table: the first `left` columns to the left, the others to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    return [
        "  ".join(
            cell.ljust(width) if at < left else cell.rjust(width) for at, (cell, width) in enumerate(zip(row, widths))
        ).rstrip()
        for row in cells
    ]


def _report(report: Json) -> Iterator[str]:
    yield phrases.title(report)
    yield from phrases.scope(report)
    for finding in report["findings"]:
        yield ""
        yield f"{phrases.status(finding).upper():<10} {finding['rule']}: {phrases.subject(finding)}"
        details = [phrases.measured(finding), *phrases.remarks(finding, report), *_rates(finding)]
        yield from (f"{'':<10} {line}" for line in details)
    yield ""
    entries = [(what.removeprefix("SHA-256 of "), text, "SHA" in what) for what, text in phrases.record(report)]
    yield "SHA-256: " + ", ".join(f"{what} {digest[:12]}" for what, digest, is_hash in entries if is_hash)
    yield "; ".join(f"{what} {text}" for what, text, is_hash in entries if not is_hash)
    yield ""
    yield f"{phrases.standing(report).upper()}: {phrases.summary(report)}"


def _rates(finding: Json) -> Iterator[str]:
    """Yield the worst label's rates, unless the finding passes or its explanation has named them all."""
    rates = next(iter(phrases.rates_by_kind(finding).values()), [])
    if finding["verdict"] != "pass" and len(rates) > (1 if finding["severity"] == "report" else 2):
        cells = [(rate["group"], phrases.rate_cells(rate)) for rate in rates[:_MOST_GROUPS_SHOWN]]
        rows = [[group, c["rate"], c["people"], c["ratio"] and f"ratio {c['ratio']}", c["note"]] for group, c in cells]
        yield from (f"  {line}" for line in columns(rows))
        if more := len(rates) - len(rows):
            yield f"  and {more:,} more groups, in the JSON and HTML reports"
