"""What a report says of how sure a verdict is, and of who is worse off, agrees with its own figures."""

import random
import re
from collections import Counter

import pandas as pd
import pytest

import fairspec
from fairspec.reports.renderers import as_markdown

HEAD = "fairspec 1\ndata { prediction = z, count = n }\nfavourable = yes\ngroup g { reference = a }\n"
RULES = [
    "impact_ratio >= 80% across g",
    "impact_ratio >= 80% across g below reference",
    "selection_rate_ratio(label = no) <= 1.2 across g above reference",
    "selection_rate >= 40% across g",
    "selection_gap <= 10% across g",
    "selection_gap(label = no) <= 10% across g",
    "selection_gap <= 10% across g against reference",
]
NUMBER = r"-?\d+(?:\.\d+)?"


def page(policy, frame):
    return as_markdown([fairspec.check(fairspec.parse(policy), frame).to_dict()]).replace("**", "").replace("\\", "")


def counts(**selected):
    rows = [row for g, (yes, size) in selected.items() for row in ((g, "yes", yes), (g, "no", size - yes))]
    return pd.DataFrame(rows, columns=["g", "z", "n"])


def signed(span):
    """Read "5.8 points lower to 2.7 higher" as (-5.8, 2.7), and "3.0 to 9.0 lower" as (-9.0, -3.0)."""
    ends = [[float(size), side] for size, side in re.findall(rf"({NUMBER})[a-z% ]*?(lower|higher|(?= to )|$)", span)]
    return sorted(-size if (side or ends[1][1]) == "lower" else size for size, side in ends)


def test_a_sentences_interval_is_in_its_table_and_lies_where_the_sentence_says():
    seen = Counter()
    for seed in range(60):
        draw = random.Random(seed)
        sizes = {g: draw.choice([30, 200, 3000]) for g in "abcde"[: draw.randint(2, 5)]}
        frame = counts(**{g: (round(size * draw.uniform(0.35, 0.6)), size) for g, size in sizes.items()})
        text = page(HEAD + "\n".join(f"require r{at}: {rule}" for at, rule in enumerate(RULES)), frame)
        for section in re.findall(r"^### <a id=\"check.*?(?=^### )", text, re.MULTILINE | re.DOTALL):
            found = re.search(r"confidence interval, (.*?), (is \w+|lies on both sides of) the limit", section)
            assert found, section
            low, high = signed(found[1])
            printed = re.findall(rf"\(({NUMBER})%? to ({NUMBER})%?\)", section.partition("\n|")[2])
            tabulated = [pytest.approx((float(one), float(other)), abs=0.051) for one, other in printed]
            assert (low, high) in tabulated or (-high, -low) in tabulated, section
            limit = float(re.search(rf"The policy \D*({NUMBER})", section)[1])
            is_floor = "at least" in section.split("\n\n")[1]
            meets = [end >= limit if is_floor else abs(end) <= limit for end in (low, high, max(low, min(0, high)))]
            meets = meets if "Gap" in section else meets[:2]
            where = "is within" if all(meets) else "lies on both sides of" if any(meets) else "is past"
            if limit not in (abs(low), abs(high)):
                assert found[2].replace("below", "past").replace("above", "past") == where, section
            seen[where, " is clear" in section] += 1
    assert len(seen) == 6  # a clear verdict and an uncertain one, with the interval in each place


def test_the_worst_of_many_equal_groups_is_rarely_a_clear_failure():
    policy = fairspec.parse(HEAD + "require r: impact_ratio >= 99.9% across g")
    said = Counter()
    for seed in range(100):
        draw = random.Random(seed)
        frame = counts(**{g: (sum(draw.random() < 0.5 for _ in range(100)), 100) for g in "abcdefgh"})
        text = str(fairspec.check(policy, frame))
        said.update(words for words in ("failure is clear", "can look that bad by chance") if words in text)
    assert said["failure is clear"] <= 8
    assert said["can look that bad by chance"] >= 20


def test_a_pass_is_uncertain_if_a_better_group_is_too_small_to_be_sure_of():
    text = page(HEAD + "require r: selection_rate >= 40% across g", counts(a=(1500, 3000), b=(11, 20)))
    assert "the pass is uncertain" in text
    assert "is within the limit, but that for people whose g is `b` reaches past it" in text


