"""What a report says, in words."""

import pytest

from fairspec.reports.terms import Terms
from support import run, table, write

COUNTS = "prediction = z, count = n"
APPLICANTS = "wording { person = applicant, people = applicants, labels = { yes = approved } }"


def report(rows, rest, data=COUNTS, *options):
    write("d.csv", table(rows))
    policy = write("p.fair", f'fairspec 1\ndata {{ path = "d.csv", {data} }}\n{rest}\n')
    result = run("check", policy, "--today", "2027-01-04", *options)
    assert result.code != 2, result.err
    return result.out


def counts(**selected):
    """Rows of `race,z,n`, from each group's selected people and its size."""
    return "race,z,n;" + ";".join(f"{who},yes,{yes};{who},no,{size - yes}" for who, (yes, size) in selected.items())


LOANS = counts(Black=(449, 1000), white=(618, 1000))
RACE = "favourable = yes\ngroup race { reference = white }\n"


@pytest.mark.parametrize(
    ("rule", "sentence"),
    [
        (
            "require r: impact_ratio >= 80% across race",
            "Black applicants were approved at 72.7% of the rate of white applicants (44.9% against 61.8%). "
            "The policy requires at least 80%.",
        ),
        (
            "require r: selection_gap < 5% across race",
            "Black applicants were approved 16.9 percentage points less often than white applicants (44.9% against "
            "61.8%). The policy allows a gap of less than 5 percentage points.",
        ),
        (
            "warn r: selection_rate >= 50% across race",
            "The lowest selection rate is 44.9%, for Black applicants. The policy advises at least 50%.",
        ),
        (
            "require r: selection_rate_ratio(label = no) <= 1.25 across race against reference",
            "Black applicants received the decision `no` at 144.2% of the rate of white applicants (55.1% against "
            "38.2%). The policy allows at most 125%.",
        ),
    ],
)
def test_a_finding_opens_with_who_whom_what_how_much_and_the_limit(rule, sentence):
    assert report(LOANS, f"{APPLICANTS}\n{RACE}{rule}").splitlines()[4].strip() == sentence


def test_a_gap_tabulates_the_favourable_label_and_flags_the_group_that_gets_less():
    text = report(
        counts(f=(30, 100), m=(60, 100)), "favourable = yes\ngroup race\nrequire r: selection_gap <= 10% across race"
    )
    assert "Given the decision `yes`" in text
    assert "f (past the limit)" in text


def test_an_excess_is_not_called_a_negative_shortfall():
    text = report(
        LOANS,
        f"{RACE}report r: selection_rate_ratio(label = no) across race above reference",
        COUNTS,
        "--format",
        "markdown",
    )
    assert "169 more" in text
    assert "-169" not in text


def test_failures_come_first_and_the_policys_syntax_is_only_in_the_appendix():
    rules = "require easy: selection_gap <= 50% across race\nrequire hard: impact_ratio >= 80% across race"
    body, _, appendix = report(LOANS, RACE + rules, COUNTS, "--format", "html").partition("The policy as it is written")
    body = body.partition("</style>")[2]
    assert body.index("Impact ratio by race") < body.index("Gap in selection rate by race")
    assert not any(syntax in body for syntax in ("impact_ratio", "selection_gap", "across", "hard"))
    assert "require hard: impact_ratio(label = yes) &gt;= 80% across race" in appendix


def test_a_policy_supplies_titles_and_terms():
    wording = """wording {
  title = "Bias audit", person = applicant, people = applicants
  rules = { r = "Four-fifths rule" }
  statistics = { selection_rate = "approval rate", impact_ratio = "adverse impact ratio" }
}"""
    text = report(LOANS, f"{wording}\n{RACE}require r: impact_ratio >= 80% across race")
    expected = [
        "FAIL: Bias audit",
        "Four-fifths rule [r]",
        "Approval rate",
        "Adverse impact ratio",
        "Applicants",
    ]
    assert [part for part in expected if part not in text] == []


def test_a_group_that_is_too_small_is_named_with_what_was_measured_and_a_way_on():
    text = report(
        counts(Black=(50, 100), white=(50, 100), Asian=(3, 8)),
        f"{APPLICANTS}\n{RACE}require r: impact_ratio >= 80% across race",
    )
    assert (
        "the check is undecided. Asian applicants are too few to judge, with 8 applicants: the policy needs 10. "
        "Their selection rate is 37.5%, with an interval of "
    ) in text
    assert "exclude_below" in text
    assert "between" not in text


def test_a_bound_on_a_p_value_is_never_worded_as_a_frequency():
    rows = counts(**{name: (3 + at % 3, 40) for at, name in enumerate("abcdefgh")})
    text = report(rows, "favourable = yes\ngroup race\nrequire r: impact_ratio >= 80% across race")
    assert "is not statistically significant, so the groups may not differ at all" in text
    assert "of samples" not in text


