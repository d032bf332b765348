"""The facts that every format states, as raw text. Each format does its own escaping."""

import re
from collections.abc import Iterator

from fairspec.audit.verdicts import worst
from fairspec.reports import phrases
from fairspec.reports.phrases import Json
from fairspec.sdk.wording import people, percent


def standing(*reports: Json) -> str:
    """The worst verdict, or "report" if nothing is required and so nothing has passed."""
    required = any(finding["severity"] == "require" for report in reports for finding in report["findings"])
    return worst(report["verdict"] for report in reports) if required else "report"


def is_waived(finding: Json) -> bool:
    return bool(finding["waiver"]) and not finding["waiver"]["expired"]


def title(report: Json) -> str:
    decided = ", as the repair would decide" if report["repair"] else ""
    return f"{report['policy']['name']} on {report['data']['name']}{decided}"


def name(finding: Json) -> str:
    """Such as "parity across sex * age": no other finding of the report has it."""
    return finding["rule"] + (f" across {' * '.join(finding['across'])}" if finding["across"] else "")


def measured(finding: Json) -> str:
    """Such as "8.4% (95% interval 6.0% to 11.0%); must be at most 2%"."""
    limit = f"; must be {phrases.limit(finding)}" if finding["limit"] is not None else ""
    return f"{phrases.value(finding)} ({phrases.interval(finding)}){limit}"


def remarks(finding: Json, report: Json) -> Iterator[str]:
    """Yield the sentences that go with a finding's value."""
    if finding["waiver"]:
        yield phrases.waiver(finding)
    yield from finding["explanation"]
    if finding["severity"] == "warn" and finding["verdict"] == "undecided":
        yield "This warning is undecided: the data does not show that the limit is met."
    if finding["rows"] != report["rows"]:
        yield f"{phrases.rows(finding['rows'])}."


def scope(report: Json) -> Iterator[str]:
    """Yield the sentences about the data as a whole."""
    yield f"{phrases.rows(report['rows'])}."
    for column, median in report["medians"].items():
        yield f"The median of `{column}` is {median:g}."


def rates_by_kind(finding: Json) -> dict[str, list[Json]]:
    """Return the group rates by what they are a rate of. The first kind is the one that sets the value."""
    kinds: dict[str, list[Json]] = {}
    for rate in finding["rates"]:
        kinds.setdefault(rate["of"], []).append(rate)
    return kinds


def rate_cells(rate: Json) -> dict[str, str]:
    return {
        "rate": "no rate" if rate["rate"] is None else percent(rate["rate"]),
        "people": f"{people(rate['count'])} of {people(rate['among'])}",
        "interval": " to ".join(map(percent, rate["interval"] or ())),
        "ratio": "" if rate["ratio"] is None else f"{rate['ratio']:.3f}",
        "note": "" if rate["compared"] else "not compared",
    }


def record(report: Json) -> list[tuple[str, str]]:
    """Return the hashes, the versions and the day, each with what it is of."""
    policy, data, versions = report["policy"], report["data"], report["versions"]
    entries = [
        (f"policy {policy['name']}", policy["sha256"]),
        *((f"import {file['name']}", file["sha256"]) for file in policy["imports"]),
        (f"data {data['name']}", data["sha256"]),
        ("counts", data["counts_sha256"]),
        ("repair", report["repair"] and report["repair"]["sha256"]),
    ]
    return [
        *((f"SHA-256 of {what}", digest) for what, digest in entries if digest),
        ("fairspec", versions["fairspec"]),
        ("plugins", ", ".join(f"{name} {version}" for name, version in sorted(versions["plugins"].items()))),
        ("waivers judged as of", report["today"]),
    ]


def pieces(sentence: str) -> Iterator[tuple[str, bool]]:
    """Split a sentence at its `names`. Yield each piece, and whether it is a name."""
    return ((piece, at % 2 == 1) for at, piece in enumerate(re.split(r"`([^`]+)`", sentence)))
