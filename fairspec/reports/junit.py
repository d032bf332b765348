"""Reports as JUnit XML: a suite for each policy, and a case for each finding.

Only a pass is a passed case. A finding that cannot change the exit code, and did not pass, is skipped.
"""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from fairspec.diagnostics import printable
from fairspec.documents import text
from fairspec.reports.checks import checks_of
from fairspec.reports.opening import opening
from fairspec.reports.page import subtitle
from fairspec.reports.provenance import about_the_data
from fairspec.reports.record import about, record
from fairspec.reports.sections import described
from fairspec.reports.standing import lacks, standing, tally
from fairspec.reports.syntax import identity
from fairspec.reports.terms import Json, Terms
from fairspec.reports.views import View

_TAGS = {"fail": "failure", "undecided": "error", "not checked": "error"}
_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error"}


def render(reports: Sequence[Json]) -> str:
    root = Element("testsuites", name="fairspec")
    root.extend([_suite(report) for report in reports])
    _count(root, _COUNTED)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _suite(report: Json) -> Element:
    suite = Element("testsuite", name=printable(report["policy"]["name"]))
    properties = SubElement(suite, "properties")
    entries = [("verdict", report["verdict"]), *about(report), *report["derivation"].items()]
    for name, value in [*entries, *record(report)]:
        SubElement(properties, "property", name=printable(name), value=printable(value))
    for lack in lacks(report):
        case = SubElement(suite, "testcase", name=lack.name, classname=printable(report["policy"]["name"]))
        SubElement(case, _TAGS.get(lack.status, "skipped"), type=lack.status, message=printable(lack.sentence))
    suite.extend([_case(View(finding, Terms.of(report)), report) for finding in report["findings"]])
    summary = f"{standing(report).upper()}: {tally(report, checks_of(report))}"
    context = [] if "errors" in report else [subtitle(report), *about_the_data(report)]
    SubElement(suite, "system-out").text = _lines(summary, *context)
    _count(suite, _COUNTED | {"skipped": "skipped"})
    return suite


def _case(view: View, report: Json) -> Element:
    finding, status = view.finding, view.status
    # Many viewers show nothing of a passed case but its name.
    waived = " (waived)" if view.is_waived else ""
    where = f" (only rows where {report['where']})" if report["where"] else ""
    name = printable(f"{identity(finding)}{waived}{where}")
    case = Element("testcase", name=name, classname=printable(report["policy"]["name"]))
    message = f"{status.upper()}: {opening(view)}"
    details = _lines(*text.lines(list(described(view, report, brief=True))))
    if status == "pass":
        SubElement(case, "system-out").text = details
    else:
        SubElement(case, _TAGS.get(status, "skipped"), type=status, message=printable(message)).text = details
    return case


def _count(element: Element, tags: dict[str, str]) -> None:
    for attribute, tag in tags.items():
        element.set(attribute, str(len(element.findall(f".//{tag}"))))


def _lines(*lines: str) -> str:
    return "\n".join(map(printable, lines))