ERRORS = pd.DataFrame(
    [("often", "no", "yes", 450), ("often", "no", "no", 550), ("seldom", "no", "yes", 100), ("seldom", "no", "no", 900)]
    + [(g, "yes", z, 200) for g in ("often", "seldom") for z in ("yes", "no")],
    columns=["g", "y", "z", "n"],
)


@pytest.mark.parametrize(
    ("favourable", "criterion", "worse_off"),
    [
        ("", "fpr_gap(label = yes)", "often"),
        ("favourable = no", "fpr_gap(label = yes)", "often"),
        ("favourable = no", "tnr_gap(label = yes)", "often"),
        ("favourable = no", "selection_gap(label = yes)", "often"),
        ("favourable = no", "selection_gap(label = no)", "often"),
        ("favourable = no", "fpr_ratio(label = yes)", "often"),
        ("favourable = yes", "fpr_gap(label = yes)", "seldom"),
        ("favourable = yes", "selection_gap(label = no)", "seldom"),
        ("favourable = yes", "tnr_gap(label = yes)", "seldom"),
    ],
)
def test_the_group_that_is_marked_is_the_one_that_is_worse_off(favourable, criterion, worse_off):
    bound = ">= 80%" if "ratio" in criterion else "<= 5%"
    head = f"fairspec 1\ndata {{ prediction = z, outcome = y, count = n }}\n{favourable}\ngroup g\n"
    text = page(f"{head}require r: {criterion} {bound} across g", ERRORS)
    assert re.findall(r"^\| `(\w+)` \((?:past the limit|highest, and so worst off)\)", text, re.MULTILINE) == [
        worse_off
    ]
    lead = text.split("\n\n")[2].partition(" The policy")[0]
    assert re.findall(r"`(often|seldom)`", lead)[-1 if "ratio" in criterion else 0] == worse_off


def test_against_a_reference_a_difference_in_a_groups_favour_is_said_to_be_that():
    head = "fairspec 1\ndata { prediction = z, outcome = y, count = n }\nfavourable = no\n"
    rule = "require r: fpr_gap(label = yes) <= 5% across g against reference"
    said = "That difference favours the `seldom` group. The worst figure is for the `often` group (45.0%)."
    assert said in page(f"{head}group g {{ reference = often }}\n{rule}", ERRORS)
    assert "difference favours" not in page(f"{head}group g {{ reference = seldom }}\n{rule}", ERRORS)


def test_the_false_positive_rate_of_a_favourable_no_is_not_called_just_that():
    head = "fairspec 1\ndata { prediction = z, outcome = y, count = n }\nfavourable = no\ngroup g\n"
    assert "The false positive rate of `no` for" in page(f"{head}report r: fpr_gap(label = no) across g", ERRORS)
    assert "The false positive rate for" in page(f"{head}report r: fpr_gap(label = yes) across g", ERRORS)


def test_a_check_that_is_undecided_for_a_small_group_also_says_that_its_interval_crosses_the_limit():
    frame, rule = counts(a=(60, 100), b=(45, 100), c=(3, 8)), "require r: impact_ratio >= 80% across g"
    text = page(f"{HEAD}evidence {{ confidence = 95% }}\n{rule}", frame)
    assert re.search(r"too few to judge.* Besides, the 95% confidence interval, .*, lies on both sides", text)


def test_a_rounded_value_on_the_wrong_side_of_its_limit_says_where_the_exact_one_is():
    rows = [("a", "x", "yes", 898), ("a", "x", "no", 102), ("b", "x", "yes", 234), ("b", "x", "no", 102)]
    rows += [("a", "y", "yes", 90), ("a", "y", "no", 10), ("b", "y", "yes", 1), ("b", "y", "no", 2)]
    frame = pd.DataFrame(rows, columns=["g", "part", "z", "n"])

    def findings(limit, evidence=""):
        rules = [f"require {name}: impact_ratio >= {limit:.6f} across g" for name in "rs"]
        return fairspec.check(fairspec.parse(f"{HEAD}{evidence}\n{rules[0]}\n{rules[1]} per part"), frame).findings

    exact, shown = findings(0.8, "evidence { hide_below = 0 }")[1], findings(0.8)[1]
    assert exact.value != pytest.approx(shown.value)
    assert "These figures are rounded" not in shown.summary
    between = findings((exact.value + shown.value) / 2)[1]
    verb = "breaks" if exact.value < shown.value else "meets"
    assert between.summary.endswith(f"These figures are rounded, and the exact value {verb} that limit.")
    assert re.search(r"at about \d\d% of", between.summary)
