"""The worked examples of the 1979 Questions and Answers on the Uniform Guidelines, and of 6 RCNY 5-301(b)."""

import itertools
import re
import statistics

import numpy as np
import pandas as pd
import pytest

import fairspec
from fairspec import registry
from support import ROOT, reference, run, write

# Applicants, selected, and the rate and impact ratio as published.
BY_SEX = {"Male": (1390, 667, "48", "1.00"), "Female": (1181, 555, "47", "0.979")}
BY_RACE = {
    "Hispanic": (408, 204, "50", "0.97"),
    "White": (797, 412, "52", "1.00"),
    "Black": (390, 170, "44", "0.84"),
    "Pacific": (119, 52, "44", "0.85"),
    "Asian": (616, 302, "49", "0.95"),
    "Native": (41, 18, "44", "0.85"),
    "Two or More": (213, 96, "45", "0.87"),
}
BY_BOTH = {
    "Male × Hispanic": (205, 90, "43.9", "0.841"),
    "Male × White": (412, 215, "52.2", "1.000"),
    "Male × Black": (226, 95, "42.0", "0.806"),
    "Male × Pacific": (87, 37, "42.5", "0.815"),
    "Male × Asian": (321, 167, "52.0", "0.997"),
    "Male × Native": (24, 11, "45.8", "0.878"),
    "Male × Two or More": (115, 52, "45.2", "0.866"),
    "Female × Hispanic": (190, 82, "43.2", "0.827"),
    "Female × White": (385, 197, "51.2", "0.981"),
    "Female × Black": (164, 75, "45.7", "0.876"),
    "Female × Pacific": (32, 15, "46.9", "0.898"),
    "Female × Asian": (295, 135, "45.8", "0.877"),
    "Female × Native": (17, 7, "41.2", "0.789"),
    "Female × Two or More": (98, 44, "44.9", "0.860"),
}


def check(pack, rows, data="prediction = selected, count = n", favourable="yes", more="group sex\ngroup race"):
    write("d.csv", rows)
    favoured = f"favourable = {favourable}" if favourable else ""
    write("p.fair", f'fairspec 1\nimport "pack:{pack}"\ndata {{ path = "d.csv", {data} }}\n{favoured}\n{more}\n')
    return run("check", "p.fair", "--format", "json")


def counts(cells):
    return "sex,race,selected,n\n" + "".join(
        f"{cell.replace(' × ', ',')},yes,{selected}\n{cell.replace(' × ', ',')},no,{applicants - selected}\n"
        for cell, (applicants, selected, *_) in cells.items()
    )


def assert_as_published(finding, published):
    def like(value, example):
        return f"{value:.{len(example.partition('.')[2])}f}"

    found = {
        rate["group"]: (rate["among"], rate["count"], like(100 * rate["rate"], row[2]), like(rate["ratio"], row[3]))
        for rate in finding["rates"]
        for row in [published[rate["group"]]]
    }
    assert found == published


@pytest.mark.parametrize(
    ("top", "other", "ratio", "code"),
    [
        ((80, 48), (40, 12), 0.5, 1),
        ((100, 60), (100, 48), 0.8, 0),
        ((100, 60), (100, 45), 0.75, 1),
        ((100, 60), (100, 51), 0.85, 0),
    ],
)
@pytest.mark.parametrize("pack", ["us-four-fifths-1978", "us-four-fifths-1978-v2"])
def test_four_fifths_examples(pack, top, other, ratio, code):
    result = check(pack, counts({"Male × White": top, "Female × Black": other}))
    assert result.code == code
    assert [(f["across"], f["lower"]) for f in result.json["findings"]] == [(["sex"], ratio), (["race"], ratio)]


