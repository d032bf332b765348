"""The example plugins, installed by pip and used as their how-to says."""

import json
import math
import os
import re
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from pyarrow import orc

import fairspec
from fairspec import registry
from fairspec.language.loader import analyse
from fairspec.lsp.completion import complete
from fairspec.testing import check_backend, check_criterion, check_postprocessor
from populations import members, people, policy_text, probabilities
from support import ROOT, check, run, write

PACKAGES = sorted((ROOT / "examples/plugins").iterdir())
INCOME = ROOT / "examples/income/people.csv"
FENCES = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/howto-plugins.md").read_text("utf-8"), re.M | re.S)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The packages share one build environment, which takes most of the time."""
    folder, builder = tmp_path_factory.mktemp("site"), tmp_path_factory.mktemp("builder")
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-compile", "--target"]
    subprocess.run([*install, builder, "hatchling"], check=True)
    environment = os.environ | {"PYTHONPATH": str(builder)}
    subprocess.run([*install, folder, "--no-build-isolation", *PACKAGES], check=True, env=environment)
    return folder


def forget_plugins():
    for function in vars(registry).values():
        if hasattr(function, "cache_clear"):
            function.cache_clear()


@pytest.fixture(autouse=True)
def _installed(site, monkeypatch):
    monkeypatch.syspath_prepend(site)
    forget_plugins()
    yield
    forget_plugins()


def income(rule, repair="folds = 0", name="p.fair"):
    data = f'path = "{INCOME.as_posix()}", outcome = income, scores = {{ high = score }}, id = id'
    lines = [f"data {{ {data}, prediction = argmax(scores) }}", "group sex", f"require r: {rule} across sex"]
    return write(name, "\n".join(["fairspec 1", *lines, f"repair {{ {repair} }}", ""]))


def fit(*options):
    return run("fit", "p.fair", "--where", "split == fit", "-o", "repair.json", *options)


def epsilon(share_gz):
    return np.ptp(np.log(np.asarray(share_gz)), axis=0).max()


def test_each_keeps_its_contract():
    check_criterion(registry.find("criteria", "burden_gap")())
    check_criterion(registry.find("criteria", "epsilon")())
    check_backend(registry.find("backends", "linprog")())
    check_postprocessor(registry.find("postprocessors", "reject_option")(), width=0.2)


def test_the_how_to_shows_the_packages_own_code():
    for path in (path for package in PACKAGES for path in package.rglob("*.py")):
        definitions = re.search(r"^(class |def |@hookimpl).*", path.read_text("utf-8"), re.M | re.S)[0]
        assert any(fence.endswith(definitions) for fence in FENCES), path


def test_with_them_installed_validate_loads_no_numpy(site):
    income("epsilon <= 0.5", "backend = linprog")
    code = f"import sys; sys.path.append({str(site)!r}); from fairspec.cli import main; "
    code += "sys.exit(main(['validate', 'p.fair']) or 'numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_rate_serves_check_and_fit():
    old, new = people(40_000, groups=4), people(40_000, groups=4, seed=1)
    pq.write_table(old, "old.parquet")
    pq.write_table(new, "new.parquet")
    rule = "require r: burden_gap <= 3% across g"
    write("p.fair", policy_text(rule, "outcome = y, prediction = argmax(scores)", "folds = 0"))
    assert run("check", "p.fair", "--data", "new.parquet").code == 1
    assert run("fit", "p.fair", "--data", "old.parquet", "-o", "repair.json").code == 0
    report = run("check", "p.fair", "--data", "new.parquet", "--repair", "repair.json", "--format", "json").json
    denied_iy = np.eye(3)[new["y"]] * (1 - probabilities(fairspec.Repair.load("repair.json"), new))
    gap = np.ptp([denied_iy[member_i].mean(axis=0) for member_i in members(new)], axis=0).max()
    assert (report["verdict"], report["findings"][0]["lower"]) == ("pass", pytest.approx(gap, abs=1e-8))
    assert report["versions"]["plugins"]["burden"] == "1.0.0"


@pytest.mark.parametrize(("limit", "code"), [(2.0, 1), (2.1, 0)])
def test_epsilon_is_judged_and_shown_above_1(limit, code):
    rows = "group,prediction,count; A,yes,800; A,no,200; B,yes,100; B,no,900"
    found = check(rows, f"require r: epsilon <= {limit} across group", "prediction = prediction, count = count")
    assert (found.code, found.finding["lower"]) == (code, pytest.approx(math.log(8)))
    for shown in ("text", "markdown", "html", "junit"):
        assert "2.079" in run("check", "p.fair", "--format", shown).out


def test_an_infinite_epsilon_cannot_pass():
    rows = "group,prediction,count; A,yes,500; A,no,500; B,no,900; C,yes,500; C,no,500"
    found = check(rows, "require r: epsilon <= 5 across group", "prediction = prediction, count = count")
    assert found.finding["verdict"] == "undecided"


def test_diff_ranks_limits_on_epsilon():
    strict, loose = income("epsilon <= 1.5", name="strict.fair"), income("epsilon <= 2", name="loose.fair")
    assert (run("diff", strict, loose).code, run("diff", loose, strict).code) == (1, 0)


def test_a_repair_to_epsilon_meets_it_on_other_people():
    income("epsilon <= 0.5")
    assert (run("check", "p.fair").code, fit().code) == (1, 0)
    found = run("check", "p.fair", "--where", "split == test", "--repair", "repair.json", "--format", "json")
    decided = fairspec.Repair.load("repair.json").apply(
        pd.read_csv(INCOME).query("split == 'test'"), probabilities=True
    )
    by_hand = epsilon(decided.groupby("sex")[["decision_p_high", "decision_p_low"]].mean())
    assert (found.code, found.finding["lower"]) == (0, pytest.approx(by_hand, abs=1e-6))