def test_significance_is_told_of_the_group_that_has_it():
    rows = counts(white=(3000, 5000), Black=(2650, 5000), Native=(6, 12))
    text = report(rows, f"{APPLICANTS}\n{RACE}require r: impact_ratio >= 80% across race")
    assert text.splitlines()[4].strip().startswith("Native applicants")
    assert "could be chance, but there is a statistically significant one for Black applicants." in text


def test_a_report_states_that_nobodys_group_is_unknown():
    assert "Nobody is left out for an unknown race." in report(LOANS, f"{RACE}report r: impact_ratio across race")


def test_people_and_rows_are_counted_separately():
    rows = "id,race,z;" + ";".join(f"{at},{'ab'[at % 2]},{at % 3 % 2}" for at in range(60) for _ in range(3))
    wording = "wording { person = patient, people = patients, row = stay, rows = stays }"
    text = report(
        rows, f"{wording}\ngroup race\nreport r: selection_rate(label = 1) across race", "prediction = z, id = id"
    )
    assert "60 patients in 180 stays" in text
    assert [line.split()[:3] for line in text.splitlines() if line.split()[:1] in (["Group"], ["a"])] == [
        ["Group", "Patients", "Stays"],
        ["a", "30", "90"],
    ]


def monthly(*selected):
    rows = [
        f"2026-{month:02}-15,a,yes,{yes};2026-{month:02}-15,a,no,{100 - yes}" for month, yes in enumerate(selected, 1)
    ]
    rows += [f"2026-{month:02}-15,b,{label},50" for month in range(1, len(selected) + 1) for label in ("yes", "no")]
    rule = "favourable = yes\ngroup race\nrequire r: impact_ratio >= 80% across race per month"
    return report(";".join(["day,race,z,n", *rows]), rule, f"{COUNTS}, time = day")


def test_a_monitor_says_since_when_it_has_been_failing():
    assert "has been failing since 2026-03." in monthly(50, 50, 20, 20)
    assert "has been failing since 2026-04, and it first failed in 2026-01." in monthly(20, 50, 50, 20)
    assert "failing since" not in monthly(20, 20, 50)


def test_under_per_the_worst_part_leads_and_those_left_out_are_told_of():
    parts = {"cars": 30, "homes": 10, "cards": 50}
    rows = [
        f"{kind},a,yes,new,{yes};{kind},a,no,new,{100 - yes};{kind},b,yes,new,50;{kind},b,no,new,50"
        for kind, yes in parts.items()
    ]
    rows += ["cars,a,no,Withdrew,200", "homes,b,no,Withdrew,97"]
    rule = "favourable = yes\ngroup race\nrequire r: impact_ratio >= 80% across race per kind where state != Withdrew"
    text = report(";".join(["kind,race,z,state,n", *rows]), rule)
    assert text.splitlines()[4].strip().startswith("For the kind `homes`")
    assert "Past the limit: `homes` and `cars`." in text
    assert "297 people were left out because `state` is `Withdrew`." in text


def test_a_failure_that_comes_from_an_expired_waiver_says_so_in_the_summary():
    waiver = 'waiver r { across = race, limit = 70%, until = 2026-12-31, owner = "Risk", reason = "Retraining" }'
    text = report(LOANS, f"{RACE}require r: impact_ratio >= 80% across race\n{waiver}")
    assert text.endswith("The waiver has expired for `r`.\n")


def test_a_waiver_that_leaves_nobody_out_does_not_mark_a_check_as_waived():
    rule = "require r: impact_ratio >= 70% across race"
    waiver = 'waiver r { exclude_below = 2%, until = 2027-06-30, owner = "Risk", reason = "Too few" }'
    assert "A waiver changes" not in report(LOANS, f"{RACE}{rule}\n{waiver}")
    assert "A waiver changes 1 check" in report(f"{LOANS};Native,yes,5;Native,no,5", f"{RACE}{rule}\n{waiver}")


def test_a_sure_failure_is_not_put_down_to_a_small_group_whose_own_is_not_sure():
    rows = counts(white=(1300, 2000), Black=(820, 2000), Native=(6, 18))
    text = report(rows, f"{APPLICANTS}\n{RACE}require r: impact_ratio >= 80% across race")
    assert text.splitlines()[4].strip().startswith("Native applicants")
    assert "is clear among the other groups. Also past the limit, and clearly so: Black applicants" in text


