"""Small inputs that fairness tools get wrong, each with its right answer."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fairspec
from support import check, run, table, write

GAP = "require r: selection_gap(label = 1) <= 0.1 across group"
RATIO = "require r: impact_ratio(label = 1) >= 0.8 across group"
TEXT = "A,yes,yes,3; A,no,no,1; B,yes,yes,1; B,yes,no,1; B,no,no,2"
MISSING = "A,1,1,2; A,0,0,2; B,1,1,2; B,0,0,2; ,1,0,3"
ONE_OUTCOME = "A,1,1,3; A,1,0,1; A,0,0,4; B,0,0,8"


def rates(finding):
    return [rate["rate"] for rate in finding["rates"]]


@pytest.mark.parametrize(
    ("rule", "expected", "value"),
    [
        ("selection_gap(label = yes) <= 0.1", [3 / 4, 1 / 4], 1 / 2),
        ("impact_ratio(label = yes) >= 0.8", [3 / 4, 1 / 4], 1 / 3),
        ("tpr_gap(label = yes) <= 0.1", [1, 1 / 2], 1 / 2),
        ("fpr_gap(label = yes) <= 0.1", [0, 0], 0),
        ("selection_gap(label = no) <= 0.1", [1 / 4, 3 / 4], 1 / 2),
        ("tpr_gap(label = no) <= 0.1", [1, 1], 0),
        ("fpr_gap(label = no) <= 0.1", [0, 1 / 2], 1 / 2),
    ],
)
def test_every_criterion_follows_its_text_label(rule, expected, value):
    result = check(TEXT, f"require r: {rule} across group")
    assert (rates(result.finding), result.finding["lower"], result.finding["upper"]) == (expected, value, value)
    assert result.code == (1 if value else 0)


@pytest.mark.parametrize(
    "rule", ["impact_ratio >= 0.8", "selection_gap(label = 1) <= 0.1", "tpr_gap(label = 1) <= 0.1"]
)
def test_a_missing_or_unknown_label_is_an_error_that_lists_the_labels(rule):
    result = check(TEXT, f"require r: {rule} across group")
    assert result.code == 2
    assert "`no` and `yes`" in result.err


def test_a_third_class_is_an_error():
    result = check("A,0,0,2; A,2,2,2; B,1,1,2; B,0,0,2", f"labels = [0, 1]\n{GAP}")
    assert result.code == 2
    assert "column `prediction` has an unknown label (2 people in 1 row: data row 2; found `2`)" in result.err


def test_a_blank_prediction_is_an_error():
    result = check("A,1,1,2; A,0,0,2; B,1,1,1; B,0,0,1; B,1,,2", GAP)
    assert result.code == 2
    assert "data.csv: column `prediction` is blank (2 people in 1 row: data row 5)" in result.err


def test_a_missing_group_is_an_error_unless_allowed_and_counted():
    refused = check(MISSING, GAP)
    assert refused.code == 2
    assert "column `group` gives no group for 3 of 11 people" in refused.err
    allowed = check(MISSING, f"evidence {{ max_unknown = 30% }}\n{GAP}")
    assert (allowed.code, rates(allowed.finding)) == (0, [0.5, 0.5])
    assert allowed.finding["rows"]["left_out"] == [{"reason": "unknown group", "rows": 1, "people": 3}]
    assert check(MISSING, f"evidence {{ max_unknown = 3/11 }}\n{GAP}").code == 0
    assert check(MISSING, f"evidence {{ max_unknown = 27% }}\n{GAP}").code == 3


@pytest.mark.parametrize(
    "frame",
    [
        *(
            pd.DataFrame({"group": pd.Series(["A", "B", gone], dtype=object)})
            for gone in ("", " ", None, float("nan"), pd.NA)
        ),
        pd.DataFrame({"group": pd.Categorical(["A", "B", None])}),
        pd.DataFrame({"group": [1.0, 2.0, float("nan")]}),
        pl.DataFrame({"group": ["A", "B", None]}),
        pl.DataFrame({"group": [1.0, 2.0, float("nan")]}),
        pa.table({"group": ["A", "B", ""]}),
        pa.table({"group": pa.array([1, 2, float("nan")], pa.float32())}),
    ],
)
def test_every_kind_of_blank_is_the_same_in_every_container(frame):
    text = f"fairspec 1\ndata {{ prediction = 1 if group != blank else 0 }}\ngroup group\n{GAP}\n"
    text = text.replace("else 0 }", "else 0, accept = [one-decision] }")
    with pytest.raises(fairspec.InputError, match="no group for 1 of 3 people"):
        fairspec.check(fairspec.parse(text), frame)
    assert (
        fairspec.check(fairspec.parse(text + "evidence { max_unknown = 50%, min_size = 1 }"), frame).verdict == "pass"
    )


@pytest.mark.parametrize("criterion", ["tpr_gap", "odds_gap"])
def test_a_rate_among_nobody_is_undecided(criterion):
    result = check(ONE_OUTCOME, f"require r: {criterion} <= 0.1 across group")
    assert result.code == 3
    assert "Not measured: there is nobody with outcome `1` in `B`." in result.finding["explanation"]


def test_a_measured_zero_fails():
    assert (check(ONE_OUTCOME, GAP).finding["lower"], check(ONE_OUTCOME, RATIO).finding["upper"]) == (3 / 8, 0)
    assert check(ONE_OUTCOME, GAP).code == check(ONE_OUTCOME, RATIO).code == 1


def test_a_small_group_is_listed_and_leaves_the_rule_undecided():
    rows = "A,1,1,20; A,0,0,20; B,1,1,20; B,0,0,20; C,1,0,2"
    result = check(rows, f"evidence {{ min_size = 30, hide_below = 0 }}\n{GAP}")
    assert result.code == 3
    assert {"group": "C", "among": 2, "rate": 0, "compared": False}.items() <= result.finding["rates"][2].items()
    assert check(rows, GAP).finding["lower"] == 0.5


def test_an_empty_intersection_is_listed_and_changes_nothing():
    rows = "sex,age,prediction; F,young,1; F,young,0; M,young,1; M,young,0; M,old,1; M,old,0"
    result = check(
        rows, "group sex\ngroup age\nrequire r: selection_gap <= 0.1 across sex * age", "prediction = prediction"
    )
    assert (result.code, result.finding["upper"], result.finding["empty"]) == (0, 0, ["F × old"])


@pytest.mark.parametrize(
    ("rows", "rule", "code"),
    [
        ("A,1,1,3; A,0,0,1; B,1,1,3; B,0,0,2", RATIO, 0),
        ("A,1,1,8; A,0,0,2; B,1,1,7; B,0,0,3", GAP, 0),
        ("A,1,1,100; A,0,0,100; B,1,1,399; B,0,0,601", RATIO, 1),
        ("A,1,1,50; A,0,0,50; B,1,1,41; B,0,0,59", RATIO, 0),
        ("B,1,1,50; B,0,0,50; A,1,1,41; A,0,0,59", RATIO, 0),
        ("A,1,1,800000000000001; A,0,0,199999999999999; B,1,1,7; B,0,0,3", GAP, 1),
    ],
)
def test_limits_are_compared_exactly(rows, rule, code):
    assert check(rows, rule).code == code


@pytest.mark.parametrize("mark", [",", "|", " × ", "_", "\x1f"])
def test_intersections_with_colliding_names_stay_apart(mark):
    rows = f'x,y,prediction; "a{mark}b",c,1; "a{mark}b",c,1; a,"b{mark}c",0; a,"b{mark}c",0'
    result = check(rows, "group x\ngroup y\nrequire r: selection_gap <= 0.1 across x * y", "prediction = prediction")
    assert (result.code, result.finding["lower"]) == (1, 1)
    assert len({rate["group"] for rate in result.finding["rates"]}) == 2


@pytest.mark.parametrize("second", ["group", "Group "])
def test_a_repeated_header_is_an_error(second):
    result = check(f"group,{second},prediction; A,X,1; B,X,0", GAP, "prediction = prediction")
    assert result.code == 2
    assert "2 columns named `group`" in result.err


@pytest.mark.parametrize("scale", [1, 10, 0.01])
def test_weights_change_rates_and_their_scale_does_not(scale):
    rows = f"group,prediction,weight; A,1,{3 * scale}; A,0,{scale}; B,1,{scale}; B,0,{3 * scale}"
    weighted = check(rows, GAP, "prediction = prediction, weight = weight")
    assert (weighted.code, rates(weighted.finding)) == (1, pytest.approx([3 / 4, 1 / 4]))
    assert check(rows, GAP, "prediction = prediction, accept = [undeclared-count]").code == 0


def test_a_rule_that_covers_nobody_is_undecided():
    rows = "group,region,prediction; A,north,1; A,north,0; B,north,1; B,north,0"
    declared = f"column region {{ values = [north, south] }}\n{GAP}"
    assert check(rows, f"{GAP} where region == south", "prediction = prediction").code == 2
    result = check(rows, f"{declared} where region == south", "prediction = prediction")
    assert result.code == 3
    assert "covers 0 of 4 rows" in " ".join(result.finding["explanation"])
    assert check(rows, declared, "prediction = prediction", "--where", "region == south").code == 3


@pytest.mark.parametrize(
    ("rules", "named"),
    [
        (f"group group {{ column = gruop }}\n{GAP}", "no column `gruop`"),
        (GAP.replace("selection_gap", "selection_gp"), "`selection_gp`"),
        (GAP.replace("require", "requier"), "`requier`"),
        ("", "has no rule"),
    ],
)
def test_a_policy_that_would_check_nothing_is_an_error(rules, named):
    result = check(MISSING, rules)
    assert result.code == 2
    assert named in result.err


class TestPostProcessing:
    ROWS = "id,group,outcome,score; 1,A,1,0.9; 2,A,0,0.1; 3,B,1,0.5; 4,B,0,0.5; 5,B,1,0.5; 6,B,0,0.5"
    HEAD = 'fairspec 1\ndata { path = "fit.csv", outcome = outcome, scores = { 1 = score }, id = id }\ngroup group\n'

    def fit(self, rules, rows=ROWS, evidence="evidence { min_size = 1 }\n"):
        write("fit.csv", table(rows))
        return run("fit", write("p.fair", self.HEAD + evidence + rules), "-o", "repair.json")

    def test_groups_too_small_for_check_leave_a_fit_undecided(self):
        result = self.fit(GAP, evidence="")
        assert result.code == 3
        assert "`check` cannot pass `r` for any repair" in result.out

    def test_an_outcome_that_a_group_lacks_cannot_be_fitted(self):
        result = self.fit("require r: tpr_gap <= 0.1 across group", self.ROWS.replace("B,1", "B,0"))
        assert result.code == 2
        assert "nobody with outcome `1` in `B`" in result.err

    def test_an_unseen_group_is_an_error_and_no_rejection(self):
        assert self.fit(GAP).code == 0
        result = run("apply", "repair.json", write("new.csv", table("id,group,score; 7,C,0.99")), "-o", "out.csv")
        assert result.code == 2
        assert "not fitted for: `C`" in result.err

    def test_an_unseen_intersection_is_an_error(self):
        rows = "id,group,age,outcome,score; 1,A,old,1,0.9; 2,A,old,0,0.1; 3,B,young,1,0.8; 4,B,young,0,0.3"
        assert self.fit("group age\nrequire r: selection_gap <= 0.1 across group * age", rows).code == 0
        result = run(
            "apply", "repair.json", write("new.csv", table("id,group,age,score; 7,A,young,0.9")), "-o", "o.csv"
        )
        assert result.code == 2
        assert "`A × young`" in result.err

    def test_tied_people_share_one_probability(self):
        assert self.fit(GAP.replace("0.1", "0")).code == 0
        decided = fairspec.Repair.load("repair.json").apply("fit.csv", probabilities=True)
        assert decided["decision_p_1"].to_pylist() == pytest.approx([1, 0, 0.5, 0.5, 0.5, 0.5], abs=1e-6)

    @pytest.mark.parametrize("seed", [0, 1])
    def test_each_id_gets_the_same_decision_in_any_order_or_alone(self, seed):
        assert self.fit(f"{GAP}\nrepair {{ seed = {seed} }}").code == 0
        repair = fairspec.Repair.load("repair.json")
        frame = pd.DataFrame({"id": range(40), "group": "B", "score": 0.5})
        decisions = repair.apply(frame)["decision"].tolist()
        assert set(decisions) == {0, 1}
        assert repair.apply(frame[::-1])["decision"].tolist() == decisions[::-1]
        assert [repair.apply(frame[at : at + 1])["decision"].item() for at in range(8)] == decisions[:8]
