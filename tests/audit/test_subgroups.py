"""`across any K of [...]`."""

import itertools

import numpy as np
import pandas as pd
import pytest

import fairspec

NAMES = [f"x{at}" for at in range(6)]


def people(rows, seed=0, planted=0.0):
    """The planted subgroup, `x1 == a and x4 == b`, has 2% of the people."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {name: random.choice(list("abcdefg")[:size], rows) for name, size in zip(NAMES, [2, 7, 3, 4, 7, 5])}
    )
    chance = 0.5 - planted * ((frame.x1 == "a") & (frame.x4 == "b"))
    return frame.assign(
        z=(random.random(rows) < chance).astype(int),
        y=random.integers(2, size=rows),
        w=random.uniform(0.5, 2, rows),
        v=random.normal(10, size=rows),
    )


def finding(frame, rule="selection_gap(label = 1) <= 5%", depth=2, evidence="", data="", clauses=""):
    text = f"fairspec 1\ndata {{ prediction = z, outcome = y, {data} }}\nevidence {{ {evidence} }}\n"
    text += "".join(f"group {name}\n" for name in NAMES)
    text += f"require r: {rule} across any {depth} of [{', '.join(NAMES)}] {clauses}"
    return fairspec.check(fairspec.parse(text), frame).findings[0]


def brute_force(frame, column, depth, min_size, weight=None):
    frame = frame.assign(w=frame[weight] if weight else 1.0).assign(part=lambda f: f[column] * f.w, people=1)
    means = []
    for some in itertools.chain(*(itertools.combinations(NAMES, terms) for terms in range(1, depth + 1))):
        sums = frame.groupby(list(some))[["part", "w", "people"]].sum()
        means += list((sums.part / sums.w)[sums.people >= min_size])
    return np.array(means), frame.part.sum() / frame.w.sum()


@pytest.mark.parametrize("depth", [1, 2, 3])
@pytest.mark.parametrize("weight", [None, "w"])
def test_the_search_agrees_with_brute_force(depth, weight):
    frame = people(3000)
    frame["x2"] = frame.x2.where(frame.index % 9 > 0)
    options = {
        "depth": depth,
        "evidence": "min_size = 30, max_unknown = 20%",
        "data": f"weight = {weight}" * bool(weight),
    }
    rates, everyone = brute_force(frame, "z", depth, 30, weight)
    gap = finding(frame, **options)
    assert (gap.lower, gap.details["searched"]) == (pytest.approx(np.abs(rates - everyone).max()), len(rates))
    assert gap.subgroups[0]["value"] == pytest.approx(gap.lower)
    assert finding(frame, "impact_ratio(label = 1) >= 80%", **options).lower == pytest.approx(rates.min() / everyone)
    rates, _ = brute_force(frame[frame.y == 1], "z", depth, 30, weight)
    assert finding(frame, "tpr(label = 1) >= 10%", **options).lower == pytest.approx(rates.min())
    means, everyone = brute_force(frame, "v", depth, 30, weight)
    assert finding(frame, "mean_gap(of = v) <= 9", **options).lower == pytest.approx(np.abs(means - everyone).max())


def test_a_planted_subgroup_fails_the_rule_and_is_named_first_in_words_that_a_rule_takes():
    frame = people(50_000, planted=0.2)
    found = finding(frame, depth=3)
    first = found.subgroups[0]
    assert (found.verdict, first["where"]) == ("fail", "x1 == a and x4 == b")
    assert first["interval"][0] < 0.196 < first["interval"][1]
    assert len(found.subgroups) == 1
    text = f"fairspec 1\ndata {{ prediction = z }}\nreport r: selection_rate(label = 1) where {first['where']}"
    (alone,) = fairspec.check(fairspec.parse(text), frame).findings
    assert (alone.rows.people, alone.lower) == (first["people"], pytest.approx(first["rate"]))


def test_chance_cannot_fail_a_fair_model_and_large_subgroups_can_pass_it():
    assert {finding(people(5000, seed), "selection_gap <= 0", depth=3).verdict for seed in range(10)} == {"undecided"}
    assert finding(people(50_000), evidence="min_size = 2000").verdict == "pass"
    assert finding(people(500), evidence="min_size = 2000").verdict == "undecided"


def test_rows_of_one_person_do_not_make_chance_look_sure():
    repeated = pd.concat([people(1500).rename_axis("id").reset_index()] * 30)
    assert finding(repeated).verdict == "fail"
    assert finding(repeated, data="id = id").verdict == "undecided"


def test_where_and_per_choose_whom_everyone_means():
    frame = people(6000)
    alone = finding(frame[frame.y == 0])
    assert (
        finding(frame, clauses="where y == 0").subgroups == finding(frame, clauses="per y").subgroups == alone.subgroups
    )


def test_applicants_and_selected_are_searched_as_the_rows_that_they_stand_for():
    frame = people(4000)
    table = frame.groupby(NAMES).z.agg(["sum", "size"]).reset_index()
    text = "fairspec 1\ndata { count = { 1 = sum }, total = size }\n" + "".join(f"group {name}\n" for name in NAMES)
    text += f"require r: selection_gap(label = 1) <= 5% across any 2 of [{', '.join(NAMES)}]"
    (counted,), plain = fairspec.check(fairspec.parse(text), table).findings, finding(frame)
    assert (counted.lower, *counted.interval) == pytest.approx((plain.lower, *plain.interval), abs=1e-8)


def test_a_repairs_expected_decisions_are_searched_row_by_row():
    def scored(seed):
        frame = people(4000, seed)
        return frame.assign(s=1 / (1 + np.exp(10 - frame.v - (frame.x0 == "a") - (frame.x1 == "a"))))

    head = "fairspec 1\ndata { scores = { 1 = s } }\nlabels = [0, 1]\n" + "".join(f"group {name}\n" for name in NAMES)
    repair = fairspec.fit(fairspec.parse(head + "require r: selection_gap <= 1% across x0"), scored(0))
    policy = fairspec.parse(head + f"require r: selection_gap <= 5% across any 2 of [{', '.join(NAMES)}]")
    (found,) = fairspec.check(policy, scored(1), repair=repair).findings
    rates, everyone = brute_force(repair.apply(scored(1), probabilities=True), "decision_p_1", 2, 10)
    assert (found.lower, found.subgroups[0]["where"]) == (pytest.approx(np.abs(rates - everyone).max()), "x1 == a")


def test_too_many_conjunctions_are_refused():
    frame = people(3000).assign(**{name: np.arange(3000) % 300 for name in NAMES})
    with pytest.raises(fairspec.InputError, match="and the limit is 1,000,000"):
        finding(frame, depth=3)


def test_one_heavy_person_does_not_hide_a_subgroup():
    frame = people(3000)
    inside = (frame.x1 == "a") & (frame.x0 == "a")
    frame = frame.assign(z=frame.z * ~inside, w=np.where(frame.index == inside.idxmax(), 100, 1))
    found = finding(frame, "selection_gap(label = 1) <= 30%", evidence="min_size = 150", data="weight = w")
    assert found.verdict != "pass"
    assert found.lower > 0.4


def test_a_persons_other_rows_do_not_hide_their_subgroup():
    """Everyone in `x0 == a` has one row that counts towards the rate, and nine that do not."""
    frame = people(400).assign(id=range(400), y=1, z=lambda f: (f.x0 == "b").astype(int))
    frame = pd.concat([frame, *[frame[frame.x0 == "a"].assign(y=0, z=lambda f: f.id % 2)] * 9])
    frame = pd.concat([frame, frame[frame.y == 1].assign(x1="g")])
    found = finding(frame, "tpr(label = 1) >= 45%", 1, "min_size = 150", "id = id")
    assert found.verdict == "fail"
    assert (found.subgroups[0]["where"], found.subgroups[0]["people"]) == (
        "x0 == a",
        frame.id[frame.x0 == "a"].nunique(),
    )


def test_many_rows_of_one_person_are_no_subgroup():
    frame = people(3000).assign(id=range(3000))
    frame = pd.concat([frame, *[frame[:1].assign(x0="rare", id=-1, z=0)] * 200])
    found = finding(frame, "selection_gap(label = 1) <= 20%", 1, "min_size = 100", "id = id")
    assert found.verdict == "undecided"
    assert [(note.code, note.groups) for note in found.concerns] == [("small-group", ("rare",))]


def test_a_search_counts_the_people_whose_group_is_unknown():
    frame = people(3000)
    found = finding(frame.assign(x2=frame.x2.mask(frame.index < 25)), depth=1, evidence="max_unknown = 1%")
    assert "In no subgroup of `x2`, as it is unknown: 25 people." in found.explanation


def test_the_subgroup_that_sets_the_value_is_named_or_said_to_be_hidden():
    frame = people(3000)
    frame.loc[:19, ["x0", "z"]] = "rare", 0
    assert finding(frame, depth=1).details["sets_value"]["where"] == "x0 == rare"
    hidden = finding(frame, depth=1, evidence="hide_below = 25")
    assert "The worst is hidden, as it has fewer than 25 people." in hidden.explanation
    assert "rare" not in f"{hidden.explanation} {hidden.subgroups} {hidden.details}"
