"""What a policy's words mean on real shapes of data."""

import numpy as np
import pandas as pd
import pytest

import fairspec
from support import check, reference, run, write

GAP = "require r: selection_gap <= 10% across group"


def findings(frame, data, rules, **options):
    return fairspec.check(fairspec.parse(f"fairspec 1\ndata {{ {data} }}\n{rules}"), frame, **options).findings


def rates(finding):
    return {rate.group: (rate.count, rate.among) for rate in finding.rates}


def test_applicants_and_selected_are_the_counts_that_they_stand_for():
    rule = "favourable = hired\nrequire r: impact_ratio >= 80% across group"
    data = "count = { hired = selected }, total = applicants"
    assert check("group,applicants,selected; white,80,48; black,40,12", rule, data).finding["lower"] == 0.5
    assert "is less than the people" in check("group,applicants,selected; a,8,48; b,40,12", rule, data).err
    both = check("group,y,n; white,48,32; black,12,28", rule, "count = { hired = y, refused = n }")
    assert (both.finding["lower"], both.json["rows"]["people"]) == (0.5, 120)


def test_several_favourable_labels_count_as_one():
    rows = "A,x,hire,2; A,x,hold,4; A,x,no,4; B,x,hire,2; B,x,hold,1; B,x,no,7"
    rule = "require r: impact_ratio >= 80% across group"
    assert check(rows, f"favourable = [hire, hold]\n{rule}").finding["lower"] == 0.5
    assert check(rows, f"favourable = [hire, hlod]\n{rule}").code == 2
    assert check(rows, f"favourable = [hire, hold, no]\n{rule}").code == 3


def test_a_label_that_is_only_an_outcome_is_undecided_and_not_refused():
    assert check("A,1,0,20; B,0,0,20", "favourable = 1\nrequire r: impact_ratio >= 80% across group").code == 3


PEOPLE = pd.DataFrame(
    [("white", "no", 1), ("white", "yes", 0), ("black", "no", 0), ("white;black", "no", 1), ("black", None, 1)] * 10,
    columns=["race", "ethnicity", "z"],
)
RECODE = """group race { recode = { hispanic = ethnicity == yes, multiple = race in ["white;black"] } }
evidence { max_unknown = 20% }
report r: selection_rate(label = 1) across race"""


def test_a_recode_takes_the_first_that_holds_and_a_blank_leaves_the_group_unknown():
    (found,) = findings(PEOPLE, "prediction = z", RECODE)
    assert rates(found) == {"hispanic": (0, 10), "multiple": (10, 10), "black": (0, 10), "white": (10, 10)}
    assert found.rows.used == 40
    (found,) = findings(PEOPLE, "prediction = z", f"{RECODE} where race != blank and race in [hispanic, white]")
    assert rates(found) == {"hispanic": (0, 10), "white": (10, 10)}
    assert not [note for note in found.explanation if "Nobody is in" in note or "none of them" in note]


@pytest.mark.parametrize("rank", [10, 25, 50, 90, 99.5])
def test_a_percentile_agrees_with_numpy_and_passes_over_unknown_values(rank):
    values = np.random.default_rng(0).normal(size=200)
    frame = pd.DataFrame({"x": [*values, *[-999] * 50]})
    text = f"fairspec 1\ndata {{ prediction = 1 if x >= percentile({rank}) else 0 }}\ncolumn x {{ unknown = [-999] }}\n"
    report = fairspec.check(fairspec.parse(text + "report r: selection_rate(label = 1) where x != blank"), frame)
    assert list(report.medians.values()) == [pytest.approx(np.percentile(values, rank, method="averaged_inverted_cdf"))]


@pytest.mark.parametrize(
    ("values", "suspect"),
    [
        ([20, 70, 99], False),
        ([1, 7, 99], True),
        ([300, 850, 999], False),
        ([20, 70, 999], True),
        ([20_000, 120_000, 99_999], False),
        ([-1, 1, 1], False),
        ([-1, 20, 70], True),
        ([-1, -3.5, 70], False),
    ],
)
def test_a_number_is_a_suspect_code_only_where_nothing_of_its_size_is_ordinary(values, suspect):
    rows = "group,x; " + "; ".join(f"{group},{value}" for value in values for group in "ab")
    assert ("missing-code" in check(rows, GAP, "prediction = yes if x > 0 else no").err) == suspect


def test_a_declared_column_refuses_other_values_where_a_chain_would_hide_them():
    rows = "group,d; a,approve; a,deny; b,approve; b,declined"
    chain = "prediction = no if d == deny else yes"
    assert "found `declined`" in check(rows, f"column d {{ values = [approve, deny] }}\n{GAP}", chain).err


