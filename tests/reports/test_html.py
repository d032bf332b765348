import html
import json
import math
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairspec.documents import scales
from support import run, write

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")

# The report forbids scripts, so it is measured from a page that holds it in a frame.
PROBE = """<iframe src="report.html" width="WIDTH" height="800"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, all = (root, selector) => [...root.querySelectorAll(selector)];
  const middle = node => { const box = node.getBoundingClientRect(); return box.left + box.width / 2; };
  const chart = page.querySelector("#check-2 .table");
  document.querySelector("pre").textContent = JSON.stringify({
    headline: page.querySelector("h1").innerText,
    active: all(page, "script, img, link, iframe").length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    ticks: all(chart, "text").map(tick => [parseFloat(tick.textContent) / 100, middle(tick)]),
    dots: Object.fromEntries(all(chart, "tbody tr").map(
      row => [row.querySelector("bdi").innerText, middle(row.querySelector("circle"))])),
  });
};
</script>"""


# What sticks out of the page, or out of a table that would have to scroll.
OUTSIDE = """<iframe src="report.html" width="WIDTH" height="800"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, width = page.documentElement.clientWidth;
  const nodes = [...page.querySelectorAll("td, th, dd, p, li, h1, h2, h3, text")];
  const boxes = nodes.map(node => [node.textContent.trim(), node.getBoundingClientRect()]);
  const outside = boxes.filter(([_, box]) => box.left < -1 || box.right > width + 1).map(([text]) => text);
  document.querySelector("pre").textContent = JSON.stringify({nodes: nodes.length, outside});
};
</script>"""


def probed(probe, width):
    page = write("probe.html", probe.replace("WIDTH", str(width))).absolute().as_uri()
    dumped = chromium("--allow-file-access-from-files", "--dump-dom", page)
    return json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dumped)[1]))


def chromium(*arguments):
    sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
    offline = ["--disable-background-networking", "--disable-component-update", "--no-first-run"]
    command = [CHROMIUM, "--headless", f"--user-data-dir={Path('profile').absolute()}", *offline, *sandbox]
    return subprocess.run([*command, *arguments], capture_output=True, text=True, check=True, timeout=120).stdout


@needs_chromium
@pytest.mark.parametrize("width", [1100, 400])
def test_a_browser_draws_each_ratio_at_its_place_on_the_axis(mixed, width):
    name = "<script>document.title = 1</script><img src=x>" + "long" * 20
    run(*mixed(name), "-o", "report.html")
    seen = probed(PROBE, width)
    assert "Fail" in seen["headline"]
    assert (seen["active"], seen["overflow"]) == (0, 0)
    (low, left), *_, (high, right) = seen["ticks"]
    rates = {group: low + (high - low) * (x - left) / (right - left) for group, x in seen["dots"].items()}
    assert rates == pytest.approx({"a": 1, "b": 40 / 65, name: 180 / 65}, abs=0.01)


@needs_chromium
@pytest.mark.parametrize(("width", "medium"), [(390, "screen"), (900, "screen"), (688, "print")])
def test_nothing_is_off_a_phones_screen_or_an_a4_sheet(every_clause, width, medium):
    page = run(*every_clause, "--format", "html").out
    if medium == "print":
        page = page.replace("@media screen", "@media speech").replace("@media print", "@media all")
    write("report.html", page.replace("<details", "<details open"))
    seen = probed(OUTSIDE, width)
    assert seen["nodes"] > 300
    assert seen["outside"] == []


def test_curves_and_trends_draw_the_findings_own_figures(every_clause):
    findings = run(*every_clause, "--format", "json").json["findings"]
    page = run(*every_clause, "--format", "html").out
    (roc,) = (finding["details"]["curves"] for finding in findings if finding["rule"] == "ranks")
    drawn = re.findall(
        r'class="colour-.*?<polyline points="(.*?)"', page.split(">ROC curve<")[1].split("</figure>")[0], re.DOTALL
    )
    assert len(drawn) == len(roc["groups"]) >= 2
    for line, group in zip(drawn, roc["groups"]):
        corners = [[float(end) for end in corner.split(",")] for corner in line.split()]
        assert [[x / 100, 1 - y / 100] for x, y in corners] == [pytest.approx(point) for point in group["points"]]

    trend = page.split("Over time")[1].split("</figure>")[0]
    (bottom, least), *_, (top, most) = (map(float, t) for t in re.findall(r'y="([\d.]+)%" dy="4".*?>([\d.]+)%', trend))
    heights = map(float, re.findall(r'cy="([\d.]+)%', trend))
    values = [(least + (most - least) * (y - bottom) / (top - bottom)) / 100 for y in heights]
    months = [finding for finding in findings if finding["rule"] == "monthly"]
    assert values == pytest.approx([month["lower"] for month in months if month["rows"]["people"]], abs=0.001)