def test_the_first_screen_tells_of_many_unknown_people_and_of_guards_that_are_off():
    rest = "favourable = yes\ngroup race { unknown = [untold] }\nevidence { max_unknown = 60% }"
    rest += "\nrequire r: impact_ratio >= 50% across race"
    page = report(f"{LOANS};untold,yes,900", rest, f"{COUNTS}, accept = [open-else]", "--format", "html")
    banner = page.partition("<header")[2].partition("</header>")[0]
    assert "900 people were left out because their race is unknown" in banner
    assert "open-else" in banner


def test_a_true_positive_rate_of_the_unfavourable_label_is_spelled_out():
    rows = "race,y,z,n;" + ";".join(f"{who},yes,yes,80;{who},yes,no,20" for who in ("Black", "white"))
    rows += ";Black,no,no,70;Black,no,yes,30;white,no,no,40;white,no,yes,60"
    text = report(rows, f"{APPLICANTS}\n{RACE}require r: tpr_gap <= 5% across race", f"{COUNTS}, outcome = y")
    assert "with outcome `no`, the share given the decision `no` for Black applicants is 30.0 percentage points" in text


def test_a_small_p_value_of_one_pair_among_many_is_said_to_be_that():
    rows = counts(low=(35, 100), high=(51, 100), **dict.fromkeys("abcd", (43, 100)))
    text = report(rows, "favourable = yes\ngroup race\nrequire r: impact_ratio >= 80% across race")
    assert "Among so many comparisons, the difference is not statistically significant" in text


def test_people_outside_the_last_periods_are_accounted_for():
    rows = [f"2026-{month}-15,{who},{z},50" for month in (10, 11, 12) for who in "ab" for z in ("yes", "no")]
    rule = "favourable = yes\ngroup race\nrequire r: impact_ratio >= 80% across race per month"
    rows, data = ";".join(["day,race,z,n", *rows]), f"{COUNTS}, time = day"
    sentence = "This check covers 2026-11 to 2026-12. The rest of the data, 200 people, is from other dates."
    assert sentence in report(rows, f"{rule} last 2", data)
    assert "other dates" not in report(rows, rule, data)


def test_the_overview_puts_a_value_beside_the_group_that_has_it():
    rows = counts(white=(60, 100), Black=(55, 100), Asian=(3, 8))
    rules = "require r: selection_rate >= 50% across race\nrequire s: selection_rate >= 10%"
    page = report(rows, RACE + rules, COUNTS, "--format", "markdown")
    assert "| `Black` (too few to judge: `Asian`) | 55.0% " in page


def test_the_first_screen_counts_those_whom_its_own_check_leaves_out():
    rows = "race,kind,z,n; a,x,yes,20; a,x,no,80; b,x,yes,50; b,x,no,50; untold,x,no,70; untold,y,no,30"
    rest = "favourable = yes\ngroup race { unknown = [untold] }\nevidence { max_unknown = 60% }\n"
    rest += "require s: selection_gap <= 90% across race where kind == x\nrequire r: impact_ratio >= 80% across race"
    page = report(rows, rest, COUNTS, "--format", "markdown")
    assert "In “Impact ratio by race”, 100 people were left out because their race is unknown." in page


def test_a_ratio_of_pay_can_be_worded_as_a_gap():
    rows = "sex,pay;" + ";".join(f"women,{91 + 2 * (at % 2)};men,{99 + 2 * (at % 2)}" for at in range(20))
    policy = "wording { ratios_as_gaps = true }\ngroup sex { reference = men }\nevidence { census = true }"
    text = report(rows, f"{policy}\nrequire r: mean_ratio(of = pay) > 95% across sex below reference", "")
    assert "for women is 8.0% lower than for men (92.0 against 100.0)." in text
    assert "The policy allows a gap of less than 5% in that direction." in text
    assert "interval" not in text


def test_a_backtick_in_a_name_does_not_garble_its_sentence():
    rows = "race,z,n; a`b,yes,10; a`b,no,90; c,yes,50; c,no,50"
    page = report(rows, "favourable = yes\ngroup race\nreport r: impact_ratio across race", COUNTS, "--format", "html")
    assert '<bdi class="name">a`b</bdi> received the decision <bdi class="name">yes</bdi> at 20.0%' in page


def test_people_of_unknown_group_are_not_silently_a_group():
    rows = counts(a=(10, 20), b=(10, 20), **{"Not stated": (10, 20)})
    rule = "report r: selection_gap across race"
    assert "does not declare it unknown: `Not stated`" in report(rows, f"group race\n{rule}")
    declared = 'group race { unknown = ["Not stated"] }\nevidence { max_unknown = 50% }'
    assert "20 people were left out because their race is unknown" in report(rows, f"{declared}\n{rule}")