def test_whole_number_classes_are_labels_if_outcomes_have_them_or_the_policy_lists_them():
    rows = "group,y,z; " + "; ".join(f"{group},{z},{z}" for z in range(8) for group in "aabb")
    assert "seems to hold a score" in check(rows, GAP, "prediction = z").err
    assert check(rows, GAP, "prediction = z, outcome = y").code == 0
    assert check(rows, f"column z {{ values = {list(range(8))} }}\n{GAP}", "prediction = z").code == 0


def test_a_group_that_the_condition_leaves_out_by_name_is_not_missed():
    rows = "group,area,z; a,n,1; a,n,0; b,n,1; b,n,0; c,s,1; c,s,0"
    assert check(rows, f"{GAP} where area == n", "prediction = z").code == 3
    assert check(rows, f"group group\n{GAP} where area == n and group != c", "prediction = z").code == 0
    assert check(rows, GAP, "prediction = z", "--where", "area == n").code == 3
    assert check(rows, GAP, "prediction = z", "--where", "group in [a, b]").code == 0


def test_a_packs_blank_groups_get_a_hint_that_works():
    write("d.csv", "sex,race,z\n" + "f,a,1\nf,b,0\nm,a,0\nm,b,1\n" * 10 + "f,,1\n")
    text = 'fairspec 1\nimport "pack:us-four-fifths-1978"\ndata { path = "d.csv", prediction = z }\n'
    write("p.fair", text + "favourable = 1\ngroup sex\ngroup race\n")
    assert "--where 'race != blank'" in run("check", "p.fair").err
    assert run("check", "p.fair", "--where", "race != blank").code == 0


def test_min_size_counts_people_and_not_rows():
    frame = pd.DataFrame({"id": np.arange(400) % 18, "group": np.arange(400) % 2, "z": np.arange(400) // 2 % 2})
    assert findings(frame, "prediction = z", f"group group\n{GAP}")[0].verdict == "pass"
    assert findings(frame, "prediction = z, id = id", f"group group\n{GAP}")[0].verdict == "undecided"


def test_twelve_groups_that_are_audited_alone_do_not_multiply():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({f"g{at}": random.integers(5, size=60_000) for at in range(12)})
    rules = "".join(f"group g{at}\n" for at in range(12)) + f"report r: selection_gap across {', '.join(frame)}"
    frame["z"] = random.integers(2, size=len(frame))
    for name, found in zip(frame, findings(frame, "prediction = z", rules)):
        assert found.lower == pytest.approx(np.ptp(frame.groupby(name).z.mean()))


class TestComparisons:
    DATA = "prediction = admitted, count = count"

    def test_per_gives_what_a_where_for_each_value_would(self):
        random = np.random.default_rng(1)
        frame = pd.DataFrame({name: random.choice(list("abc"), 900) for name in ("group", "product", "z")})
        found = findings(frame, "prediction = z", f"group group\n{GAP} per product")
        assert [one.per for one in found] == list("abc")
        for one in found:
            (alone,) = findings(frame, "prediction = z", f"group group\n{GAP} where product == {one.per}")
            assert (one.lower, one.interval, one.rows.used) == (alone.lower, alone.interval, alone.rows.used)

    def test_a_reference_must_be_in_the_data(self):
        rule = "group group { reference = whtie }\nrequire r: selection_gap <= 10% across group against reference"
        assert "did you mean `white`" in check("white,1,1,9; black,0,0,9", rule).err

    def test_scores_and_errors_have_their_published_values(self):
        rules = "group race\nreport a: auc across race where race in [black, white]\n"
        rules += "report s: smd(of = decile_score) across race"
        frame = pd.read_parquet(reference("audits/compas_inputs.parquet"))
        auc, smd = findings(frame, "outcome = outcome, scores = { yes = decile_score }", rules)
        assert [rate.rate for rate in auc.rates] == pytest.approx([0.691834, 0.693146], abs=1e-6)
        differences = {rate.group: rate.difference or 0 for rate in smd.rates}
        assert differences["black"] - differences["white"] == pytest.approx(0.571927, abs=1e-6)


@pytest.mark.parametrize("shape", ["uniform", "rare", "points", "atoms", "sorted"])
def test_an_auc_is_bracketed_within_a_thousandth(shape):
    from sklearn.metrics import roc_auc_score

    random = np.random.default_rng(2)
    logit = random.normal(-7 if shape == "rare" else 0, 1.5, 100_000)
    score = 1 / (1 + np.exp(-logit))
    y = (random.random(len(score)) < score * (20 if shape == "rare" else 1)).astype(int)
    score = {"points": 600 + 40 * logit, "atoms": np.where(score < 0.3, 0, score.clip(max=0.9))}.get(shape, score)
    frame = pd.DataFrame({"y": y, "s": score})
    (found,) = findings(
        frame.sort_values("s") if shape == "sorted" else frame, "outcome = y, scores = { 1 = s }", "report r: auc"
    )
    assert found.lower - 1e-9 <= roc_auc_score(y, score) <= found.upper + 1e-9
    assert found.upper - found.lower <= 0.001
