"""Every ratio, gap and count on a page can be worked out again from the other figures that are printed there."""

import math
import random
import re
from collections import Counter
from itertools import pairwise

import pandas as pd
import pytest

import fairspec
from fairspec.reports.renderers import as_markdown

HEAD = """fairspec 1
data { prediction = z, outcome = y }
favourable = yes
group g { reference = base }
evidence { max_unknown = 20% }
"""
RULES = [
    "impact_ratio >= 80% across g",
    "impact_ratio >= 80% across g against reference",
    "impact_ratio >= 80% across g against reference given band",
    "impact_ratio >= 80% across g against reference adjusting for x",
    "selection_rate_ratio(label = no) <= 1.2 across g against reference",
    "selection_gap <= 5% across g",
    "selection_gap <= 5% across g against reference given band",
    "tpr_gap(label = yes) <= 5% across g",
    "fpr_ratio(label = yes) >= 80% across g where band == a",
    "mean_gap(of = pay) <= 0.01 across g above reference adjusting for x",
    "mean_ratio(of = pay) >= 99% across g",
    "median_gap(of = pay) <= 0.01 across g",
    "smd(of = pay) <= 0.1 across g against reference",
    "impact_ratio >= 80% across g per band",
]
NUMBER = r"[-+]?\d[\d,]*(?:\.\d+)?%?"


class Printed:
    """A printed number stands for all that would round to it."""

    def __init__(self, text):
        digits = re.search(NUMBER, text)[0]
        scale = 0.01 if digits.endswith("%") else 1
        digits = digits.rstrip("%").replace(",", "")
        self.value = float(digits) * scale
        self.slack = 0.5 * 10 ** -len(digits.partition(".")[2]) * scale + 1e-12
        self.ends = self.value - self.slack, self.value + self.slack

    def is_one_of(self, values, scale=1):
        return min(values) * scale - self.slack <= self.value <= max(values) * scale + self.slack


def quotients(top, bottom):
    return [one / other for one in top.ends for other in bottom.ends]


def differences(one, other):
    return [first - second for first in one.ends for second in other.ends]


def people(draw):
    scale, rows = 10 ** draw.randint(0, 4), []
    usual = draw.choice([0.03, 0.3, 0.6])
    for group in ["base", "b", "c", "d"][: draw.randint(2, 4)]:
        rate, pay = usual * draw.uniform(0.7, 1.3), draw.uniform(4.8, 5.2)
        for _ in range(draw.randint(600, 1500)):
            x = draw.gauss(0, 1)
            z = "yes" if draw.random() < rate * (1 + 0.2 * (x > 0)) else "no"
            known = group if draw.random() > 0.02 else None
            rows.append((known, draw.choice("ab"), x, z, draw.choice(["yes", "no"]), scale * (pay + x + draw.random())))
    return pd.DataFrame(rows, columns=["g", "band", "x", "z", "y", "pay"])


def tables(text):
    for found in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
        head, _, *rows = ([cell.strip() for cell in line[1:-1].split("|")] for line in found.splitlines())
        yield [dict(zip(head, row)) for row in rows]


def column(row, pattern):
    return next((cell for name, cell in row.items() if re.match(pattern, name) and cell), None)


def check_groups(rows, deviation, checked):
    own = r"Actual|Adjusted|Selection rate|Share given|True pos|False pos|Mean|Median"
    base = next(row for row in rows if re.search(r"\((highest|reference|compared with)", row["Group"]))
    for row in rows:
        size = Printed(column(row, "People")).value
        if count := column(row, "Given"):
            assert Printed(column(row, "Before") or column(row, own)).is_one_of([Printed(count).value / size])
            checked["rate"] += 1
        if row is base:
            continue
        mine, theirs = Printed(column(row, own)), Printed(column(row, "Expected|Compared with") or column(base, own))
        if ratio := column(row, "Impact ratio|Ratio"):
            assert Printed(ratio).is_one_of(quotients(mine, theirs))
            assert Printed(ratio).value == pytest.approx(mine.value / theirs.value, rel=0.01)
            checked["ratio"] += 1
        else:
            gap = column(row, "Gap|Standardised")
            scales = [1 / end for end in deviation.ends] if deviation else [100 if "Gap (points)" in row else 1]
            assert Printed(gap).is_one_of([one * scale for one in differences(mine, theirs) for scale in scales])
            checked["gap"] += 1
        assert re.search(rf"\({NUMBER} (to {NUMBER}|or more|or less)\)", ratio or gap)
        if shortfall := column(row, "Shortfall"):
            sign = -1 if "more" in shortfall else 1
            assert Printed(shortfall).is_one_of([sign * size * one for one in differences(theirs, mine)])
            checked["shortfall"] += 1


