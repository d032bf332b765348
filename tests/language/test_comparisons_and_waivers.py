"""Sides, adjustments, pairs, stages, joins, waivers of a whole rule, and a report's own words."""

from datetime import date
from fractions import Fraction

import pytest

import fairspec
from fairspec.language.conditions import Control
from fairspec.language.formatter import format_policy
from fairspec.language.loader import analyse
from fairspec.language.settings import Join
from support import run, table, write

HEAD = "fairspec 1\ngroup sex { reference = m }\ngroup race { reference = w }\nfavourable = yes\n"
DATA = "data { prediction = z, time = t }\n"
RULE = "require r: impact_ratio >= 80% across sex, race\n"
SIGNED = "until = 2027-06-30, owner = Risk, reason = Why"


def read(text):
    return fairspec.parse(HEAD + text)


def test_a_strict_limit_keeps_its_direction():
    (rule,) = read("require r: selection_gap < 5% across sex").rules
    assert (rule.direction, rule.strict, rule.operator) == ("<=", True, "<")


def test_a_rule_takes_a_side_controls_and_several_splits():
    text = "require r: mean_gap(of = apr) < 0.1 across race above reference adjusting for a, log(b), square(a)"
    (rule,) = read(f"{DATA}column b {{ column = income }}\n{text} per c, week last 2").rules
    assert (rule.reference, rule.side) == (True, "above")
    assert rule.adjusting == (Control("a"), Control("income", "log"), Control("a", "square"))
    assert [(per.name, per.kind, per.last) for per in rule.splits] == [("c", "column", None), ("week", "period", 2)]


@pytest.mark.parametrize(
    ("declared", "written", "kind"),
    [
        ("stages { a = x == 1 }", "stage", "stage"),
        ("stages { a = x == 1 }", '"stage"', "column"),
        ("", "stage", "column"),
        ("candidate b { prediction = y }", "candidate", "candidate"),
        ("", "candidate", "column"),
    ],
)
def test_per_names_a_column_unless_the_policy_declares_such_things(declared, written, kind):
    (rule,) = read(f"require r: impact_ratio >= 80% across sex per {written}\n{declared}").rules
    assert rule.splits[0].kind == kind


def test_data_names_its_tables_and_its_rows():
    joins = '{ "a.b" = id, c = [id, day], d = { loan = key } }'
    data = read(f"{RULE}data {{\n connection = hub, table = t\n where = model == v7\n join = {joins}\n}}").data
    assert data.join == (
        Join("a.b", (("id", "id"),)),
        Join("c", (("id", "id"), ("day", "day"))),
        Join("d", (("loan", "key"),)),
    )
    assert (str(data.where), data.connection_variable) == ("model == v7", "FAIRSPEC_CONNECTION_HUB")


NEW_WORDS = ["above", "below", "adjusting", "paired", "for", "by", "stages", "wording", "alternatives", "log"]


@pytest.mark.parametrize("word", NEW_WORDS)
def test_a_new_keyword_is_still_a_name(word):
    text = f"""fairspec 1
about {{ where = {word}, {word} = here }}
data {{
  outcome = y
  prediction = {word} if {word} > 1 else other
}}
labels = [
  {word}
  in
  other
]
group {word}
require {word}: tpr_gap(label = {word}) <= 5% across {word}
warn w: tpr_gap <= 5% across {word} where {word} == {word}
"""
    assert fairspec.parse(format_policy(text, "p.fair")).rules[0].groupings == ((word,),)


@pytest.mark.parametrize(
    "text", ["repair { method = paired(width = 1) }", "group g { recode = {\na = b == c\nwhere = b == d } }"]
)
def test_a_method_or_a_recoded_value_may_have_a_keywords_name(text):
    assert format_policy(text, "p.fair").split() == text.split()


def test_a_waiver_with_no_limit_covers_each_grouping_while_it_lasts():
    for terms in ("applies = false", "exclude_below = 2%"):
        policy = read(f"{RULE}waiver r {{ {terms}, {SIGNED} }}")
        (rule,) = policy.rules
        found = {
            (day.month, policy.applies(rule, grouping, day), policy.evidence_of(rule, grouping, day).exclude_below)
            for grouping in rule.groupings
            for day in (date(2027, 6, 30), date(2027, 7, 1))
        }
        assert found == {(6, False, 0) if "applies" in terms else (6, True, Fraction(1, 50)), (7, True, 0)}


def test_a_rule_that_does_not_apply_needs_no_outcomes():
    text = f"{DATA}require r: tpr_gap <= 5% across sex\n"
    assert "applies = false" in analyse(write("p.fair", HEAD + text)).diagnostics[0].hint
    assert read(f"{text}waiver r {{ applies = false, {SIGNED} }}").waivers


def test_a_sum_gives_a_column_that_a_shared_file_asks_for():
    write("shared.fair", f"{HEAD}column pay {{ column = blank }}\nreport r: mean(of = pay)")
    columns = "column pay { sum = [base, extra] }\ncolumn extra { column = bonus }"
    own = f'fairspec 1\nimport "shared.fair"\n{DATA}{columns}'
    policy = fairspec.load(write("p.fair", own))
    assert (policy.rules[0].criterion.of, policy.column("pay").sum) == ("pay", ("base", "bonus"))


