import runpy

import pytest

from support import ROOT, run

EXAMPLES = ROOT / "examples" / "dcp"


@pytest.mark.parametrize(("policy", "lower", "upper"), [("counts", 0.0905, 0.0905), ("totals", 0.0217, 1)])
def test_example_policy_fails_with_its_known_bracket(policy, lower, upper):
    result = run("check", EXAMPLES / f"{policy}.fair", "--format", "json")
    finding = result.json["findings"][0]
    assert result.code == 1
    assert (finding["lower"], finding["upper"]) == pytest.approx((lower, upper), abs=1e-3)


def test_comparison_puts_the_exact_value_between_the_papers_bounds():
    compare = runpy.run_path(EXAMPLES / "compare.py")["compare"]
    _, _, _, lower, *uppers, _, exact = (cell.rstrip("%") for cell in compare(EXAMPLES / "cces_ideology5.csv"))
    assert float(lower) < float(exact) == 16.55 < min(map(float, uppers))
