import hashlib
import html
import json
import random
import re
from datetime import date, timedelta
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pyarrow as pa
import pytest
import xmlschema
from markdown_it import MarkdownIt

import fairspec
from fairspec import registry
from support import ROOT, run, table, write

FORMATS = ("markdown", "sarif", "junit", "html")
SCHEMAS = Path(__file__).parent / "schemas"
REPORT_SCHEMA = json.loads((ROOT / "schemas" / "report.schema.json").read_text())
ODD_NAMES = ["<script>x</script>", "=1+1", "a|b", "\x1b[31mred\x07", "[a](b) *c* &amp;", "`x` ]]> <b>", "\u202eder"]


def as_html(markdown):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)


def shown(name, output):
    """Return the text that a reader of the format sees."""
    if name in ("text", "sarif"):
        return output
    if name == "junit":
        root = ElementTree.fromstring(output)
        return " ".join([*root.itertext(), *(value for node in root.iter() for value in node.attrib.values())])
    return html.unescape(re.sub(r"<[^>]*>", "", as_html(output) if name == "markdown" else output))


def small(rule, rows="g,z" + "; a,1; a,0; b,1; b,0" * 5, name="p.fair"):
    write("d.csv", table(rows))
    return write(name, f'fairspec 1\ndata {{ path = "d.csv", prediction = z }}\ngroup g\n{rule}\n')


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_has_the_hashes_versions_waiver_condition_and_rows(mixed, name):
    text = shown(name, run(*mixed(), "--format", name).out).replace("`", "")
    files = [Path("p.fair"), Path("company.fair"), Path("d.csv"), registry.find("packs", "us-four-fifths-1978")]
    expected = [
        *(hashlib.sha256(file.read_bytes()).hexdigest() for file in files),
        *registry.versions(),
        *registry.versions().values(),
        "moves the limit from 10 percentage points to 60 percentage points until 2027-06-30",
        "Its owner is Model risk, and its reason is: ",
        "Retraining",
        "only the rows where split is test",
        "The data has 393 applicants in 17 rows, and this report uses 365 applicants in 13 rows.",
        "28 applicants were left out because split is not test.",
    ]
    assert [part for part in expected if part not in text] == []


@pytest.mark.parametrize("name", FORMATS)
def test_an_expired_waiver_is_shown_as_expired(mixed, name):
    assert "expired after 2027-06-30" in shown(name, run(*mixed(), "--today", "2028-01-01", "--format", name).out)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("odd", ODD_NAMES)
def test_odd_names_stay_text(mixed, name, odd):
    output = run(*mixed(odd, reason=odd), "--format", name).out
    assert odd.encode("unicode_escape").decode() in shown(name, output) or name == "sarif"
    assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", output + shown(name, output))
    if name == "sarif":
        messages = " ".join(result["message"]["text"] for result in json.loads(output)["runs"][0]["results"])
        assert odd.encode("unicode_escape").decode() in re.sub(r"\\([][])", r"\1", messages)
        assert "[a](b)" not in messages
    if name in ("markdown", "html"):
        plain = run(*mixed("zzz"), "--format", name).out
        pages = [as_html(page) if name == "markdown" else page for page in (output, plain)]
        tags = [sorted(re.findall(r"<(?!/|code|bdi)(\w+)", page)) for page in pages]
        assert tags[0] == tags[1]


@pytest.mark.parametrize(
    ("rule", "code"),
    [
        ("require r: selection_gap <= 5% across g", 0),
        ("require r: selection_rate(label = 1) <= 5%", 1),
        ("require r: selection_gap <= 5% across g where g == a", 3),
        ("warn r: selection_rate(label = 1) <= 5%", 0),
    ],
)
def test_the_exit_code_is_the_same_in_every_format(rule, code):
    assert {run("check", small(rule), "--format", name).code for name in registry.supplied("formats")} == {code}


@pytest.mark.parametrize(
    ("rule", "word"),
    [
        ("require r: selection_gap <= 5% across g\nevidence { min_size = 30 }", "UNDECIDED"),
        ("report r: selection_gap across g", "REPORT"),
    ],
)
def test_what_was_not_passed_is_not_headed_pass(rule, word):
    markdown, page = (run("check", small(rule), "--format", name).out for name in ("markdown", "html"))
    assert word in markdown.splitlines()[0]
    assert "PASS" not in markdown
    assert re.findall(r'class="banner (\w+)"', page) == [word.lower()]


def test_one_run_writes_several_formats(mixed):
    suffixes = {"md": "markdown", "sarif": "sarif", "xml": "junit", "html": "html", "json": "json"}
    result = run(*mixed(), *(part for suffix in suffixes for part in ("-o", f"r.{suffix}")))
    assert (result.code, result.out) == (1, run(*mixed()).out)
    for suffix, name in suffixes.items():
        assert Path(f"r.{suffix}").read_text("utf-8") == run(*mixed(), "--format", name).out


def test_a_report_never_replaces_an_input(mixed):
    assert run(*mixed(), "-o", "company.fair").code == 2


