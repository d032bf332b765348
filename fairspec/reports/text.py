"""Reports for a terminal."""

from collections.abc import Iterator, Sequence

from fairspec.diagnostics import printable
from fairspec.reports import phrases
from fairspec.reports.phrases import Json
from fairspec.sdk.wording import people, percent

_MOST_GROUPS_SHOWN = 30


def render(reports: Sequence[Json]) -> str:
    return "\n".join("".join(f"{printable(line)}\n" for line in _report(report)) for report in reports)


def columns(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """Align a table: the first `left` columns to the left, the others to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    return [
        "  ".join(
            cell.ljust(width) if at < left else cell.rjust(width)
            for at, (cell, width) in enumerate(zip(row, widths))
        ).rstrip()
        for row in cells
    ]


def _report(report: Json) -> Iterator[str]:
    decided = ", as the repair would decide" if report["repair"] else ""
    yield f"{report['policy']['name']} on {report['data']['name']}{decided}: {phrases.rows(report['rows'])}"
    for column, median in report["medians"].items():
        yield f"The median of `{column}` is {median:g}."
    for finding in report["findings"]:
        yield ""
        yield f"{phrases.status(finding).upper():<10} {finding['rule']}: {phrases.subject(finding)}"
        yield from (f"{'':<10} {line}" for line in _details(finding, report))
    yield ""
    yield f"{report['verdict'].upper()}: {phrases.summary(report)}"
    hashes = {
        "policy": report["policy"]["sha256"],
        **{file["name"]: file["sha256"] for file in report["policy"]["imports"]},
    }
    hashes["data"] = report["data"]["sha256"] or report["data"]["counts_sha256"]
    if report["repair"]:
        hashes["repair"] = report["repair"]["sha256"]
    plugins = ", ".join(
        f"{name} {version}" for name, version in sorted(report["versions"]["plugins"].items())
    )
    named = ", ".join(f"{name} {digest[:12]}" for name, digest in hashes.items())
    yield f"SHA-256: {named}. fairspec {report['versions']['fairspec']} with {plugins}."


def _details(finding: Json, report: Json) -> Iterator[str]:
    limit = f"; must be {phrases.limit(finding)}" if finding["limit"] is not None else ""
    yield f"{phrases.value(finding)} ({phrases.interval(finding)}){limit}"
    if finding["waiver"]:
        yield phrases.waiver(finding)
    if finding["rows"] != report["rows"]:
        yield phrases.rows(finding["rows"])
    yield from finding["explanation"]
    rates = [rate for rate in finding["rates"] if rate["of"] == finding["rates"][0]["of"]]
    if finding["verdict"] != "pass" and len(rates) > (1 if finding["severity"] == "report" else 2):
        yield from (f"  {line}" for line in columns([_rate(rate) for rate in rates[:_MOST_GROUPS_SHOWN]]))
        if len(rates) > _MOST_GROUPS_SHOWN:
            yield f"  and {len(rates) - _MOST_GROUPS_SHOWN:,} more groups, in the JSON and HTML reports"


def _rate(rate: Json) -> list[str]:
    return [
        rate["group"],
        "no rate" if rate["rate"] is None else percent(rate["rate"]),
        f"{people(rate['count'])} of {people(rate['among'])}",
        "" if rate["ratio"] is None else f"ratio {rate['ratio']:.3f}",
        "" if rate["compared"] else "not compared",
    ]