@needs_chromium
def test_the_overview_of_several_policies_fits_a_phone(mixed):
    mixed()
    write("broken.fair", Path("p.fair").read_text().replace("group sex", "group sex { column = absent }"))
    assert run("check", ".", "-o", "report.html").code == 2
    assert probed(OUTSIDE, 390)["outside"] == []


@needs_chromium
def test_the_page_prints_on_a_few_sheets(mixed):
    run(*mixed(), "-o", "report.html")
    chromium("--print-to-pdf=report.pdf", Path("report.html").absolute().as_uri())
    assert 2 <= len(re.findall(rb"/Type /Page\b", Path("report.pdf").read_bytes())) <= 8


def test_the_page_refers_to_nothing_outside_itself(mixed):
    page = run(*mixed(), "--format", "html").out
    assert not re.search(r"<script|\bsrc=|url\(|@import|https?:", page)
    targets = re.findall(r'href="([^"]*)"', page)
    assert targets
    assert all(f'id="{target.removeprefix("#")}"' in page for target in targets)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=5))
def test_a_scale_holds_its_shares_between_0_and_1(shares):
    scale = scales.scale(shares)
    low, high = scale.low, scale.high
    assert 0 <= low <= min(shares) + 1e-6
    assert max(shares) - 1e-6 <= high <= 1
    assert 2 <= len(scale.ticks) <= 6


@given(st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=5))
def test_a_scale_holds_any_numbers(numbers):
    scale = scales.scale([*numbers, math.inf], "number")
    slack = 1e-5 * (scale.high - scale.low)
    assert scale.low - slack <= min(numbers) <= max(numbers) <= scale.high + slack
    assert 2 <= len({label for _, label in scale.ticks}) == len(scale.ticks) <= 6


@pytest.mark.parametrize(
    ("rule", "outside"),
    [
        ("impact_ratio(label = 1) >= 80% across g against reference", ["low"]),
        ("impact_ratio(label = 1) >= 80% across g", ["low", "mid"]),
        ("selection_gap(label = 1) <= 25% across g against reference", ["high"]),
        ("selection_rate(label = 1) <= 40% across g", ["high", "mid"]),
        ("smd(of = z) <= 0.1 across g against reference", ["high", "low"]),
    ],
)
def test_the_groups_that_are_flagged_follow_the_comparison(rule, outside):
    write("d.csv", "g,z,n\nlow,1,30\nlow,0,70\nmid,1,50\nmid,0,50\nhigh,1,80\nhigh,0,20\n")
    policy = 'fairspec 1\ndata { path = "d.csv", prediction = z, count = n }\ngroup g { reference = mid }\n'
    page = run("check", write("p.fair", f"{policy}require r: {rule}"), "--format", "html").out
    assert re.findall(r"<bdi>(\w+)</bdi></b>\s*<small[^>]*>past the limit", page) == outside


@pytest.mark.parametrize("criterion", ["dcp", "best_case_dcp"])
def test_the_dcp_breakdown_shows_each_groups_share_as_text_and_as_a_bar(criterion):
    write("d.csv", "g,y,z,n\na,1,1,300\na,0,0,300\n<i>b,1,1,100\n<i>b,1,0,100\n<i>b,0,0,200\n")
    policy = 'fairspec 1\ndata { path = "d.csv", outcome = y, prediction = z, count = n }\ngroup g\n'
    page = run("check", write("p.fair", f"{policy}require r: {criterion} <= 1% across g"), "--format", "html").out
    chart = page.split("Who is treated differently, by group")[1].split("</table>")[0]
    top = float(re.findall(r">([\d.]+)%</text>", chart)[-1])
    rows = re.findall(r'<bdi>(.*?)</bdi>.*?>([\d.]+)%.*?width="([\d.]+)%"', chart, re.DOTALL)
    details = run("check", "p.fair", "--format", "json").finding["details"]
    assert [name for name, _, _ in rows] == [html.escape(part["name"]) for part in details["by_group"]]
    shares = pytest.approx([100 * part["share"] for part in details["by_group"]], abs=0.06)
    assert [float(share) for _, share, _ in rows] == shares
    assert [float(width) * top / 100 for _, _, width in rows] == shares
    assert "The common baseline" in page