@pytest.mark.parametrize(("name", "heading"), [("markdown", "# ❌ FAIL: Fairness report"), ("html", "<title>FAIL")])
def test_several_policies_are_headed_by_the_worst(name, heading):
    small("require r: selection_gap <= 5% across g", name="a.fair")
    small("require r: selection_rate(label = 1) <= 5%", name="b.fair")
    assert heading in run("check", ".", "--format", name).out


def test_only_a_terminal_cuts_a_long_table_and_it_keeps_the_worst():
    rows = "g,z;" + ";".join(f"g{at},{int(person < 80 - at)}" for at in range(70) for person in range(100))
    result = run(
        "check", small("require r: impact_ratio(label = 1) >= 80% across g", rows), "-o", "r.txt", "-o", "r.md"
    )
    assert "This shows 40 of 70 rows" in result.out
    assert "g69 (past the limit)" in result.out
    run("check", "p.fair", "-o", "r.html")
    for name in ("r.txt", "r.md", "r.html"):
        assert len(set(re.findall(r"\bg\d+\b", Path(name).read_text()))) == 70


def test_sarif_is_valid_and_points_at_each_rule(mixed):
    log = run(*mixed(), "--format", "sarif").json
    jsonschema.validate(log, json.loads((SCHEMAS / "sarif-2.1.0-rtm.5.json").read_text("utf-8-sig")))
    found = [
        (result["ruleId"], result["level"], place["artifactLocation"]["uri"], place["region"]["startLine"])
        for result in log["runs"][0]["results"]
        for place in [result["locations"][0]["physicalLocation"]]
    ]
    assert found == [
        ("parity", "note", "company.fair", 3),
        ("four_fifths", "error", "p.fair", 1),
        ("four_fifths", "error", "p.fair", 1),
        ("thin", "error", "p.fair", 10),
        ("advice", "warning", "p.fair", 11),
    ]


