"""`adjusting for`, against statsmodels and published figures; and the regressions that must not pass."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import fairspec
from fairspec.diagnostics import InputError
from support import reference

CONTROLS, FORMULA = "x, log(v), square(x), k, j", "g + x + np.log(v) + I(x**2) + k + j"
pytestmark = pytest.mark.filterwarnings("ignore:cov_type not fully supported")


def findings(rule, frame, data="prediction = z", group="reference = a", more=""):
    text = f"fairspec 1\ndata {{ {data} }}\nfavourable = 1\ngroup g {{ {group} }}\n{more}\n{rule}"
    return fairspec.check(fairspec.parse(text), frame).findings


def finding(*arguments, **more):
    (found,) = findings(*arguments, **more)
    return found


def said(found):
    return " ".join([*found.explanation, *(note.message for note in found.concerns)])


def people(seed=0, rows=1500, gap=0.3):
    random = np.random.default_rng(seed)
    person = random.integers(rows // 3, size=rows)
    frame = pd.DataFrame({"id": person, "g": np.array(list("abc"))[person % 3], "w": random.uniform(0.3, 3, rows)})
    shift = (person % 3) / 2
    frame["x"] = random.normal(shift * 0.8, 1)
    frame["v"] = random.lognormal(3, 0.5, rows)
    frame["k"] = np.array(list("pqrst"))[random.binomial(4, 0.4 + shift / 8)]
    frame["j"] = random.choice(["north", "south"], rows)
    merit = 0.7 * frame.x + 0.3 * np.log(frame.v) - 0.5 * (frame.k == "q") - gap * shift - 1
    merit += random.normal(0, 0.5, rows // 3)[person]
    frame["pay"] = 40 * np.exp(0.1 * (merit + random.normal(0, 0.6 + shift / 2)))
    frame["z"] = (merit > random.logistic(size=rows)).astype(int)
    frame["y"] = (merit > random.logistic(size=rows)).astype(int)
    return frame


DESIGNS = {"plain": "", "weights": "weight = w", "clusters": "id = id", "both": "weight = w, id = id"}


def oracle_options(frame, design):
    weights = frame.w if "weight" in DESIGNS[design] else np.ones(len(frame))
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": frame.id}}
    return weights, clustered if "id" in DESIGNS[design] else {"cov_type": "HC1"}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("form", ["gap", "ratio"])
def test_least_squares_and_its_errors_agree_with_statsmodels(form, design):
    frame = people()
    weights, errors = oracle_options(frame, design)
    fitted = smf.wls(f"{'pay' if form == 'gap' else 'np.log(pay)'} ~ {FORMULA}", frame, weights=weights).fit(**errors)
    rule = f"report r: mean_{form}(of = pay) across g against reference adjusting for {CONTROLS}"
    found = finding(rule, frame, DESIGNS[design])
    for rate in found.rates[1:]:
        name, own = f"g[T.{rate.group}]", frame.g == rate.group
        expected = {"value": fitted.params[name], "standard_error": fitted.bse[name]}
        assert found.details["coefficients"][rate.group] == pytest.approx(expected, rel=1e-7)
        assert rate.rate == pytest.approx(np.average(frame.pay[own], weights=weights[own]))
        if form == "gap":
            assert rate.expected == pytest.approx(
                np.average(fitted.predict(frame[own].assign(g="a")), weights=weights[own])
            )
            assert rate.difference == pytest.approx(rate.rate - rate.expected)
        else:
            assert rate.ratio == pytest.approx(np.exp(fitted.params[name])) == rate.rate / rate.expected


@pytest.mark.parametrize("design", DESIGNS)
def test_the_logistic_model_agrees_with_statsmodels(design):
    frame = people(1)
    weights, errors = oracle_options(frame, design)
    fitted = smf.glm(f"z ~ {FORMULA}", frame, family=sm.families.Binomial(), var_weights=weights).fit(**errors)
    found = finding(
        f"report r: impact_ratio across g against reference adjusting for {CONTROLS}",
        frame,
        f"prediction = z, {DESIGNS[design]}",
    )
    for rate in found.rates[1:]:
        name, own = f"g[T.{rate.group}]", frame.g == rate.group
        assert rate.odds_ratio == pytest.approx(np.exp(fitted.params[name]), rel=1e-6)
        assert found.details["coefficients"][rate.group]["standard_error"] == pytest.approx(fitted.bse[name], rel=0.005)
        assert rate.expected == pytest.approx(
            np.average(fitted.predict(frame[own].assign(g="a")), weights=weights[own])
        )
        assert rate.ratio == pytest.approx(rate.rate / rate.expected)


@pytest.mark.parametrize("criterion", ["mean_ratio(of = pay)", "impact_ratio"])
def test_one_groups_interval_is_the_findings(criterion):
    found = finding(f"report r: {criterion} across g against reference adjusting for x", people().query("g != 'b'"))
    assert found.interval == pytest.approx(found.rates[1].comparison_interval)
    assert "vary" not in said(found)


def test_a_rate_among_some_people_is_fitted_on_them_alone():
    frame = people(2)
    fitted = smf.logit("z ~ g + x", frame[frame.y == 1]).fit(disp=0)
    rule = "report r: tpr_gap(label = 1) across g against reference adjusting for x"
    found = finding(rule, frame, "prediction = z, outcome = y")
    assert [rate.odds_ratio for rate in found.rates[1:]] == pytest.approx(np.exp(fitted.params.iloc[1:3]).tolist())


@pytest.mark.parametrize("criterion", ["mean_gap(of = pay)", "impact_ratio"])
def test_each_part_of_per_has_a_regression_of_its_own(criterion):
    frame, rule = people(3), f"report r: {criterion} across g against reference adjusting for x, k"
    for part in findings(f"{rule} per j", frame):
        alone = finding(rule, frame[frame.j == part.per])
        assert (part.lower, *part.interval) == pytest.approx((alone.lower, *alone.interval), rel=1e-5)


@pytest.mark.parametrize("data", ["prediction = z, count = n", "count = { 1 = yes }, total = all"])
def test_counts_give_what_their_rows_do(data):
    frame = people(4).assign(x=lambda frame: frame.x.round())
    rule = "report r: impact_ratio across g against reference adjusting for x, j"
    if "total" in data:
        counts = frame.groupby(["g", "x", "j"]).z.agg(yes="sum", all="size").reset_index()
    else:
        counts = frame.groupby(["g", "x", "j", "z"]).size().reset_index(name="n")
    counted, rows = finding(rule, counts, data), finding(rule, frame)
    assert (counted.lower, *counted.interval) == pytest.approx((rows.lower, *rows.interval), rel=1e-5)


def test_probabilities_enter_as_columns_and_pass_only_on_a_stated_assumption():
    frame = people(5).drop(columns="g")
    frame["r_b"] = np.random.default_rng(0).beta(0.5, 0.5, len(frame))
    frame["r_a"] = 1 - frame.r_b
    frame["pay"] -= 2 * frame.r_b
    rule = "require r: mean_gap(of = pay) <= 5 across g against reference adjusting for x"
    group = 'reference = a, probabilities = "r_{value}"'
    unsure, assumed = (finding(rule, frame, group=group + more) for more in ("", ", estimator = regression"))
    assert (unsure.verdict, assumed.verdict) == ("undecided", "pass")
    assert assumed.lower == pytest.approx(-smf.ols("pay ~ r_b + x", frame).fit().params["r_b"], abs=1e-7)


@pytest.mark.parametrize("criterion", ["mean_gap(of = pay)", "impact_ratio"])
def test_the_controls_parts_add_up_to_the_crude_gap(criterion):
    found = finding(f"report r: {criterion} across g against reference adjusting for x, k", people(6))
    base, *others = found.rates
    for rate in others:
        *parts, left, whole = (row[2] for row in found.details["tables"][0]["rows"] if row[0] == rate.group)
        assert (sum(parts), left, whole) == pytest.approx(
            (rate.expected - base.rate, rate.rate - rate.expected, rate.rate - base.rate)
        )


def test_a_price_that_is_set_by_the_score_alone_has_no_gap_left():
    frame = people(7, 6000).assign(pay=lambda frame: 9 - frame.x + np.random.default_rng(1).normal(0, 0.1, 6000))
    found = finding("require r: mean_gap(of = pay) <= 0.02 across g against reference adjusting for x", frame)
    assert (found.verdict, found.details["crude"] > 0.7, found.p_value > 0.05) == ("pass", True, True)


def with_control(kind):
    frame = people(8).query("g != 'c'")
    random, is_b = np.random.default_rng(0), (frame.g == "b").to_numpy()
    controls = {
        "the group": np.where(is_b, "one", "other"),
        "the group as a number": is_b * 3.0,
        "the group but for a few": np.where(is_b | (np.arange(len(frame)) < 4), "one", "other"),
        "another range": is_b + random.random(len(frame)),
        "a band of its own": np.where(is_b & (random.random(len(frame)) < 0.8), "own", frame.j),
        "everyone apart": [f"p{at}" for at in range(len(frame))],
        "the decision": np.where(frame.z, "none", "low score"),
        "a reason for most": np.where((frame.z == 1) & (random.random(len(frame)) < 0.7), frame.j, "none"),
        "a flag for most": 1 - frame.z * (random.random(len(frame)) < 0.7),
        "the deciding score": frame.z + random.random(len(frame)),
        "the amount": (frame.pay / 12).round(4),
    }
    return frame.assign(c=controls[kind])


EITHER = ["the group", "the group as a number", "the group but for a few", "another range", "a band of its own"]
GAP, RATIO, RATE = "mean_gap(of = pay) <= 1000", "mean_ratio(of = pay) >= 1%", "impact_ratio >= 1%"
SHARE = "mean_gap(of = z) <= 0.9"


@pytest.mark.parametrize(
    ("kind", "criterion"),
    [
        *((kind, criterion) for kind in [*EITHER, "everyone apart"] for criterion in (GAP, RATE)),
        *((kind, criterion) for kind in ("a reason for most", "a flag for most") for criterion in (RATE, SHARE)),
        ("the decision", RATE),
        ("the deciding score", RATE),
        ("the amount", GAP),
        ("the amount", RATIO),
    ],
)
def test_a_regression_cannot_manufacture_a_pass(kind, criterion):
    found = finding(f"require r: {criterion} across g against reference adjusting for x, c", with_control(kind))
    assert found.verdict == "undecided"
    assert "control" in said(found)


@pytest.mark.parametrize("criterion", [GAP, RATIO, RATE])
def test_spare_reference_people_and_small_one_sided_categories_obstruct_nothing(criterion):
    frame = people(9, 3000).query("g == 'a' or k == 'p'").assign(c=lambda frame: (frame.v > 50) * 1, constant=7)
    frame.loc[frame.c == 1, "z"] = 0
    rule = f"require r: {criterion} across g against reference adjusting for x, k, c, constant"
    assert finding(rule, frame).verdict == "pass"


def test_pay_on_a_fixed_scale_passes_once_that_is_accepted():
    frame = people(9).assign(pay=lambda frame: frame.k.map(dict(zip("pqrst", range(30, 35)))))
    rule = "require r: mean_gap(of = pay) <= 0.1 across g against reference adjusting for k"
    assert [finding(rule, frame, data).verdict for data in ("", "accept = [copied-result]")] == ["undecided", "pass"]


def test_a_group_in_which_nobody_is_selected_fails():
    frame = people(10).assign(z=lambda frame: frame.z * (frame.g != "b"))
    found = finding("require r: impact_ratio >= 80% across g against reference adjusting for x", frame)
    assert (found.verdict, found.rates[1].odds_ratio, found.upper) == ("fail", None, pytest.approx(0, abs=1e-8))


@pytest.mark.parametrize(
    ("flaw", "control", "message", "way_on"),
    [
        (np.nan, "v", "is blank", "where v != blank"),
        (0, "log(v)", "is not above 0", "where v > 0"),
        (-999, "v", "code for a missing value", "where v > 0"),
    ],
)
def test_a_control_is_checked_like_any_number(flaw, control, message, way_on):
    frame = people(11)
    frame.loc[:30, "v"] = flaw
    rule = f"report r: mean_gap(of = pay) across g against reference adjusting for {control}"
    with pytest.raises(InputError, match=message):
        finding(rule, frame)
    unknown = "column v { unknown = [-999] }" * (flaw == -999)
    way_on = "where v != blank" if unknown else way_on
    assert finding(f"{rule} {way_on}", frame, more=unknown).lower == pytest.approx(finding(rule, frame[31:]).lower)


def test_a_files_text_is_a_number_or_a_category_as_a_frames_types_are(tmp_path):
    frame = people(12).assign(n=lambda frame: frame.id % 4)
    frame.to_csv(tmp_path / "people.csv", index=False)
    rule = "report r: mean_gap(of = pay) across g against reference adjusting for x, k, n"
    assert finding(rule, tmp_path / "people.csv").lower == pytest.approx(finding(rule, frame).lower)
    as_category = smf.ols("pay ~ g + x + k + C(n)", frame).fit().params.iloc[1:3].abs().max()
    assert finding(rule, frame, more="group n").lower == pytest.approx(as_category)


def published(path, data, group, rule):
    text = f"fairspec 1\ndata {{ {data} }}\ngroup {group}\nreport r: {rule}"
    (found,) = fairspec.check(fairspec.parse(text), reference(*path)).findings
    return found, next(rate for rate in found.rates if rate.against)


def test_the_gap_in_earnings_of_the_current_population_survey():
    survey = ["audits/cps_earnings.parquet"], "", "sex { reference = male }"
    controls = "(of = outcome) across sex against reference adjusting for x_age, x_education, x_region"
    found, women = published(*survey, f"mean_gap{controls}")
    assert (women.difference, found.details["crude"]) == pytest.approx((-4.235319, 3.748289), abs=1e-6)
    assert found.details["coefficients"]["female"]["standard_error"] == pytest.approx(0.070080, abs=1e-6)
    assert found.details["tables"][0]["rows"][0][1:3] == ["x_education", pytest.approx(0.428886, abs=1e-6)]
    _, women = published(*survey, f"mean_ratio{controls}, square(x_age)")
    assert women.ratio == pytest.approx(0.792793, abs=1e-6)
    assert women.comparison_interval == pytest.approx((0.786818, 0.798814), abs=5e-5)


def test_the_gap_in_pay_of_montgomery_county():
    rule = "mean_ratio(of = base_salary) across sex against reference adjusting for grade, department"
    _, women = published(
        ["montgomery_pay.parquet", "records"], "", "sex { reference = male }", f"{rule} where grade != blank"
    )
    assert women.ratio == pytest.approx(0.983556, abs=1e-6)
    assert women.comparison_interval == pytest.approx((0.975107, 0.992077), abs=5e-4)


def test_the_denials_of_the_boston_study():
    controls = "payments_to_income, loan_to_value, consumer_credit, mortgage_credit, public_bad_record, self_employed"
    rule = f"selection_rate_ratio(label = true) across race above reference adjusting for {controls}, insurance_denied"
    _, black = published(
        ["boston_mortgages.parquet", "records"], "prediction = denied", 'race { reference = "not black" }', rule
    )
    assert (black.rate, black.expected, black.odds_ratio) == pytest.approx((0.283186, 0.194362, 2.065370), abs=1e-6)