def test_a_value_that_could_be_anything_is_said_not_to_be_measured():
    text = report(
        counts(white=(10, 20), Black=(1, 1)), f"{RACE}require r: impact_ratio >= 80% across race against reference"
    )
    assert "The impact ratio could not be measured." in text
    assert "0 or more" not in text


@pytest.mark.parametrize(
    ("condition", "met", "unmet"),
    [
        ("age >= 18", "`age` is at least `18`", "`age` is below `18`"),
        (
            'state in [NY, "New Jersey"]',
            "`state` is one of `NY`, `New Jersey`",
            "`state` is none of `NY`, `New Jersey`",
        ),
        ("apr != blank", "`apr` is not blank", "`apr` is blank"),
        ("a == 1 or b > median", "`a` is `1` or `b` is above the median", "they do not meet the condition that `a` is"),
    ],
)
def test_a_condition_is_put_into_words(condition, met, unmet):
    terms = Terms({}, {})
    assert terms.condition(condition) == met
    assert terms.unmet_condition(condition).startswith(unmet)


def test_a_sure_failure_does_not_make_another_groups_failure_sound_sure():
    rows = counts(white=(600, 1000), Black=(200, 1000), Hispanic=(300, 1000), Asian=(9, 20))
    text = report(rows, f"{RACE}require r: impact_ratio >= 80% across race")
    sure, unsure = (line for line in text.split(". ") if line.startswith("Also past the limit"))
    assert ("Hispanic" in sure, "Asian" in sure, "chance" in sure) == (True, False, False)
    assert "but perhaps by chance" in unsure.partition("Asian")[0]


def test_a_stage_that_widens_a_gap_is_not_said_to_narrow_it():
    rows = "race,s,t,u,n; a,1,1,1,400; a,1,1,0,500; a,1,0,0,50; a,0,0,0,50"
    rows += "; b,1,1,1,300; b,1,1,0,50; b,1,0,0,450; b,0,0,0,200"
    stages = "stages { s = s == 1, t = t == 1, u = u == 1 }"
    text = report(rows, f"group race\n{stages}\nrequire r: impact_ratio >= 80% across race per stage", "count = n")
    assert "The `t` stage does most to widen the overall gap" in text
    assert "which is narrowed at `u`." in text


def test_a_gap_in_a_column_has_the_policys_unit_and_says_whom_adjusting_brings_within_the_limit():
    service = {"white": (1, 3, 3, 3), "Black": (1, 1, 1, 3), "Asian": (1, 3, 3, 3)}
    paid = [(who, years, 100 + 10 * years - 8 * (who == "Asian")) for who in service for years in service[who]]
    rows = [f"{who},{years},{pay + at % 3}" for at in range(30) for who, years, pay in paid]
    rule = "require r: mean_gap(of = pay) <= 5 across race against reference adjusting for years"
    wording = "wording { units = { pay = dollars } }\ngroup race { reference = white }"
    text = report(";".join(["race,years,pay", *rows]), f"{wording}\n{rule}", "accept = [undeclared-count]")
    assert "is 8.0 dollars lower than for similar members of the `white` group" in text
    assert (
        "For the `Black` group (10.0 dollars lower before, 0.0 dollars after), adjusting brings the gap within" in text
    )


def test_the_appendix_has_a_rules_last_periods_and_the_data_says_what_the_decision_is():
    rows = [f"2026-{month}-15,{who},{score},50" for month in (10, 11, 12) for who in "ab" for score in (0.2, 0.7)]
    rule = "favourable = yes\ngroup race\nrequire r: impact_ratio >= 80% across race per month last 2"
    data = "prediction = yes if score >= 0.5 else no, count = n, time = day"
    text = report(";".join(["day,race,score,n", *rows]), rule, data, "--format", "markdown")
    assert "across race per month last 2`" in text
    assert "The decision is `yes` if `score` is at least `0.5`, and otherwise `no`." in text


def test_the_first_screen_tells_of_an_adjusted_pass_only_if_no_adjusted_check_fails():
    cells = {"white,high": (810, 90), "white,low": (30, 70), "Black,high": (90, 10), "Black,low": (270, 630)}
    rows = [f"{who},{town},{z},{n}" for who, own in cells.items() for z, n in zip(("yes", "no"), own) for town in "xy"]
    rows = ";".join(["race,band,town,z,n", *rows])
    rule = "impact_ratio >= 80% across race below reference"
    rules = f"{RACE}require crude: {rule}\nrequire by_band: {rule} given band"
    assert "which allows for other factors, passes" in report(rows, rules, COUNTS, "--format", "markdown")
    rules += f"\nrequire by_town: {rule} given town"
    assert "which allows for other factors" not in report(rows, rules, COUNTS, "--format", "markdown")