def test_an_importers_words_replace_only_those_that_it_gives():
    shared = "wording { title = A, person = one, people = many, rules = { r = B }, columns = { pay = C, sex = D } }"
    write("shared.fair", f"{HEAD}{RULE}column pay {{ column = blank }}\n{shared}")
    own = 'fairspec 1\nwording { title = E, columns = { SEX = F } }\nimport "shared.fair"\ncolumn pay { column = wage }'
    wording = fairspec.load(write("p.fair", own)).wording
    assert (wording.title, wording.people, wording.rule("R")) == ("E", "many", "B")
    assert [wording.column(name) for name in ("wage", "sex", "race")] == ["C", "F", None]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("warn w: selection_gap < 0 across sex", "cannot pass"),
        ("warn w: impact_ratio <= 1.5 across sex", "above reference"),
        ("warn w: impact_ratio <= 1.5 across sex below reference", "no group below the reference can miss"),
        ("warn w: impact_ratio >= 80% across sex above reference", "no group above the reference can miss"),
        ("warn w: impact_ratio <= 125 across sex above reference", "did you mean `125%`?"),
        ("warn w: mean_gap(of = pay) <= 5% across sex", "use `mean_ratio` with `>= 95%`"),
        ("data { outcome = y, prediction = z }\nwarn w: fpr_gap <= 5% across sex above reference", "name the label"),
        ("warn w: selection_gap <= 5% across sex adjusting for a", "add `against reference`"),
        ("warn w: selection_gap <= 5% across sex against reference adjusting for sex", "none is compared"),
        ("warn w: selection_gap <= 5% across sex against reference adjusting for a, A", "listed twice"),
        ("warn w: selection_gap <= 5% across sex against reference adjusting for cube(a)", "`square(COLUMN)`"),
        ("warn w: selection_gap <= 5% across sex per a, A", "listed twice"),
        ("stages { overall = a == 1 }", "rename this stage"),
        ("column pay { sum = [pay, bonus] }", "a name of its own"),
        ("column pay { sum = [a, b], unknown = [NA] }", "not both"),
        ("column pay { sum = [a, race] }\nprotect race\nrepair { sees = [pay] }", "reads the protected group"),
        ("stages {}", "1 to 100 stages"),
        ("candidate current { prediction = y }\nreport w: impact_ratio across sex per candidate", "rename this"),
        ("group band { quantiles = 4, bins = [1] }", "`quantiles` or `bins`"),
        ("evidence { census = true, confidence = 95% }", "no sampling error"),
        ('data { connection = "postgresql://host/db", table = t }', "never in a policy"),
        ("data { connection = hub }", "needs a `table`"),
        ("data { where = v7 }", "expected a condition"),
        ("data { outcome_delay = 90 }", "needs `time`"),
        ('data { time_format = "dd/mm/yyyy" }', "%d/%m/%Y"),
        ("repair { sees = [a], rising = [b] }", "must be in `sees`"),
        ("repair { sees = [a], rising = [a], falling = [a] }", "in both"),
        ("alternatives { favourable_share = 100% }", "the same decision"),
        ("wording { people = patients }", "go together"),
        ("wording { rules = { q = Title } }", "no rule is named `q`"),
        (f"waiver r {{ {SIGNED} }}", "`applies = false`"),
        (f"waiver r {{ applies = false, across = sex, limit = 70%, {SIGNED} }}", "has no `limit`"),
        (f"waiver r {{ exclude_below = 0, {SIGNED} }}", "excludes no more"),
        (f"waiver r {{ applies = false, {SIGNED} }}\nwaiver r {{ across = sex, limit = 0.7, {SIGNED} }}", "already"),
        (f"waivers {{ owners = [Legal] }}\nwaiver r {{ applies = false, {SIGNED} }}", "who may waive"),
    ],
)
def test_a_mistake_is_named_with_its_fix(text, said):
    (found,) = analyse(write("p.fair", HEAD + RULE + text)).diagnostics
    assert said in f"{found.message} {found.hint}"


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("require r: impact_ratio >= 50% across sex", 0),
        ("require r: selection_gap <= 1 across sex", 3),
        ("require r: selection_gap <= 50 across sex", 2),
        ("require r: impact_ratio >= 50% across sex\nrepair { method = tilting(width = 1) }", 2),
        ('import "rule.fair"\nevidence { confidence = 95% }', 2),
    ],
)
def test_validate_check_and_fit_agree_on_a_policy(text, code):
    rows = ";".join(f"{sex},{score / 100},{'yes' if score > 50 else 'no'}" for sex in "fm" for score in range(1, 100))
    write("d.csv", table(f"sex,p,z; {rows}"))
    write("rule.fair", "fairspec 1\nrequire r: impact_ratio >= 50% across sex")
    data = 'data { path = "d.csv", scores = { yes = p }, prediction = z }\nlabels = [yes, no]\nfavourable = yes'
    write("p.fair", f"fairspec 1\n{data}\ngroup sex\n{text}")
    commands = ["validate", "p.fair"], ["check", "p.fair"], ["fit", "p.fair", "-o", "r.json"]
    assert [run(*command).code for command in commands] == [code] * 3