def test_a_sweep_shows_epsilon_as_a_number():
    income("epsilon <= 0.5", "folds = 2")
    shown = run("sweep", "p.fair", "--limits", "0.5,1.5", "-o", "curve.svg").out
    assert re.findall(r"^ +([0-9.]+%?) ", shown, re.M)[:2] == ["0.5", "1.5"]


def test_the_price_of_epsilon_is_the_slope_of_utility():
    def summary(limit):
        rule = f"require r: epsilon <= {limit} across g"
        return fairspec.fit(fairspec.parse(policy_text(rule, "", "margin = 0")), people(4000, groups=4)).summary

    tight, loose = summary(0.05), summary(0.06)
    assert tight["rules"][0]["price"] == pytest.approx(loose["utility"] - tight["utility"], rel=0.1)
    assert tight["rules"][0]["price"] > 1e-5


def test_linprog_reaches_the_optimum_of_highs(monkeypatch):
    backend, programs = resolve_name("fairspec_linprog.backend:Linprog"), []
    solve = backend.solve
    monkeypatch.setattr(backend, "solve", lambda self, program: programs.append(program) or solve(self, program))
    income("tpr_gap <= 5%", "margin = 0, folds = 0")
    ours, theirs = (fit("--backend", name, "--format", "json").json["utility"] for name in ("linprog", "highs"))
    assert programs
    assert ours == pytest.approx(theirs, abs=1e-3)


def test_reject_option_is_recorded_and_applied():
    income("selection_gap <= 12%", "method = reject_option(width = 0.4), margin = 0")
    assert fit("-o", "repair.html").code == 0
    file = json.loads(Path("repair.json").read_text("utf-8"))
    assert file["method"] == {"name": "reject_option", "arguments": {"width": 0.4}}
    assert "reject_option(width = 0.4)" in Path("repair.html").read_text("utf-8")
    low, high = sorted(file["decider"]["content"]["threshold_b"])
    assert (0.3 <= low < 0.5, low + high) == (True, pytest.approx(1))
    assert run("apply", "repair.json", INCOME, "-o", "decided.csv").code == 0
    decided = pd.read_csv("decided.csv").assign(high=lambda frame: frame.decision == "high")
    assert np.ptp(decided.query("split == 'fit'").groupby("sex").high.mean()) <= 0.12
    found = run("check", "p.fair", "--where", "split == test", "--repair", "repair.json", "--format", "json")
    by_hand = np.ptp(decided.query("split == 'test'").groupby("sex").high.mean())
    assert found.finding["lower"] == pytest.approx(by_hand)
    narrow = income("selection_gap <= 12%", "method = reject_option(width = 0.1), margin = 0", "narrow.fair")
    assert "width = 0.1" in run("diff", "p.fair", narrow).out


def test_a_repair_names_the_decider_that_is_not_installed(site):
    income("selection_gap <= 20%", "method = reject_option, margin = 0, folds = 0")
    assert fit().code == 0
    sys.path.remove(str(site))
    forget_plugins()
    done = run("apply", "repair.json", INCOME, "-o", "decided.csv")
    assert (done.code, "`thresholds`, which no plugin has" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("method", "code", "words"),
    [
        ("reject_option(width = 0.02)", 1, "the method `reject_option` finds no repair"),
        ("reject_option(width = 5)", 2, "less than or equal to 1"),
        ("reject_option(widht = 0.2)", 2, "did you mean `width`?"),
        ("reject_option, sees = [age]", 2, "goes with no `sees`"),
    ],
)
def test_a_methods_own_limits_are_reported_as_its_own(method, code, words):
    income("selection_gap <= 5%", f"method = {method}")
    done = fit()
    assert (done.code, words in done.err, "no decisions can" in done.err) == (code, True, False)
    validated = run("validate", "p.fair")
    assert (validated.code, words in validated.err) == ((2, True) if code == 2 else (0, False))


def test_an_editor_offers_a_methods_arguments():
    text = "fairspec 1\nrepair { method = reject_option("
    _, choices = complete(analyse(write("p.fair", text)), text, 2, len(text.partition("\n")[2]) + 1)
    assert [choice.text for choice in choices] == ["width"]


def test_a_two_label_method_refuses_three():
    policy = fairspec.parse(policy_text(repair="method = reject_option"))
    with pytest.raises(fairspec.InputError, match="serves 2 labels at most"):
        fairspec.fit(policy, people(500, groups=4))


def test_a_source_serves_a_policy():
    rows = people(2000, groups=4)
    orc.write_table(rows, "people.orc")
    policy = fairspec.parse(policy_text(data="outcome = y, prediction = argmax(scores)"))
    assert fairspec.check(policy, "people.orc").findings[0].lower == fairspec.check(policy, rows).findings[0].lower


def test_a_format_is_chosen_by_its_suffix_and_appears_in_the_help():
    income("selection_gap <= 1%")
    assert run("check", "p.fair", "-o", "metrics.prom").code == 1
    metric = 'fairspec_rule_met{policy="p.fair",rule="r",across="sex",per=""} 0'
    assert Path("metrics.prom").read_text("utf-8").splitlines()[1::2] == [
        'fairspec_policy_met{policy="p.fair"} 0',
        metric,
    ]
    assert ".prom" in run("check", "--help").out
