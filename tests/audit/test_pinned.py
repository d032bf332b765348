"""Whole reports of the examples, first written by the released code. A report may gain keys, and change its wording.

After a deliberate change of a figure, run this file as a script to store the new figures under the pinned keys.
"""

import json
import sys
from pathlib import Path

import pytest

import fairspec

ROOT = Path(__file__).parents[2]
PINNED = Path(__file__).parent / "pinned"
POLICIES = [
    ROOT / "examples" / "adult" / "marital.fair",
    ROOT / "examples" / "dcp" / "counts.fair",
    ROOT / "examples" / "dcp" / "totals.fair",
    *sorted(PINNED.glob("*.fair")),
]
# Sentences, versions, and paths that depend on the current folder. These keys must only stay.
FREE = {"explanation", "of", "versions", "name", "file"}
SEARCH_TOLERANCE = 2e-3  # DCP's searches stop within their own tolerance, at a place that depends on the solver


def report_of(policy):
    return fairspec.check(policy, today="2027-01-04").to_dict()


def differences(pinned, found, tolerance, path="report"):
    if isinstance(pinned, dict) and isinstance(found, dict):
        for key, value in pinned.items():
            if key not in found:
                yield f"{path}.{key} is gone"
            elif key not in FREE:
                yield from differences(value, found[key], tolerance, f"{path}.{key}")
    elif isinstance(pinned, list) and isinstance(found, list) and len(pinned) == len(found):
        for at, (old, new) in enumerate(zip(pinned, found)):
            yield from differences(old, new, tolerance, f"{path}[{at}]")
    elif found != (pytest.approx(pinned, rel=tolerance, abs=tolerance) if isinstance(pinned, float) else pinned):
        yield f"{path} was {pinned!r}, and is {found!r}"


def updated(pinned, found):
    if isinstance(pinned, dict) and isinstance(found, dict):
        return {key: value if key in FREE else updated(value, found[key]) for key, value in pinned.items()}
    if isinstance(pinned, list) and isinstance(found, list) and len(pinned) == len(found):
        return list(map(updated, pinned, found))
    return found


@pytest.mark.parametrize("policy", POLICIES, ids=lambda policy: policy.stem)
def test_a_report_keeps_its_keys_and_figures(policy):
    pinned = json.loads((PINNED / f"{policy.stem}.json").read_text("utf-8"))
    tolerance = SEARCH_TOLERANCE if policy.parent.name == "dcp" else 1e-7
    assert list(differences(pinned, report_of(policy), tolerance)) == []


def test_a_lost_key_or_a_changed_figure_is_noticed():
    pinned = {"lower": 0.5, "rates": [{"rate": 0.25, "of": "words"}]}
    assert not list(differences(pinned, {"new": 1, "lower": 0.5, "rates": [{"rate": 0.25, "of": "other"}]}, 1e-7))
    assert list(differences(pinned, {"rates": [{"rate": 0.26, "of": ""}]}, 1e-7)) == [
        "report.lower is gone",
        "report.rates[0].rate was 0.25, and is 0.26",
    ]


if __name__ == "__main__":
    for policy in POLICIES:
        if policy.stem in sys.argv[1:] or not sys.argv[1:]:
            path = PINNED / f"{policy.stem}.json"
            report = updated(json.loads(path.read_text("utf-8")), report_of(policy))
            path.write_text(json.dumps(report, indent=2) + "\n", "utf-8")
