"""Plugins: the contracts, and what a faulty plugin gets."""

import math
import os
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import pytest

import fairspec
from fairspec import registry
from fairspec.sdk.criteria import Criterion, Measurement
from fairspec.sdk.rates import Rate, RateGap
from fairspec.testing import check_criterion, check_postprocessor
from fairspec_parity.criteria import SelectionGap, Tpr
from fairspec_parity.postprocessor import Tilting
from populations import people, policy_text
from support import check, run, write

ARGUMENTS = {"of": "price", "at": Fraction(1, 4)}


# DCP's own tests check its two criteria, with a budget that keeps the search short.
@pytest.mark.parametrize(
    "name", sorted(set(registry.supplied("criteria")) - {"dcp", "best_case_dcp", "mean_error_ratio"})
)
def test_built_in_criteria_keep_the_contract(name):
    kind = registry.find("criteria", name)
    check_criterion(kind(**{key: value for key, value in ARGUMENTS.items() if key in kind.model_fields}))


def test_the_built_in_post_processor_keeps_the_contract():
    check_postprocessor(Tilting)


class Loose(Tpr, RateGap):
    def constrain(self, expected):
        super().constrain(expected)
        expected.block.limit.set_value(expected.limit.value + 0.1)


class Strict(Tpr, RateGap):
    def constrain(self, expected):
        expected.block.limit.set_value(0)
        super().constrain(expected)


class OrderBound(SelectionGap):
    def measure(self, counts, context):
        share = counts.count_gyz[0].sum() / counts.count_gyz.sum()
        return Measurement(share, share)


@pytest.mark.parametrize(
    ("kind", "words"), [(Loose, "admit a table"), (Strict, "refuse a table"), (OrderBound, "order of the groups")]
)
def test_the_contract_catches_a_faulty_criterion(kind, words):
    with pytest.raises(AssertionError, match=words):
        check_criterion(kind())


def test_the_contract_catches_a_faulty_post_processor():
    class Unmixed(Tilting):
        def mixtures(self, prior_sz):
            return [replace(mixture, beta=0.0) for mixture in super().mixtures(prior_sz)]

    with pytest.raises(AssertionError, match="leave a gap"):
        check_postprocessor(Unmixed)


def test_a_fit_never_saves_a_repair_that_its_own_criterion_fails(monkeypatch):
    monkeypatch.setitem(registry.supplied("criteria"), "tpr_gap", ("faulty", Loose))
    with pytest.raises(fairspec.FairspecError, match="past its limit"):
        fairspec.fit(fairspec.parse(policy_text(repair="margin = 0")), people(2000, groups=4))


def test_a_plugins_own_label_argument_is_matched_or_refused(monkeypatch):
    class Confusion(RateGap):
        taken_for: str

        def rate(self, cells, label):
            return Rate(of=cells.prediction == self.taken_for, among=cells.outcome == label)

    monkeypatch.setitem(registry.supplied("criteria"), "confusion", ("mine", Confusion))
    rows, rule = (
        "A,high,low,5; B,high,high,5; A,low,low,5; B,low,low,5",
        "require r: confusion(taken_for = {}) <= 1% across group",
    )
    assert check(rows, rule.format("LOW")).code == 1
    assert "no label is named `lwo`" in check(rows, rule.format("lwo")).err


@pytest.mark.parametrize("method", ["measure"])
@pytest.mark.parametrize(
    ("found", "evidence", "verdict"),
    [
        (Measurement(), "", "undecided"),
        (Measurement(lower=0.4), "", "undecided"),
        (Measurement(1.2, 1.2), "", "pass"),
        (Measurement(1.2, 1.2), "evidence { confidence = 95% }", "undecided"),
        (Measurement(1.2, 1.2, (1.0, 1.4)), "evidence { confidence = 95% }", "pass"),
    ],
)
def test_what_a_criterion_leaves_unsaid_spans_its_own_range(monkeypatch, method, found, evidence, verdict):
    class Wide(Criterion):
        """A number that may be above 1."""

        unit = "number"

        @property
        def range(self):
            return 0, math.inf

        def measure(self, counts, context):
            raise NotImplementedError

    monkeypatch.setattr(Wide, method, lambda self, table, context: found)
    monkeypatch.setitem(registry.supplied("criteria"), "wide", ("mine", Wide))
    rows = "A,high,low,50; A,high,high,20; A,low,low,50; B,high,high,50; B,low,low,50"
    assert check(rows, f"require r: wide <= 1.5 across group\n{evidence}").finding["verdict"] == verdict


def test_plugins_lists_what_is_installed():
    assert {"tpr_gap", "dcp", "tilting", "highs", "glpk", "nyc-ll144-2023", "sarif"} <= set(run("plugins").out.split())


def beside(folder, *arguments):
    """Run Python with one more folder of installed packages."""
    environment = os.environ | {"PYTHONPATH": str(folder)}
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, env=environment, check=False)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("raise ImportError('broken')", "failed to load"),
        ("from fairspec_parity import fairspec_criteria", "both supply"),
        ("from fairspec.hooks import hookimpl\n@hookimpl\ndef fairspec_criterion(): ...", "fairspec_criterion"),
    ],
)
def test_a_faulty_plugin_exits_70(source, words):
    write("site/faulty.py", source)
    write("site/faulty-1.dist-info/METADATA", "Name: faulty\nVersion: 1\n")
    write("site/faulty-1.dist-info/entry_points.txt", "[fairspec]\nfaulty = faulty\n")
    done = beside("site", "-m", "fairspec", "plugins")
    assert done.returncode == 70
    assert words in done.stderr
