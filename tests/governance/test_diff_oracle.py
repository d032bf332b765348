"""`diff` against brute force: where it finds nothing looser, whatever passes the new policy passes the old one."""

import itertools
import operator
import random
from datetime import date
from fractions import Fraction

import fairspec
from fairspec.diff.diff import diff

BOUNDS = [(">=", 80), (">", 80), (">=", 70)]
EXCLUSIONS = [0, 2]
WAIVED = [{"limit": 60}, {"limit": 65}, {"exclude_below": 3}, {"limit": 65, "exclude_below": 4}, {"applies": False}]
ENDS = [date(2027, 1, 31), date(2027, 6, 30)]
CASES = list(itertools.product([*ENDS, date(2028, 1, 1)], [55, 60, 62, 65, 70, 75, 80, 90], [1, 2.5, 3.5, 50]))
"""A day, one group's ratio to the others, and that group's share of the people."""


def policy(bound, exclusion, waived, until):
    text = f"fairspec 1\nevidence {{ exclude_below = {exclusion}% }}\n"
    text += f"require r: impact_ratio {bound[0]} {bound[1]}% across g\n"
    if waived:
        terms = ", ".join(f"{key} = {f'{value}%' if value else 'false'}" for key, value in waived.items())
        text += f"waiver r {{ across = g, {terms}, until = {until}, owner = o, reason = r }}"
    return fairspec.parse(text)


def passing(bound, exclusion, waived, until):
    meets = {">=": operator.ge, ">": operator.gt}[bound[0]]
    found = set()
    for day, ratio, share in CASES:
        terms = waived if day <= until else {}
        left_out = share < terms.get("exclude_below", exclusion) or not terms.get("applies", True)
        if left_out or meets(Fraction(ratio), terms.get("limit", bound[1])):
            found.add((day, ratio, share))
    return found


def test_no_loosening_of_a_limit_or_a_waiver_is_missed():
    waivers = [({}, ENDS[0]), *itertools.product(WAIVED, ENDS)]
    settings = [(bound, exclusion, *waiver) for bound in BOUNDS for exclusion in EXCLUSIONS for waiver in waivers]
    versions = [(policy(*setting), passing(*setting), setting) for setting in settings]
    pairs = random.Random(1).sample(list(itertools.permutations(versions, 2)), 1_200)
    safe = 0
    for (old, old_passes, before), (new, new_passes, after) in pairs:
        if not any(change.loosens for change in diff(old, new)):
            assert new_passes <= old_passes, (before, after)
            safe += 1
    assert safe > len(versions)
