"""The regions, against support functions that are worked out row by row."""

import itertools
import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import csv
from scipy.optimize import linprog

import fairspec
from fairspec.studies.regions.polytopes import TOLERANCE
from populations import matrix, members, people, policy, policy_text, probabilities
from support import ROOT, run, write

EXAMPLES = ROOT / "examples" / "parity"
PAPERS = "calibration = none, margin = 0"


def directions(labels, count):
    direction_fy = np.random.default_rng(1).normal(size=(count, labels))
    return direction_fy / np.linalg.norm(direction_fy, axis=1, keepdims=True)


def reach(vertices, direction_y):
    return (np.array(vertices) @ direction_y).max()


def shares(value_iy, member_i):
    """Return each member's part of each TPR."""
    return value_iy[member_i] / value_iy[member_i].sum(axis=0)


def tprs(value_iy, decision_iz, member_i):
    return (shares(value_iy, member_i) * decision_iz[member_i]).sum(axis=0)


def holds(vertices, point):
    """Whether the point is a mixture of the vertices."""
    rows = np.vstack([np.transpose(vertices), np.ones(len(vertices))])
    return linprog(np.zeros(len(vertices)), A_eq=rows, b_eq=[*point, 1]).status == 0


def scores(table):
    return matrix(table, "p_")


def outcomes(table):
    return np.eye(scores(table).shape[1])[table["y"].to_numpy()]


@pytest.mark.parametrize("labels", [2, 3])
def test_a_region_reaches_as_far_as_the_best_decision_for_each_row(labels):
    table = people(1500, labels)
    weight_i = np.random.default_rng(0).integers(1, 6, len(table))
    table = table.append_column("w", pa.array(weight_i))
    regions = fairspec.find_regions(policy(data="weight = w"), table)
    assert regions.by == "scores"
    for group, member_i in zip(regions.groups, members(table), strict=True):
        share_iy = shares(scores(table) * weight_i[:, None], member_i)
        for direction_y in directions(labels, 300):
            best = (share_iy * direction_y).max(axis=1).sum()
            assert best - 2 * TOLERANCE <= reach(group.vertices, direction_y) <= best + 1e-6


def test_by_outcomes_a_region_of_two_labels_is_the_hull_of_every_threshold():
    table = people(3000, 2, miscalibrated=True)
    regions = fairspec.find_regions(policy(data="outcome = y"), table)
    assert regions.by == "outcomes"
    score_i = scores(table)[:, 1]
    for group, member_i in zip(regions.groups, members(table), strict=True):
        cuts = [tprs(outcomes(table), np.eye(2)[(score_i >= cut) * 1], member_i) for cut in [*score_i[member_i], 2]]
        both_ways = np.vstack([cuts, 1 - np.array(cuts)])
        for direction_y in directions(2, 100):
            best = reach(both_ways, direction_y)
            assert best - 0.005 <= reach(group.vertices, direction_y) <= best + 1e-6


@pytest.mark.parametrize("labels", [2, 3])
def test_the_intersection_reaches_as_far_as_the_row_level_program_with_equal_tprs(labels):
    table = people(150, labels, groups=3)
    regions = fairspec.find_regions(policy(repair="margin = 0"), table)
    value_iy = scores(table)
    first, *others = (
        np.vstack([((value_iy * member_i[:, None]) * one_y).ravel() for one_y in np.eye(labels)])
        / value_iy[member_i].sum(axis=0)[:, None]
        for member_i in members(table)
    )
    equal = np.vstack([np.kron(np.eye(len(table)), np.ones(labels)), *(other - first for other in others)])
    totals = np.r_[np.ones(len(table)), np.zeros(labels * len(others))]
    for direction_y in directions(labels, 15):
        best = -linprog(-direction_y @ first, A_eq=equal, b_eq=totals).fun
        assert best - 2 * TOLERANCE <= reach(regions.intersection, direction_y) <= best + 1e-5


@pytest.mark.parametrize("labels", [2, 3])
@pytest.mark.parametrize(("repair", "counted"), [(PAPERS, scores), ("margin = 0", outcomes)])
def test_the_chosen_point_is_in_its_region_and_is_what_the_fitted_repair_does(labels, repair, counted):
    table = people(4000, labels, miscalibrated=True)
    rules = policy(
        "require fair: tpr_gap <= 0 across g\nprior { 0 = 70%, 1 = 30% }", "outcome = y", f"{repair}, folds = 0"
    )
    regions = fairspec.find_regions(rules, table)
    decision_iz = probabilities(fairspec.fit(rules, table), table)
    assert max(group.beta for group in regions.groups) > 0.01
    assert regions.gap < 1e-5
    for group, member_i in zip(regions.groups, members(table), strict=True):
        assert group.q[:2] == (0.7, 0.3)
        assert holds(group.vertices, group.chosen)
        assert group.chosen == pytest.approx(tprs(counted(table), decision_iz, member_i), abs=1e-6)
        assert group.measured == pytest.approx(tprs(outcomes(table), decision_iz, member_i), abs=1e-6)