def test_sarif_paths_are_relative_uris():
    policy = small("require r: selection_rate(label = 1) <= 5%", name="my #1.fair").absolute()
    (result,) = run("check", policy, "--format", "sarif").json["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "my%20%231.fair"


def test_junit_is_valid_and_only_a_pass_is_a_passed_case(mixed):
    root = ElementTree.fromstring(run(*mixed(), "--format", "junit").out)
    xmlschema.validate(root, str(SCHEMAS / "junit-10.xsd"))
    assert {case.get("name").split(" (only")[0]: case[0].tag for case in root.iter("testcase")} == {
        "parity across sex (waived)": "system-out",
        "four_fifths across sex": "failure",
        "four_fifths across race": "failure",
        "close across sex": "system-out",
        "thin across race": "error",
        "advice across sex": "skipped",
        "shown": "skipped",
    }
    assert root[0].attrib == {"name": "p.fair", "tests": "7", "failures": "2", "errors": "1", "skipped": "2"}


@pytest.mark.parametrize("name", ["text", *FORMATS])
def test_every_format_follows_every_clause_and_unit(every_clause, name):
    findings = {(f["rule"], f["per"]): f for f in run(*every_clause, "--format", "json").json["findings"]}
    output = run(*every_clause, "--format", name).out
    if name == "sarif":
        output = " ".join(result["message"]["text"] for result in json.loads(output)["runs"][0]["results"])
    text = shown(name, output).replace("`", "")
    adjusted, price = findings["adjusted", None], findings["price", "auto"]
    (black,) = (rate for rate in adjusted["rates"] if rate["group"] == "black")
    expected = [
        "among people with the same product",
        f"Before adjusting, the worst impact ratio is {adjusted['details']['crude']:.1%}",
        *(f"{black['rate']:.1%}", f"{black['against_rate']:.1%}", "<0.001"),
        *("For the product auto", f"{price['value']:.2f} standard deviations", "at most 0.3 standard deviations"),
        *("2026-06", "could not be measured", "at most 2,500"),
        *("moves the limit from 100 to 1,500", "nearly voids"),
        *("switches off these guards against a false pass: one-sided", "does not state owner"),
        *(["Auto loans v7", "Percentile 40 of s", "too few to show"] if name != "sarif" else []),
    ]
    assert [part for part in expected if part not in text] == []
    assert not re.search(r"\b(None|inf|nan)\b|7,?771", text)


@pytest.mark.parametrize("name", ["markdown", "junit", "html"])
def test_a_report_says_how_decisions_were_derived(every_clause, name):
    assert "yes if s >= percentile(40) else no" in shown(name, run(*every_clause, "--format", name).out)


def test_each_finding_has_a_name_and_a_fingerprint_of_its_own_that_outlasts_an_edit(every_clause):
    def fingerprints():
        results = run(*every_clause, "--format", "sarif").json["runs"][0]["results"]
        return [result["partialFingerprints"]["primaryLocationLineHash"] for result in results]

    root = ElementTree.fromstring(run(*every_clause, "--format", "junit").out)
    xmlschema.validate(root, str(SCHEMAS / "junit-10.xsd"))
    names = [case.get("name") for case in root.iter("testcase")]
    assert len(set(names)) == len(names) == 16
    assert "monthly across sex per month (2026-07)" in names
    before = fingerprints()
    write("p.fair", "# A new first line\n" + Path("p.fair").read_text())
    assert fingerprints() == before
    assert len(set(before)) == len(before) > 5


@pytest.mark.parametrize("name", ["text", "markdown", "html"])
def test_many_periods_are_one_table_that_keeps_its_failures(name):
    days = [date(2026, 1, 1) + timedelta(day) for day in range(100)]
    rows = [f"{day},a,50,{10 if day == days[0] else 25};{day},b,50,25" for day in days]
    write("d.csv", table(";".join(["t,g,all,won", *rows])))
    data = 'data { path = "d.csv", time = t, count = { won = won }, total = all }'
    policy = write("p.fair", f"fairspec 1\n{data}\ngroup g\nrequire r: selection_gap <= 10% across g per day")
    text = shown(name, run("check", policy, "--format", name, "--today", "2027-01-01").out)
    listed = text.rpartition("By day")[2]
    assert [day for day in days if str(day) in listed] == ([days[0], *days[-39:]] if name == "text" else days)
    assert "1 failed, 99 passed" in text


@pytest.mark.parametrize("rule", ["require r: selection_gap <= 5% across g", "report r: selection_gap across g"])
def test_a_missing_import_is_a_failure_in_every_format(rule):
    write("company.fair", "fairspec 1\nrequire c: selection_gap <= 5% across g")
    out = {
        name: run("check", small(rule), "--must-import", "company.fair", "--format", name).out
        for name in ("text", "json", *FORMATS)
    }
    assert out["text"].splitlines()[-1].startswith("FAIL: The policy does not import `company.fair`")
    assert "FAIL" in out["markdown"].splitlines()[0]
    assert "<title>FAIL" in out["html"]
    assert ElementTree.fromstring(out["junit"]).get("failures") == "1"
    assert [(r["ruleId"], r["level"]) for r in json.loads(out["sarif"])["runs"][0]["results"]] == [
        ("must-import", "error")
    ]
    jsonschema.validate(json.loads(out["json"]), closed(REPORT_SCHEMA))


def test_the_schema_holds_for_every_clause_and_unit(every_clause):
    jsonschema.validate(run(*every_clause, "--format", "json").json, closed(REPORT_SCHEMA))


def closed(schema):
    """Return the schema with no key allowed that it does not describe."""
    if isinstance(schema, list):
        return [closed(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    extra = {"additionalProperties": False} if "properties" in schema else {}
    return {key: closed(part) for key, part in schema.items()} | extra


def test_the_published_schema_describes_every_key_of_real_reports(mixed):
    one = run(*mixed(), "--format", "json").json
    write("second.fair", Path("p.fair").read_text() + "require same: dcp <= 5% across sex where n > median")
    several = run("check", ".", "--format", "json").json
    policy = fairspec.load(small("report r: selection_gap across g"))
    of_frame = fairspec.check(policy, pa.table({"g": ["a", "b"], "z": [0, 1]})).to_dict()
    for report in (one, several, of_frame):
        jsonschema.validate(report, closed(REPORT_SCHEMA))
    several["reports"][0]["findings"][0]["verdict"] = "ok"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(several, REPORT_SCHEMA)


@pytest.mark.parametrize("name", ["text", *FORMATS])
def test_every_format_shows_subgroups_estimates_and_the_assumed_estimator(name):
    draw, rows = random.Random(1), ["g,h,r_a,r_b,told,z"]
    for _ in range(2000):
        g, h, chance = draw.choice("uv"), draw.choice("xy"), draw.choice([0.1, 0.9])
        race = "a" if draw.random() < chance else "b"
        rate = 0.7 - 0.4 * (g + h == "ux") - 0.2 * (race == "a")
        rows.append(f"{g},{h},{chance},{1 - chance:.1f},{race * (draw.random() < 0.3)},{int(draw.random() < rate)}")
    rules = """group h
group guessed { probabilities = "r_{value}", estimator = regression }
group partly { probabilities = "r_{value}", known = told }
require search: selection_gap(label = 1) <= 5% across any 2 of [g, h]
require inferred: selection_gap(label = 1) <= 2% across guessed, partly"""
    policy = small(rules, ";".join(rows))
    report = run("check", policy, "--format", "json").json
    jsonschema.validate(report, closed(REPORT_SCHEMA))
    search, guessed, partly = report["findings"]
    output = run("check", policy, "--format", name).out
    if name == "sarif":
        output = " ".join(result["message"]["text"] for result in json.loads(output)["runs"][0]["results"])
    expected = [
        "The worst subgroup is people for whom g is",
        *(f"{found['rate']:.1%}" for found in search["subgroups"]),
        *(f"{100 * found['value']:.1f}" for found in search["subgroups"]),
        *(f"{100 * value:.1f}" for finding in (guessed, partly) for value in finding["estimates"].values()),
        *("weighted", "regression", guessed["details"]["assumption"].replace("`", "")),
        f"{partly['details']['proxy_calibration'][0]['mean_probability']:.1%}",
    ]
    assert search["subgroups"]
    text = shown(name, output).replace("`", "")
    assert [part for part in expected if part not in text] == []