@pytest.mark.parametrize("pack", ["nyc-ll144-2023", "nyc-ll144-2023-v2-exclusion"])
def test_nyc_tables_by_sex_and_intersection_with_the_unknown_count(pack):
    result = check(pack, counts(BY_BOTH | {" × ": (250, 100)}))
    sex, _, both = result.json["findings"]
    assert_as_published(sex, BY_SEX)
    assert_as_published(both, BY_BOTH)
    assert [[part["people"] for part in f["rows"]["left_out"]] for f in result.json["findings"]] == [[250]] * 3
    assert set(both["excluded"]) == {"Male × Native", "Female × Native", "Female × Pacific"}
    assert round(both["lower"], 4) == round(both["upper"], 4) == 0.8055
    assert (result.code, both["verdict"]) == (0, None)


def test_nyc_table_by_race():
    """The published table does not add up with the intersections, so it gets its own data."""
    result = check("nyc-ll144-2023", counts({f"Male × {race}": row for race, row in BY_RACE.items()}))
    race = result.json["findings"][1]
    assert_as_published(race, BY_RACE)
    assert race["excluded"] == ["Native"]


def test_nyc_keeps_a_category_of_exactly_two_per_cent():
    result = check("nyc-ll144-2023", counts({"Male × White": (98, 49), "Female × Black": (2, 0)}))
    assert [(f["excluded"], f["upper"]) for f in result.json["findings"]] == [([], 0)] * 3


@pytest.mark.parametrize("pack", ["nyc-ll144-2023", "nyc-ll144-2023-v2"])
def test_nyc_scoring_rate_is_the_share_above_the_whole_samples_median(pack):
    rows = "sex,race,score\nf,a,10\nf,a,50\nf,a,70\nm,a,20\nm,a,60\nm,a,80\n,a,5\n"
    report = check(pack, rows, "prediction = above if score > median else below", "above").json
    assert report["medians"] == {"score": 50}
    assert [(rate["count"], rate["among"]) for rate in report["findings"][0]["rates"]] == [(1, 3), (2, 3)]
    assert report["findings"][0]["lower"] == 0.5


def test_nyc_excludes_nobody_unless_the_auditor_chooses_to():
    both = check("nyc-ll144-2023-v2", counts(BY_BOTH)).json["findings"][2]
    assert_as_published(both, BY_BOTH)
    assert (both["excluded"], round(both["lower"], 3)) == ([], 0.789)
    assert both["rows"]["left_out"] == []


def test_nyc_summary_is_incomplete_until_the_exclusion_has_its_reason():
    def last_line(about):
        check("nyc-ll144-2023-v2-exclusion", counts(BY_BOTH), more=f"group sex\ngroup race\nabout {{ {about} }}")
        return run("check", "p.fair").out.splitlines()[-1]

    stated = "audit_date = 2027-01-15, distribution_date = 2026-01-01, data_source = ATS, data_explanation = All"
    assert "incomplete: the policy does not state `exclusion_reason`." in last_line(stated)
    assert "incomplete" not in last_line(f'{stated}, exclusion_reason = "Too few"')


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_nyc_gives_every_label_of_a_classifying_tool_its_three_tables(form):
    styles = {"f,a": (10, 20, 30), "m,b": (30, 20, 10)}
    rows = "".join(f"{who},{style},{n}\n" for who, ns in styles.items() for style, n in zip("xyz", ns))
    findings = check("nyc-ll144-2023-v2", f"sex,race,selected,n\n{rows}", favourable=None).json["findings"]
    assert [sorted(round(rate["ratio"], 3) for rate in f["rates"]) for f in findings] == [[0.333] * 2 + [1] * 4] * 3
    page = run("check", "p.fair", "--format", form).out.replace("<details>\n", "FOLDED")
    assert page.count("33.3%") >= 12
    assert "FOLDED" not in page


