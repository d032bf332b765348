"""A search compares like with like, and its record says what each option does and why it was not chosen."""

import runpy
import shutil

import numpy as np
import pandas as pd
import pytest

import fairspec
from support import ROOT, write

RATIO = "require r: impact_ratio >= 80% across race against reference"
ANY = "alternatives { favourable_share = any }"


def applicants(rows=6000, seed=0):
    """`old` marks black applicants down and `new` does not. Both are ranks, so a cut at 0.4 approves 60%."""
    random = np.random.default_rng(seed)
    black, merit = random.random(rows) < 0.3, random.normal(size=rows)
    good = random.random(rows) < 1 / (1 + np.exp(-0.5 - 1.5 * merit))
    frame = pd.DataFrame({"old": merit - 0.6 * black, "new": merit}).rank() / (rows + 1)
    return frame.assign(
        id=range(rows),
        race=np.where(black, "black", "white"),
        sex=random.choice(["f", "m"], rows),
        outcome=np.where(good, "approve", "deny"),
    )


def search(frame, rest=RATIO, ids="id = id,"):
    data = f"{ids} outcome = outcome, scores = {{ approve = old }}, prediction = approve if old >= 0.4 else deny"
    groups = "group race { reference = white }\ngroup sex\nprotect race, sex"
    text = f"fairspec 1\ndata {{ {data} }}\nfavourable = approve\n{groups}\n{rest}\n"
    return fairspec.find_alternatives(fairspec.parse(text), frame)


def entry(record, name):
    return next(one for one in record.alternatives if one.name == name)


def trap(name):
    shutil.copytree(ROOT / "tests" / "traps" / name, ".", dirs_exist_ok=True)
    runpy.run_path("make.py")
    return fairspec.find_alternatives("p.fair")


def test_a_challenger_that_approves_more_is_cut_back_to_the_current_share():
    record = search(applicants(), f"{RATIO}\ncandidate wide {{ prediction = approve if new >= 0.15 else deny }}")
    wide, found = entry(record, "wide"), entry(record, record.found)
    assert (wide.verdict, wide.shortcomings[0]) == ("pass", "other-share")
    assert "`wide` passes the required rules, but it gives `approve` to 85.0% of all the people" in str(record)
    assert found.name.startswith("wide, cut at ")
    assert found.share_of_everyone == pytest.approx(0.6, abs=0.015)


def test_the_policy_can_allow_any_share_or_name_one_and_the_record_states_it():
    frame = applicants()
    assert search(frame).found is None
    record = search(frame, f"{RATIO}\n{ANY}")
    share = entry(record, record.found).share
    assert share > 0.75
    assert f"gives `approve` to {share:.1%} of people, where the current model gives it to" in str(record)
    record = search(frame, f"{RATIO}\nalternatives {{ favourable_share = 85% }}")
    assert [one.share_of_everyone for one in record.alternatives] == [pytest.approx(0.85, abs=0.015)]


def test_every_groups_rate_is_shown_before_and_after_even_if_no_rule_names_it():
    frame = applicants()
    record = search(frame, f"{RATIO}\ncandidate challenger {{ scores = {{ approve = new }} }}")
    for option, score in ((record.current, "old"), (entry(record, "challenger"), "new")):
        assert [one.group for one in option.groups] == ["black", "white", "f", "m"]
        for one in option.groups:
            everyone = (frame[score] >= 0.4)[frame[one.across] == one.group].mean()
            assert one.share == pytest.approx(everyone, abs=0.04)
            assert f"{one.share:.1%}" in str(record)


def test_an_option_that_only_lowers_a_group_is_not_called_fairer():
    frame = applicants().assign(low=lambda rows: np.where(rows.race == "white", rows.old - 0.2, rows.old))
    record = search(frame, f"{RATIO}\n{ANY}\ncandidate down {{ prediction = approve if low >= 0.4 else deny }}")
    down = entry(record, "down")
    assert (down.verdict, down.findings[0].standing, down.less_discriminatory) == ("pass", "levels-down", False)
    assert "only by lowering a group" in str(record)


def test_deciding_by_lot_is_no_alternative_unless_the_policy_lowers_the_floor():
    frame = applicants().assign(new=np.random.default_rng(1).permutation(6000) / 6000)
    rest = f"{RATIO}\ncandidate lot {{ prediction = approve if new >= 0.4 else deny }}"
    record = search(frame, rest)
    assert entry(record, "lot").shortcomings == ("low-utility",)
    assert record.utility_floor < record.current.utility
    assert entry(search(frame, f"{rest}\nrepair {{ min_utility = 0.3 }}"), "lot").less_discriminatory


def test_with_no_id_the_record_does_not_depend_on_the_order_or_the_container():
    frame, rest = applicants(2000).round(2), f"{RATIO}\ncandidate challenger {{ scores = {{ approve = new }} }}"
    other = frame.sample(frac=1, random_state=0)[frame.columns[::-1]]
    write("d.csv", other.to_csv(index=False))
    one, two = (search(rows, rest, ids="").to_frame() for rows in (frame, "d.csv"))
    pd.testing.assert_frame_equal(one, two)


def test_a_hidden_groups_rate_cannot_be_had_by_subtraction():
    frame = applicants(2000)
    frame.loc[:5, "sex"] = "x"
    record = search(frame, f"{RATIO}\ncandidate challenger {{ scores = {{ approve = new }} }}")
    for option in (record.current, *record.alternatives):
        by_sex = {one.group: one for one in option.groups if one.across == "sex"}
        assert by_sex["x"].share is None
        assert by_sex["f"].rounded or by_sex["m"].rounded
    assert "too few" in str(record)


def test_a_record_prints_displays_and_saves():
    record = search(applicants(2000), f"{RATIO}\ncandidate challenger {{ scores = {{ approve = new }} }}")
    assert "Found: `challenger`" in repr(record)
    low, high = entry(record, "challenger").findings[0].change.interval
    assert f"95% interval of {100 * low:+.1f} to {100 * high:+.1f}" in record.document().summary[2]
    assert "<table" in record._repr_html_()
    assert list(record.to_frame().query("found").option) == ["challenger"]


def test_groups_drawn_at_random_give_no_alternative():
    record = trap("alternatives-false-find")
    assert record.found is None
    assert "Chance alone could explain the current model's gap" in str(record)


def test_a_challenger_is_found_where_approving_everyone_would_be_more_accurate():
    assert trap("alternatives-floor-above-current").found == "challenger"


def test_an_option_that_passes_by_chance_is_said_to_pass():
    frame = applicants(2000).assign(new=lambda rows: rows.old + 0.008 * (rows.race == "black"))
    rest = "candidate nudged { scores = { approve = new } }\nrequire r: impact_ratio >= {}% across race"
    before, after = (one.findings[0].finding.value for one in pair(search(frame, rest.replace("{}", "99"))))
    record = search(frame, rest.replace("{}", f"{50 * (before + after):.2f}"))
    assert [one.verdict for one in pair(record)] == ["fail", "pass"]
    assert "`nudged` passes the required rules, but it is not clearly fairer" in str(record)


def pair(record):
    return record.current, entry(record, "nudged")


def test_a_search_with_nothing_to_try_says_so():
    assert "there was nothing to try" in str(trap("alternatives-none-found-wording"))