@pytest.mark.parametrize("labels", [2, 3])
def test_with_no_rule_each_group_goes_farthest_along_its_worth(labels):
    table = people(1000, labels)
    rules = policy("require fair: tpr_gap <= 5% across g\nutility = { 0 = 2 }")
    utility_y = np.r_[2, np.ones(labels - 1)]
    best = (scores(table) * utility_y).max(axis=1).mean()
    groups = fairspec.find_regions(rules, table).groups
    assert sum(np.dot(group.worth, group.unruled) for group in groups) == pytest.approx(best)


@pytest.mark.parametrize("labels", [2, 3])
def test_scores_that_say_nothing_reach_only_the_simplex(labels):
    table = people(600, labels)
    for y in range(labels):
        flat_i = np.where(members(table)[0], 1 / labels, table[f"p_{y}"])
        table = table.set_column(table.column_names.index(f"p_{y}"), f"p_{y}", pa.array(flat_i))
    regions = fairspec.find_regions(policy("require fair: tpr_gap <= 30% across g"), table)
    for vertices, direction_y in itertools.product(
        [regions.groups[0].vertices, regions.intersection], directions(labels, 50)
    ):
        assert reach(vertices, direction_y) == pytest.approx(direction_y.max(), abs=TOLERANCE)
    fairspec.draw_regions(regions).savefig("flat.png", dpi=20)


def test_the_picture_marks_each_groups_chosen_point_and_names_its_beta_and_q():
    regions = fairspec.find_regions(policy(), people(500, 2))
    panels = fairspec.draw_regions(regions).axes
    for group in regions.groups:
        (own,) = (panel for panel in panels if panel.get_title().startswith(group.name))
        assert f"β = {group.beta:.3f}, q = (0.50, 0.50)" in own.get_title()
        for panel in (panels[0], own):
            assert [list(group.chosen)] in [line.get_xydata().tolist() for line in panel.lines]


def refusal(table, *arguments, options=(), **keywords):
    csv.write_csv(table, "people.csv")
    write("p.fair", policy_text(*arguments, **keywords))
    result = run("regions", "p.fair", "--data", "people.csv", "-o", "regions.png", *options)
    assert (result.code, Path("regions.png").exists()) == (2, False)
    return result.err


def test_what_cannot_be_drawn_is_refused():
    assert "3 labels at most, and here are `0`, `1`, `2` and `3`" in refusal(people(200, 4))
    assert "leave `sees` out" in refusal(people(200, 2), repair="sees = []")
    assert ".png or .svg file" in refusal(people(200, 2), options=["-o", "regions.pdf"])
    assert "8 groups at most" in refusal(people(900, 2, groups=9))
    assert run("regions", "p.fair", "--data", "people.csv", "--where", "g != g8").code == 0


def test_rows_with_no_outcome_are_refused_until_they_are_left_out():
    table = people(300, 2)
    blanked = table.set_column(2, "y", pa.array([None] * 30 + table["y"].to_pylist()[30:]))
    rules = "require fair: selection_gap <= 20% across g"
    assert "leave rows with no outcome out" in refusal(blanked, rules, "outcome = y")
    assert fairspec.find_regions(policy(rules, "outcome = y"), blanked.drop_null()).by == "outcomes"


def test_a_group_with_no_tpr_for_a_label_is_refused():
    table = people(300, 2)
    table = table.filter(members(table)[0] | (table["y"].to_numpy() == 0))
    table = table.set_column(3, "p_0", pa.array(np.where(members(table)[0], table["p_0"], 1.0)))
    table = table.set_column(4, "p_1", pa.array(1 - table["p_0"].to_numpy()))
    assert "`g1` has no TPR for `1`" in refusal(table, "require fair: selection_gap <= 50% across g")


def test_the_example_does_what_its_readme_says(capsys):
    readme = (EXAMPLES / "README.md").read_text("utf-8")
    commands = re.findall(r"^\$ (fairspec|python) (.*)\n((?:[^$`\n].*\n)*)", readme, re.MULTILINE)
    assert len(commands) == 3
    for program, line, shown in commands:
        words = [ROOT / word if word.startswith("examples/") else word for word in shlex.split(line)]
        if program == "python":
            runpy.run_path(words[0], run_name="__main__")
        printed = run(*words).out if program == "fairspec" else capsys.readouterr().out
        assert not [one for one in shown.splitlines() if one not in printed]
    for name in ("two", "three", "curve"):
        assert Path(f"{name}.png").read_bytes().startswith(b"\x89PNG")