def test_four_fifths_says_when_a_failure_rests_on_small_numbers():
    for size, by_chance in ((10, True), (1000, False)):
        cells = {"Male × White": (size, size // 2), "Female × Black": (size, size * 3 // 10)}
        result = check("us-four-fifths-1978-v2", counts(cells))
        remarks = [remark["code"] for remark in result.json["findings"][0]["remarks"]]
        assert (result.code, "by-chance" in remarks) == (1, by_chance)


def test_four_fifths_names_a_smaller_difference_that_is_significant_even_if_it_is_not_the_widest():
    for size, named in ((10_000, ["Black"]), (100, [])):
        cells = {
            f"{sex} × {race}": cell
            for sex in ("Male", "Female")
            for race, cell in {"White": (size, size // 2), "Black": (size, size * 45 // 100), "Native": (12, 5)}.items()
        }
        result = check("us-four-fifths-1978-v2", counts(cells))
        significant = [rate["group"] for rate in result.json["findings"][1]["rates"] if (rate["p_value"] or 1) < 0.01]
        assert (result.code, significant) == (0, named)


def test_lending_compares_approvals_and_prices_with_the_reference():
    prices = {"m,white": [5, 6, 7] * 10, "f,black": [6, 7, 9] * 7, "f,asian": [5, 6] * 20}
    rows = "".join(
        f"{who},yes,{own[at]}\n" if at < len(own) else f"{who},no,\n" for who, own in prices.items() for at in range(50)
    )
    groups = "group sex { reference = m }\ngroup race { reference = white }\ncolumn price { column = apr }"
    result = check("us-fair-lending-2027-pricing", f"sex,race,z,apr\n{rows}", "prediction = z", more=groups)
    found = {f["rule"]: f["lower"] for f in result.json["findings"] if f["across"] == ["race"]}
    smd = (statistics.mean(prices["f,black"]) - 6) / statistics.stdev(itertools.chain(*prices.values()))
    assert found == pytest.approx({"lending_air": 21 / 30, "lending_smd": smd})
    assert result.code == 1


@pytest.mark.parametrize(("events", "verdict"), [(30, "pass"), (29, "undecided")])
def test_clinical_needs_thirty_events_in_a_group(events, verdict):
    cells = {"0.9,yes": events - 3, "0.9,no": 3, "0.1,yes": 3, "0.1,no": 30}
    rows = "".join(f"{who},{cell},{n}\n" for who in ("f,a", "m,b") for cell, n in cells.items())
    data = "outcome = y, scores = { yes = risk }, prediction = yes if risk >= 0.5 else no, count = n"
    findings = check("clinical-risk-2027", f"sex,race,risk,y,n\n{rows}", data, None).json["findings"]
    assert [f["verdict"] for f in findings[:6]] == [verdict] * 2 + ["pass"] * 2 + [verdict] * 2


CLINICAL = "outcome = y, scores = { yes = risk }, prediction = yes if risk >= 0.05 else no, count = n"


def test_clinical_fails_a_score_that_predicts_half_of_a_groups_risk():
    cells = {"0.0275,no": 970, "0.0275,yes": 30, "0.0825,no": 830, "0.0825,yes": 170}
    sound = {"0.03,no": 970, "0.03,yes": 30, "0.17,no": 830, "0.17,yes": 170}
    rows = "".join(f"{who},{cell},{n}\n" for who, own in (("f,a", cells), ("m,b", sound)) for cell, n in own.items())
    findings = check("clinical-risk-2027", f"sex,race,risk,y,n\n{rows}", CLINICAL, None).json["findings"]
    by_rule = {f["rule"]: f for f in findings if f["across"] == ["race"]}
    assert (by_rule["clinical_calibration"]["verdict"], by_rule["clinical_underestimate"]["verdict"]) == (
        "pass",
        "fail",
    )
    assert by_rule["clinical_underestimate"]["lower"] == pytest.approx(200 / 110)


def test_clinical_lets_no_repair_decide_by_race():
    data = f'path = "{ROOT}/examples/simulated/patients.csv", outcome = readmitted, scores = {{ yes = risk }}'
    write("p.fair", f'fairspec 1\nimport "pack:clinical-risk-2027"\ndata {{ {data} }}\ngroup sex\ngroup race\n')
    refused = run("fit", "p.fair", "-o", "r.json")
    assert (refused.code, "`race` is protected" in refused.err) == (2, True)


def test_the_nyc_page_speaks_the_laws_own_terms():
    check("nyc-ll144-2023-v2", counts(BY_BOTH))
    page = run("check", "p.fair", "--format", "html").out.lower()
    assert [term for term in ("bias audit", "applicants", "selection rate", "impact ratio") if term not in page] == []


def test_four_fifths_takes_the_two_per_cent_exclusion_by_a_waiver():
    cells = {"Female × White": (1000, 480), "Male × Black": (500, 240), "Female × Native": (10, 7)}
    waiver = 'waiver four_fifths { exclude_below = 2%, until = 2999-01-01, owner = HR, reason = "Too few" }'
    assert check("us-four-fifths-1978-v2", counts(cells)).code == 1
    waived = check("us-four-fifths-1978-v2", counts(cells), more=f"group sex\ngroup race\n{waiver}")
    assert (waived.code, waived.json["findings"][1]["excluded"]) == (0, ["Native"])


def test_lending_passes_a_group_that_is_approved_far_more_often_than_the_reference():
    groups = "group sex { reference = Male }\ngroup race { reference = White }"
    assert (
        check(
            "us-fair-lending-2027", counts({"Male × White": (100, 50), "Female × Asian": (100, 90)}), more=groups
        ).code
        == 0
    )


PAY = """fairspec 1
import "pack:eu-pay-transparency-2023"
data { decimal = "." }
group sex { reference = male }
column basic_pay { column = base_salary }
column variable_pay { sum = [overtime_pay, longevity_pay] }
column pay { sum = [base_salary, overtime_pay, longevity_pay] }
column category { column = grade }
"""


def payroll(rows):
    return pd.DataFrame(rows, columns=["sex", "grade", "base_salary", "overtime_pay", "longevity_pay"])


def test_pay_flags_a_gap_of_exactly_five_per_cent_either_way_and_passes_equal_pay():
    women = {"equal": 1000, "just under": 951, "lower": 950, "higher": 1050}
    rows = [(sex, grade, pay, 0, 0) for grade, own in women.items() for sex, pay in (("female", own), ("male", 1000))]
    report = fairspec.check(fairspec.parse(PAY), payroll([*rows, ("male", "men only", 900, 100, 0)] * 5))
    verdicts = {(f.rule, f.per): f.verdict for f in report.findings if f.rule.startswith("women_paid")}
    assert {key for key, verdict in verdicts.items() if verdict != "pass"} == {
        *[("women_paid_less", "lower"), ("women_paid_more", "higher")],
        *[("women_paid_less", "men only"), ("women_paid_more", "men only")],
    }
    assert (verdicts["women_paid_less", "lower"], verdicts["women_paid_less", "men only"]) == ("fail", None)


def test_a_blank_part_of_pay_is_named_and_can_be_declared_to_mean_none():
    rows = [("female", "a", 900, 10, 0), ("male", "a", 1000, None, 0), ("male", "a", 1000, 40, 0)] * 5
    with pytest.raises(fairspec.InputError, match="`overtime_pay` is blank") as refusal:
        fairspec.check(fairspec.parse(PAY), payroll(rows))
    declared = fairspec.parse(PAY + re.search("`(column .*)`", str(refusal.value))[1])
    found, filled = (fairspec.check(declared, frame).findings for frame in (payroll(rows), payroll(rows).fillna(0)))
    assert [(f.lower, f.rows.used) for f in found] == [(f.lower, f.rows.used) for f in filled]
    assert found[0].lower == pytest.approx(910 / 1020)


def test_pay_that_is_no_number_is_shown_with_its_own_column():
    rows = [("female", "a", "900 a month", 10, 0), ("male", "a", "1000 a month", 0, 0)] * 5
    with pytest.raises(fairspec.InputError, match=r"`base_salary` is not a number.*900 a month"):
        fairspec.check(fairspec.parse(PAY), payroll(rows))


def test_pay_gaps_are_not_taken_against_women():
    rows = [("female", "a", 900, 10, 0), ("male", "a", 1000, 20, 0)] * 5
    with pytest.raises(fairspec.InputError, match="make men the `reference`"):
        fairspec.check(fairspec.parse(PAY.replace("= male", "= female")), payroll(rows))


def simulated_payroll():
    frame = pd.read_csv(ROOT / "examples" / "simulated" / "payroll.csv")
    return frame.rename(columns={"salary": "base_salary", "bonus": "overtime_pay"}).assign(longevity_pay=0)


def county_payroll():
    return pd.read_parquet(reference("montgomery_pay.parquet", "records"))


@pytest.mark.parametrize("read", [simulated_payroll, county_payroll])
def test_pay_gives_each_figure_of_article_9(read):
    frame = read()
    pack = registry.find("packs", "eu-pay-transparency-2023").read_text()
    write("shown.fair", pack.replace("census = true", "census = true, hide_below = 0"))
    write("p.fair", PAY.replace("pack:eu-pay-transparency-2023", "shown.fair"))
    found = {(f.rule, f.per): f for f in fairspec.check("p.fair", frame).findings}

    frame["variable"] = frame.overtime_pay + frame.longevity_pay
    frame["pay"] = frame.base_salary + frame.overtime_pay + frame.longevity_pay
    receiving = frame[frame.variable > 0]

    def ratio(rows, column, how):
        figures = rows.groupby("sex")[column].agg(how)
        return figures["female"] / figures["male"]

    assert found["pay_gap", None].lower == pytest.approx(ratio(frame, "pay", "mean"))
    assert found["median_pay_gap", None].lower == pytest.approx(ratio(frame, "pay", "median"))
    assert found["variable_pay_gap", None].lower == pytest.approx(ratio(receiving, "variable", "mean"))
    assert found["median_variable_pay_gap", None].lower == pytest.approx(ratio(receiving, "variable", "median"))
    shares = {rate.group: rate.rate for rate in found["receiving_variable_pay", None].rates}
    assert shares == pytest.approx((frame.variable > 0).groupby(frame.sex).mean().to_dict())

    band = np.ceil(4 * (frame.pay.rank() - 0.5) / len(frame))
    for number, rows in frame.groupby(band):
        women = found["pay_bands", f"Q{number:.0f}"].rates[0]
        assert (women.count, women.among) == ((rows.sex == "female").sum(), len(rows))
    for grade, rows in frame.groupby("grade"):
        flagged = "fail" in (found["women_paid_less", grade].verdict, found["women_paid_more", grade].verdict)
        assert flagged == (rows.sex.nunique() == 2 and abs(ratio(rows, "pay", "mean") - 1) >= 0.05)
        if rows.sex.nunique() == 2:
            assert found["category_basic_pay_gap", grade].lower == pytest.approx(ratio(rows, "base_salary", "mean"))


@pytest.mark.parametrize(
    "pack", [name for name in registry.supplied("packs") if re.fullmatch("(nyc|us)-.*(v2|2027).*", name)]
)
def test_no_repair_under_a_us_pack_may_see_race(pack):
    result = run("validate", write("p.fair", f'fairspec 1\nimport "pack:{pack}"\nrepair {{ sees = [race] }}\n'))
    assert (result.code, "`race` is protected" in result.out + result.err) == (2, True)


@pytest.mark.parametrize("name", registry.supplied("packs"))
def test_a_pack_is_valid_and_tidy_alone(name):
    path = registry.find("packs", name)
    assert run("validate", path).code == run("fmt", "--check", path).code == 0