def check_sentence(sentence, deviation, checked):
    mine, theirs = map(Printed, re.search(rf"\(({NUMBER}) against (?:an expected )?({NUMBER})\)", sentence).groups())
    if ratio := re.search(rf"({NUMBER}) of (the rate|that)", sentence):
        assert Printed(ratio[1]).is_one_of(quotients(mine, theirs))
    else:
        size, unit = re.search(rf"(?: is| by) ({NUMBER})( percentage points)?", sentence).groups()
        gaps = differences(theirs, mine) if re.search("lower than|less often", sentence) else differences(mine, theirs)
        assert Printed(size).is_one_of(gaps, 100 if unit else 1)
        if deviation:
            standardised = Printed(re.search(rf"which is ({NUMBER}) standard", sentence)[1])
            assert standardised.is_one_of([gap / end for gap in gaps for end in deviation.ends])
    checked["sentence"] += 1


def check_parts(rows, checked):
    """In a table with a column for each group, the ratio is that of the two that are marked."""
    for row in rows:
        low, high = (Printed(next(cell for cell in row.values() if mark in cell)) for mark in ("lowest", "highest"))
        assert Printed(row["Impact ratio"]).is_one_of(quotients(low, high))
        checked["part"] += 1


@pytest.mark.parametrize("seed", range(6))
def test_every_printed_ratio_gap_and_count_follows_from_the_figures_beside_it(seed):
    frame = people(random.Random(seed))
    policy = fairspec.parse(HEAD + "\n".join(f"require r{at}: {rule}" for at, rule in enumerate(RULES)))
    page = as_markdown([fairspec.check(policy, frame).to_dict()]).replace("**", "")
    checked = Counter()
    sections = re.findall(r"^### <a id=\"check.*?(?=^### )", page, re.MULTILINE | re.DOTALL)
    assert len(sections) == len(RULES)
    for section in sections:
        deviation = re.search(rf"One standard deviation, ({NUMBER}),", section)
        deviation = deviation and Printed(deviation[1])
        check_sentence(section.split("\n\n")[1], deviation, checked)
        for rows in tables(section):
            if "Band" in rows[0]:
                check_parts(rows, checked)
            if "Group" in rows[0] and column(rows[0], "People"):
                check_groups(rows, deviation, checked)
        counted = next(rows for rows in tables(section) if column(rows[0], "People"))
        if "People" in counted[0]:
            left_out = re.findall(rf"^- ({NUMBER}) \w+ \w+ left out", section.split("\n|")[0], re.MULTILINE)
            assert sum(Printed(text).value for text in [*left_out, *(row["People"] for row in counted)]) == len(frame)
            checked["everyone"] += 1
    assert min(checked[kind] for kind in ("rate", "ratio", "gap", "shortfall", "sentence", "everyone")) >= 6
    assert checked["part"] == 2


@pytest.mark.parametrize("seed", range(4))
def test_a_funnels_counts_ratios_and_shares_follow_from_each_other(seed):
    draw = random.Random(seed)
    chances = {"a": (0.9, 0.8, 0.7), "b": (draw.uniform(0.6, 0.95), draw.uniform(0.3, 0.5), draw.uniform(0.5, 0.8))}
    rows = [(g, *(int(draw.random() < chance) for chance in chances[g])) for g in "ab" for _ in range(900)]
    policy = "fairspec 1\ndata {}\ngroup g\nstages { s = s == 1, t = t == 1, u = u == 1 }\n"
    policy += "require r: impact_ratio >= 80% across g per stage"
    report = fairspec.check(fairspec.parse(policy), pd.DataFrame(rows, columns=list("gstu")))
    page = as_markdown([report.to_dict()]).replace("**", "")
    by_stage, funnel, (shares,), *_ = tables(page)
    check_parts(by_stage, Counter())
    counts = [[Printed(cell).value for cell in list(row.values())[1:]] for row in funnel]
    assert [Printed(row["People who reached it"]).value for row in by_stage[:3]] == list(map(sum, zip(*counts)))[:3]
    best, worst = ([after / before for before, after in pairwise(own)] for own in counts)
    overall = counts[1][-1] / counts[0][-1]
    assert Printed(shares["All the stages"]).is_one_of([overall])
    for stage, theirs, own in zip("stu", best, worst):
        ratio, share = map(Printed, shares[f"`{stage}`"].split("("))
        assert ratio.is_one_of([own / theirs])
        assert share.is_one_of([math.log(own / theirs) / math.log(overall)])
    own, whole, share = re.search(rf"log\(({NUMBER})\) ÷ log\(({NUMBER})\), or ({NUMBER})", page).groups()
    assert Printed(share).value == pytest.approx(math.log(float(own)) / math.log(float(whole)), abs=0.01)
