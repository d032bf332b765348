"""What `fit`, `sweep` and `regions` print, and what their results do in Python."""

import json
import re
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import fairspec
from populations import people, policy, policy_text
from support import ROOT, run, write


def test_a_fit_prints_the_figure_of_the_repair_that_it_writes_and_who_is_affected():
    table = people(3000, labels=2).append_column("h", [["a", "b"] * 1500])
    pq.write_table(table, "people.parquet")
    rules = "group h\nprotect h\nfavourable = 1\nrequire air: impact_ratio >= 99% across g"
    write("p.fair", policy_text(rules, 'outcome = y, path = "people.parquet"'))
    printed = run("fit", "p.fair", "-o", "r.json").out
    repair = fairspec.Repair.load("r.json")
    (finding,) = fairspec.check("p.fair", repair=repair).findings
    figures = re.search(r"\(rule air\) +at least 99% +([\d.]+)% +([\d.]+)% +[\d.]+% +([\d.]+)%", printed)
    before, after, held_out = figures.groups()
    assert float(after) == pytest.approx(100 * finding.value, abs=0.05)
    assert float(held_out) == pytest.approx(100 * repair.summary["rules"][0]["held_out"]["after"], abs=0.05)
    assert float(before) < 99
    decided = repair.apply(table, probabilities=True).to_pandas()
    for name, share in decided.groupby("h").decision_p_1.mean().items():
        assert re.search(rf"h: {name} +1,500 +[\d.]+% +{share:.1%}", printed)


@pytest.mark.parametrize(
    ("job", "columns", "suffixes"),
    [
        (lambda *inputs: fairspec.sweep(*inputs, limits=[0.02, 0.1]), {"limit", "utility", "verdict"}, [".csv"]),
        (lambda *inputs: fairspec.find_regions(*inputs), {"group", "point", "label", "tpr"}, []),
    ],
)
def test_a_result_prints_displays_saves_and_becomes_a_frame(job, columns, suffixes):
    result = job(policy(), people(600, labels=2))
    assert "true positive rate" in repr(result)
    assert "\n" not in repr(result)
    assert str(result).count("\n") > 4
    assert "<table" in result._repr_html_()
    assert columns <= set(result.to_frame().columns)
    for suffix in [".html", ".md", ".txt", ".json", *suffixes]:
        result.save(f"result{suffix}")
    assert json.loads(Path("result.json").read_text()) == result.to_dict()
    assert Path("result.txt").read_text("utf-8") == f"{result}\n"
    with pytest.raises(fairspec.InputError):
        result.save("result.pdf")


def test_the_demo_ends_in_a_repair_that_the_data_supports():
    folder, fitted, new = ROOT / "examples" / "adult", "id <= 6000", "id > 6000"
    assert {"opportunity.fair", fitted, new} <= set(
        re.findall(r"\S+\.fair|id [<>=]+ \d+", (folder / "demo.sh").read_text())
    )
    written = fairspec.load(folder / "opportunity.fair")
    assert fairspec.check(written, where=new).verdict == "fail"
    repair = fairspec.fit(written, where=fitted)
    assert repair.summary["data_suffices"]
    for finding in fairspec.check(written, where=new, repair=repair).findings:
        assert (finding.verdict, finding.interval[1] < finding.limit) == ("pass", True)
