"""Several policies in one run, and the choice of a format."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from fairspec import registry
from fairspec.documents import markdown
from fairspec.hooks import hookimpl
from fairspec.reports.renderers import as_markdown
from fairspec.sdk.formats import Format
from support import run, table, write

FAIR = "g,z,n; north,1,50; north,0,50; south,1,50; south,0,50"
UNFAIR = "g,z,n; north,1,20; north,0,80; south,1,80; south,0,20"


def model(name, rows=FAIR, group="g", rules="require r: selection_gap <= 10% across GROUP"):
    write(f"{name}.csv", table(rows))
    head = f'fairspec 1\nabout {{ model = "Model {name}" }}\ndata {{ path = "{name}.csv", prediction = z, count = n }}'
    return write(f"{name}.fair", f"{head}\nfavourable = 1\ngroup {group}\n{rules.replace('GROUP', group)}\n")


@pytest.mark.parametrize("name", ["text", "markdown", "html"])
def test_the_overview_comes_first_with_failures_at_its_top(name):
    model("a"), model("b", UNFAIR), model("c")
    output = run("check", ".", "--format", name).out.rpartition("</style>")[2]
    assert re.findall(r"Model (\w)\b", output.partition("Overview")[2])[:3] == ["b", "a", "c"]
    assert output.index("3 policies: 1 failed, 2 passed") < output.index("Overview")
    assert name == "text" or output.index("by 60.0 percentage points") < output.index("Model a")


@pytest.mark.parametrize("name", ["markdown", "html"])
def test_the_overview_links_to_each_policy_and_each_links_back(name):
    model("a"), model("b", UNFAIR)
    page = run("check", ".", "--format", name).out
    targets = re.findall(r'(?:href="|\]\()#([\w-]+)', page)
    assert {"policy-1", "policy-2"} <= set(targets)
    assert targets.count("overview") == 2
    assert all(page.count(f'id="{target}"') == 1 for target in targets)


def test_the_overview_has_a_row_for_each_failure_of_a_model_with_how_sure_it_is():
    rules = "require r: selection_gap <= 10% across GROUP\nrequire s: selection_gap <= 55% across GROUP"
    model("a"), model("b", UNFAIR, rules=rules)
    overview = run("check", ".", "--format", "markdown").out.partition("Overview")[2].partition("###")[0]
    rows = re.findall(r"\| \S+ (\w+) \| \[.*?\]\(#([\w-]+)\).* \| (clear|uncertain)", overview)
    assert rows == [
        ("FAIL", "policy-1", "clear"),
        ("FAIL", "policy-1-2", "uncertain"),
        ("PASS", "policy-2", "uncertain"),
    ]


@pytest.mark.parametrize("fault", [{"group": "absent"}, {"rules": "require r: no_such_criterion <= 1%"}])
def test_a_broken_policy_is_a_row_and_the_others_keep_their_report(fault):
    model("sound", UNFAIR), model("broken", **fault)
    result = run(
        "check", ".", *(part for suffix in ("html", "md", "json", "xml", "sarif") for part in ("-o", f"r.{suffix}"))
    )
    assert result.code == 2
    assert "error[" in result.err
    assert result.out.endswith("FAIL: 2 policies: 1 not checked, 1 failed.\n")
    for page in (result.out, Path("r.html").read_text(), Path("r.md").read_text()):
        assert "by 60.0 percentage points" in page
        assert "This policy could not be checked" in page
    assert [report["policy"]["name"] for report in json.loads(Path("r.json").read_text())["reports"]] == [
        "sound.fair",
        "broken.fair",
    ]
    assert ElementTree.parse("r.xml").getroot().get("errors") == "1"
    assert [found["level"] for found in json.loads(Path("r.sarif").read_text())["runs"][0]["results"]] == ["error"] * 2


def test_nothing_says_pass_while_a_policy_is_broken():
    model("sound"), model("broken", group="absent")
    assert run("check", ".", "--format", "json").json["verdict"] == "undecided"
    assert run("check", ".").out.startswith("NOT CHECKED")


def test_a_single_broken_policy_writes_no_report():
    assert run("check", model("broken", group="absent"), "-o", "r.html").code == 2
    assert not Path("r.html").exists()


@pytest.mark.parametrize("count", [36, 150])
def test_markdown_fits_a_comment_and_keeps_the_failures(count):
    rows = "g,z,n;" + ";".join(f"group {at},1,{20 + at};group {at},0,50" for at in range(20))
    failing = run("check", model("bad", rows), "--format", "json").json
    passing = run("check", model("good", rows, rules="require r: selection_gap <= 90% across g"), "--format", "json")
    page = as_markdown([*[passing.json] * (count - 3), *[failing] * 3])
    assert len(page.encode()) <= markdown.MOST_CHARACTERS == 65_536
    assert "shortened to fit" in page
    assert page.count("What to do") == 3
    assert page.count("<details>") == page.count("</details>")


def test_one_data_file_cannot_stand_for_two_models():
    result = run("check", model("first", UNFAIR), model("second"), "--data", "second.csv")
    assert (result.code, result.out) == (2, "")
    assert "`first.fair` and `second.fair`" in result.err
    assert run("check", "first.fair", "--data", "second.csv").code == 0


def test_one_data_file_can_replace_the_one_that_several_policies_share():
    write("other.fair", model("first", UNFAIR).read_text().replace("10%", "20%"))
    model("second")
    assert run("check", "first.fair", "other.fair", "--data", "second.csv").code == 0


def test_an_unknown_suffix_is_refused_and_format_overrides_it():
    result = run("check", model("a"), "-o", "x.prom")
    assert (result.code, Path("x.prom").exists()) == (2, False)
    assert "--format" in result.err
    assert run("check", "a.fair", "--format", "text", "-o", "x.prom").code == 0
    assert run("check", "a.fair", "-o", "plain").code == 0
    assert Path("plain").read_text() == Path("x.prom").read_text()


class Plugin:
    @staticmethod
    @hookimpl
    def fairspec_formats():
        def count(reports):
            return f"findings {sum(len(report['findings']) for report in reports)}\n"

        return {"bare": count, "gauges": Format(count, (".gauges",), "For a dashboard.")}


@pytest.fixture
def _plugin():
    registry.manager().register(Plugin, "test-formats")
    registry.supplied.cache_clear()
    yield
    registry.manager().unregister(name="test-formats")
    registry.supplied.cache_clear()


@pytest.mark.usefixtures("_plugin")
def test_a_plugins_format_claims_its_suffix_and_is_in_the_help():
    assert run("check", model("a"), "-o", "x.gauges").code == 0
    assert Path("x.gauges").read_text() == run("check", "a.fair", "--format", "bare").out == "findings 1\n"
    assert re.search(r"\n  bare\s.*gauges \.gauges +For a dashboard\.", run("check", "--help").out, re.DOTALL)
