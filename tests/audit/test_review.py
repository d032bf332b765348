"""`fairspec cases`, against plain loops and statsmodels."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import fairspec
from fairspec.cases.table import find_cases
from support import run, write

RANDOM = np.random.default_rng(0)
COUNT = 600
LOANS = pd.DataFrame(
    {
        "loan": [f"L{at:04}" for at in range(COUNT)],
        "race": RANDOM.choice(["white", "black", "asian"], COUNT, p=[0.5, 0.3, 0.2]),
        "product": RANDOM.choice(["auto", "card"], COUNT),
        "fico": RANDOM.normal(680, 50, COUNT).round(1),
        "ltv": RANDOM.uniform(0.5, 1, COUNT).round(3),
    }
)
BLACK = LOANS.race == "black"
LOANS["apr"] = (20 - LOANS.fico / 50 + 3 * (LOANS["product"] == "card") + BLACK + RANDOM.normal(size=COUNT)).round(2)
LOANS["deny"] = np.where(RANDOM.logistic(size=COUNT) + (LOANS.fico - 650) / 40 - 1.5 * BLACK < 0, "yes", "no")
CONTROLS = "adjusting for fico, ltv, product"


def policy(rule, data="id = loan, prediction = deny", more="favourable = no"):
    return f"fairspec 1\ndata {{ {data} }}\n{more}\ngroup race {{ reference = white }}\nrequire r: {rule}\n"


def cases(rule, frame=LOANS, group=None, **settings):
    return find_cases(fairspec.parse(policy(rule, **settings)), frame, rule="r", group=group).to_frame()


def test_amounts_are_listed_from_the_furthest_above_what_the_regression_expects():
    found = cases(f"mean_gap(of = apr) <= 0.1 across race above reference {CONTROLS}")
    fitted = smf.ols("apr ~ race + fico + ltv + Q('product')", LOANS).fit()
    own = LOANS[BLACK].assign(expected=fitted.predict(LOANS[BLACK].assign(race="white")))
    own = own.assign(difference=own.apr - own.expected).sort_values("difference", ascending=False)
    assert found.loan.tolist() == own.loan.tolist()
    assert found.expected.tolist() == pytest.approx(own.expected.tolist(), abs=1e-5)
    assert (found.row - 1).tolist() == own.index.tolist()


def test_with_no_regression_the_reference_in_the_same_stratum_is_what_is_expected():
    found = cases("mean_gap(of = apr) <= 0.1 across race against reference given product")
    usual = LOANS[LOANS.race == "white"].groupby("product").apr.mean()
    assert found.expected.tolist() == pytest.approx(usual[found["product"]].tolist(), abs=1e-5)
    assert found.difference.abs().is_monotonic_decreasing


@pytest.mark.parametrize(
    ("rule", "more"),
    [
        ("impact_ratio >= 95% across race below reference", "favourable = no"),
        ("selection_rate_ratio(label = yes) <= 1.1 across race above reference", "favourable = no"),
        ("selection_rate_ratio(label = yes) <= 1.1 across race above reference", ""),
    ],
)
def test_each_refusal_is_beside_the_nearest_acceptance_in_the_reference(rule, more):
    found = cases(f"{rule} {CONTROLS}", more=more)
    assert set(found.loan) == set(LOANS.loan[BLACK & (LOANS.deny == "yes")])
    assert found.chance_of_acceptance.is_monotonic_decreasing
    assert found.chance_of_acceptance.corr(found.fico) > 0.8
    accepted = LOANS[(LOANS.race == "white") & (LOANS.deny == "no")]
    for case in found.itertuples():
        alike = accepted[accepted["product"] == case.product]
        squares = sum(((alike[name] - getattr(case, name)) / LOANS[name].std(ddof=0)) ** 2 for name in ("fico", "ltv"))
        assert (case.match_loan, case.distance) == (
            alike.loan[squares.idxmin()],
            pytest.approx(squares.min() ** 0.5, abs=1e-5),
        )


def test_the_cases_do_not_depend_on_the_order_of_the_rows():
    rule = "impact_ratio >= 95% across race below reference given product"
    first, second = (cases(rule, rows).drop(columns=["row", "match_row"]) for rows in (LOANS, LOANS[::-1]))
    assert first.equals(second)
    assert (first["product"] == first.match_product).all()
    assert first.match_loan.is_unique


def test_another_group_can_be_chosen_and_only_the_parts_that_did_not_pass_are_listed():
    frame = LOANS.assign(apr=LOANS.apr + 5 * (BLACK & (LOANS["product"] == "card")))
    rule = "mean_gap(of = apr) <= 3 across race above reference per product"
    assert set(cases(rule, frame)["product"]) == {"card"}
    assert set(cases(rule, frame, group="Asian").group) == {"asian"}
    with pytest.raises(fairspec.InputError, match="did you mean `asian`"):
        cases(rule, frame, group="asain")


def test_rows_keep_their_numbers_when_data_chooses_some():
    found = cases("impact_ratio >= 95% across race", data="prediction = deny, where = product == auto")
    assert set(found.row - 1) == set(LOANS.index[BLACK & (LOANS.deny == "yes") & (LOANS["product"] == "auto")])


def test_pairs_are_listed_whole_where_the_decision_flipped():
    answers = {1: ("yes", "yes"), 2: ("yes", "no"), 3: ("no", "no"), 4: ("no", "yes")}
    rows = [(case, race, own) for case, both in answers.items() for race, own in zip(("white", "black"), both)]
    frame = pd.DataFrame([*rows, (5, "white", "yes"), (5, "white", "no")], columns=["resume", "race", "z"])
    found = cases("flip_rate <= 2% across race paired by resume", frame, data="prediction = z", more="")
    assert found[["resume", "group", "decision"]].to_numpy().tolist() == [
        ["2", "white", "yes"],
        ["2", "black", "no"],
        ["4", "white", "no"],
        ["4", "black", "yes"],
    ]


def test_the_command_writes_ids_as_text_and_no_formula():
    refused = LOANS.index[BLACK & (LOANS.deny == "yes")]
    frame = LOANS.assign(private="secret")
    frame.loc[refused[:2], "loan"] = ["=1+1", "007"]
    frame.to_csv("loans.csv", index=False)
    write("p.fair", policy("impact_ratio >= 95% across race", 'path = "loans.csv", id = loan, prediction = deny'))

    stopped = run("cases", "p.fair", "--rule", "r", "-o", "cases.csv")
    assert (stopped.code, "xlsx" in stopped.err, Path("cases.csv").exists()) == (2, True, False)
    done = run("cases", "p.fair", "--rule", "r", "-o", "cases.xlsx")
    assert (done.code, f"{len(refused)} rows that were refused" in done.out) == (0, True)
    cells = {cell.value: cell.data_type for row in openpyxl.load_workbook("cases.xlsx").active for cell in row}
    assert (cells["=1+1"], cells["007"], "secret" in cells) == ("s", "s", False)
    assert run("cases", "p.fair", "--rule", "r", "-o", "loans.csv").code == 2


@pytest.mark.parametrize(
    ("rule", "data", "said"),
    [
        ("impact_ratio >= 80% across race", "prediction = deny, count = n", "holds counts"),
        ("auc >= 0.7 across race", "outcome = deny, scores = { yes = ltv }", "no rate and no amount"),
    ],
)
def test_a_rule_with_no_cases_says_why(rule, data, said):
    with pytest.raises(fairspec.InputError, match=said):
        cases(rule, LOANS.assign(n=1), data=data)
