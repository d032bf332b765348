"""References, controls, periods, subgroups, and the blocks that describe data, groups and repairs."""

from datetime import date
from fractions import Fraction

import pytest

import fairspec
from fairspec.language.formatter import format_policy
from fairspec.language.loader import analyse
from fairspec.language.policy import Per
from fairspec.language.syntax import parse_condition
from fairspec.language.words import Percentile
from support import write

HEAD = "fairspec 1\ngroup sex { reference = m }\ngroup age\nrequire r: tpr_gap <= 2% across sex\n"
DATA = "data { outcome = y, prediction = z }\n"
WHOLE = """fairspec 1
about { model = "Auto loans v7", audit_date = 2027-01-15 }
data {
  columns = [age, sex, y, score]
  outcome = y, prediction = yes if score >= percentile(90) else no
  time = decided_at, zone = "America/New_York", accept = [one-sided]
}
favourable = [yes, maybe]
column reason { values = [fraud, income], unknown = [NA] }
group race {
  reference = white
  recode = { hispanic = ethnicity == yes, multiple = not (race in [white, black]) }
}
group sex
protect sex, race
require a: impact_ratio >= 80% across race against reference given product, band
require b: tpr(label = [yes, 1]) >= 60% across race per "day"
require c: smd(of = 2020) <= 1.5 across race per product
require d: impact_ratio >= 80% across sex per quarter last 4 where band != blank
require e: mean(of = apr) >= -3
require f: fpr_gap <= 5% across any 2 of [sex, race]
evidence { max_age = 90, hide_below = 0 }
waivers { max_days = 180, owners = ["Model risk"] }
repair { sees = [income], chance = false, calibration = none, backend = HiGHS, method = Tilting() }
candidate challenger { scores = "q_{label}" }
"""


def diagnostics(text):
    return analyse(write("p.fair", text)).remarks


def test_each_clause_is_read():
    policy = fairspec.parse(WHOLE)
    a, b, c, d, e, f = policy.rules
    assert (f.depth, f.groupings, a.depth) == (2, (("sex", "race"),), None)
    assert (a.reference, a.given, a.splits, b.reference) == (True, ("product", "band"), (), False)
    assert [rule.splits[0] for rule in (b, c, d)] == [
        Per("day"),
        Per("product"),
        Per("quarter", "quarter", 4, "period"),
    ]
    assert [policy.label_of(rule).members for rule in (a, b)] == [("yes", "maybe"), ("yes", "1")]
    assert (c.criterion.of, c.limit, e.limit) == ("2020", Fraction(3, 2), -3)


def test_each_block_is_read():
    policy = fairspec.parse(WHOLE)
    assert policy.about == {"model": "Auto loans v7", "audit_date": "2027-01-15"}
    assert (policy.data.zone, policy.data.accept, policy.column("Reason").unknown) == (
        "America/New_York",
        ("one-sided",),
        ("NA",),
    )
    assert list(map(str, policy.group("race").recode.values())) == ["ethnicity == yes", "not race in [white, black]"]
    assert (policy.rules[0].evidence.max_age, policy.rules[0].evidence.hide_below) == (90, 0)
    repair = policy.repair
    assert (repair.chance, repair.calibration, repair.backend, repair.method) == (False, "none", "highs", "tilting")
    assert repair.arguments == {}
    assert policy.candidates["challenger"].scores == "q_{label}"


@pytest.mark.parametrize(("entries", "method"), [("", "tilting"), ("sees = []", "points")])
def test_the_default_method_follows_what_a_repair_sees(entries, method):
    repair = fairspec.parse(f"{HEAD}repair {{ {entries} }}").repair
    assert (repair.method, "method" in repair.model_fields_set) == (method, False)


@pytest.mark.parametrize(
    ("text", "share"),
    [("median", "1/2"), ("percentile(90)", "9/10"), ("percentile(2.5)", "1/40"), ("percentile(0.5%)", "1/200")],
)
def test_a_percentile_has_a_share_and_prints_as_written(text, share):
    for written in (f"x >= {text}", f"x in [{text}]"):
        condition = parse_condition(written)
        assert (condition.values[0].share, str(condition)) == (Fraction(share), written)
    assert not isinstance(parse_condition(f'x == "{text}"').values[0], Percentile)


@pytest.mark.parametrize(
    "word",
    [
        "per",
        "given",
        "any",
        "last",
        "against",
        "of",
        "reference",
        "recode",
        "column",
        "about",
        "percentile",
        "protect",
        "waivers",
        "candidate",
        "true",
    ],
)
def test_a_word_of_the_language_serves_as_any_name(word):
    text = f"""fairspec 1
data {{ outcome = {word}
prediction = {word} if {word} == {word} else b }}
labels = [b
{word}
]
favourable = {word}
utility = {{ b = 1
{word} = 2 }}
group b
group {word} {{ values = [{word}, b] }}
require {word}: tpr_gap(label = {word}) <= 2% across
  {word}
  , b * {word} where {word} in [{word}] and
  {word} != b
waiver {word} {{ across = {word}, limit = 3%, until = 2027-01-01, owner = {word}, reason = {word} }}
"""
    for spelling in (text, format_policy(text, "p.fair")):
        (rule,) = fairspec.parse(spelling).rules
        assert rule.groupings == ((word,), ("b", word))
        assert str(rule.where) == f"{word} in [{word}] and {word} != b"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("warn s: tpr_gap <= 2% across age against reference", "add `reference = VALUE` to `group age`"),
        ("warn s: tpr_gap <= 2% across sex per a given b", "in this order"),
        ("warn s: tpr_gap <= 2% across sex where a == 1 per b", "in this order"),
        ("warn s: tpr_gap <= 2% across sex\ngiven b", "indent a line"),
        ("warn s: tpr_gap <= 2% across sex given a, A", "listed twice"),
        ("warn s: tpr_gap <= 2% across sex given Sex", "none is compared"),
        ("warn s: tpr_gap <= 2% across sex per sex", "none is compared"),
        ("warn s: tpr_gap <= 2% across sex per month", "add `time = COLUMN`"),
        ("warn s: tpr_gap <= 2% across sex per months last 3", "did you mean `month`?"),
        ("warn s: tpr_gap <= 2% across sex per month last 0", "from 1 to"),
        ("warn s: tpr_gap <= 2% across any 3 of [sex, age]", "from 1 to 2"),
        ("warn s: tpr_gap <= 2% across any 1 of []", "is empty"),
        ("warn s: dcp <= 2% across sex against reference", "cannot be measured with `against reference`"),
        ("warn s: dcp <= 2% across g\ngroup g { probabilities = { a = p, b = q } }", "given by `probabilities`"),
        ("warn s: tpr_gap <= -1% across sex", "not between 0 and 100%"),
        ("warn s: smd(of = a) <= -1 across sex", "is below 0"),
        ("warn s: tpr_gap <= 1 across sex", "did you mean `1%`? If not, write `100%`"),
        ("warn s: tpr >= 0", "write `0%`"),
        ("warn s: tpr_gap(label = []) <= 2% across sex", "is empty"),
        ("warn s: tpr_gap <= 2% across sex where a > percentile(100)", "below 100"),
        ("warn s: tpr_gap <= 2% across sex where a > percentile(0.9)", "write `percentile(90)`"),
        ("warn s: tpr_gap <= 2% across sex where a > argmax(scores)", "cannot stand in a condition"),
        ("labels = [a, percentile(5)]", "expected a name"),
        ("labels = [a, b]\nfavourable = [a, c]", "no label is named `c`"),
        ("labels = [a, b]\ncandidate c { scores = { d = p } }", "no label is named `d`"),
        ("candidate c { }", "needs `scores` or `prediction`"),
        ("about { a = [b] }", "expected a name"),
        ("column c { values = [a], unknown = [A] }", "in both"),
        ("group g { values = [a, b], reference = c }", "no value is named `c`"),
        ("group g { bins = [40], reference = 40 }", "no value is named `40`"),
        ("group g { recode = a }", "expected a condition"),
        ("group g { known = a }", "goes with `probabilities`"),
        ('group g { probabilities = "p" }', '"p_{value}"'),
        ('group g { probabilities = "p_{value}", bins = [1] }', "not both"),
        ("group g {\n  column = home region\n  unknown = [a]\n}", "7:12: error[syntax]: `home region` has a space"),
        ("group g { column = age in years }", "needs quotes"),
        ("column c { values = [fraud] }\nreport s: dcp across sex where c != fruad", "did you mean `fraud`?"),
        ("warn s: tpr >= 2% across sex given a", "use `tpr_gap` or `tpr_ratio`"),
        ("protect sexx", "did you mean `sex`?"),
        ("evidence { max_age = 30 }", "`max_age` needs the time"),
        ("evidence { sequential = yes }", "`true` and `false`"),
        ("repair { arguments = { a = 1 } }", "follow the method's name"),
        ("repair { sees = a }", "expected a list"),
        ("waivers { max_days = 0 }", "from 1 to"),
        ("waivers { }\nwaivers { }", "declared twice"),
    ],
)
def test_a_mistake_is_named_once(text, words):
    (found,) = diagnostics(HEAD + DATA + text)
    assert words in str(found)


@pytest.mark.parametrize(
    ("entries", "words"),
    [
        ('zone = "America/New York"', "did you mean `America/New_York`?"),
        ("zone = America", "no time zone"),
        ('zone = "../x"', "no time zone"),
        ("accept = [onesided]", "did you mean `one-sided`?"),
        ("count = { a = n }", "needs `total`"),
        ("count = n, total = t", "`total` goes with"),
        ("count = { a = n, b = m }, prediction = z", "no `prediction`"),
        ("count = { a = n, b = N }", "listed twice"),
        ("columns = []", "is empty"),
    ],
)
def test_a_mistake_in_data_is_named(entries, words):
    (found,) = diagnostics(f"{HEAD}data {{ outcome = y, {entries} }}")
    assert words in str(found)


@pytest.mark.parametrize(
    "rule",
    ["tpr_gap <= 100% across sex", "tpr >= 0%", "tpr >= 1", "tpr_gap <= 0 across sex", "smd(of = a) <= 1 across sex"],
)
def test_a_limit_that_is_clearly_meant_is_accepted(rule):
    assert not diagnostics(f"{HEAD}warn s: {rule}")


def test_a_file_with_no_data_leaves_the_reference_and_the_time_to_its_importer():
    assert not diagnostics(f"{HEAD}warn s: tpr_gap <= 2% across age against reference per month\nprotect race")


def test_about_is_merged_over_files_and_a_key_is_given_once():
    write("company.fair", f"{HEAD}about {{ owner = Risk }}")
    text = 'fairspec 1\nimport "company.fair"\nabout { model = v7 }'
    assert fairspec.parse(text).about == {"owner": "Risk", "model": "v7"}
    assert [found.code for found in diagnostics(text.replace("model", "Owner"))] == ["declared-twice"]


COMPANY = """fairspec 1
require r: selection_gap <= 5% across sex
require s: impact_ratio >= 80% across sex
require t: smd(of = apr) <= 0.3 across sex
waivers { max_days = 180, owners = ["Model risk"] }
protect sex, race, origin
"""
MODEL = """fairspec 1
import "company.fair"
data { prediction = z }
group sex { column = gender }
group race { recode = { hispanic = heritage == yes } }
group heritage { column = h }
group origin { probabilities = "o_{value}", known = stated }
"""


def model(extra):
    write("company.fair", COMPANY)
    return analyse(write("p.fair", MODEL + extra))


def waiver(rule="r", limit="8%", owner="model risk"):
    return f'waiver {rule} {{ across = sex, limit = {limit}, until = 2027-06-30, owner = "{owner}", reason = x }}\n'


@pytest.mark.parametrize("name", ["sex", "Gender", "alias", "mixed", "heritage", "h", "o_north", "twin", "stated"])
def test_a_repair_may_not_see_a_protected_group_under_any_name(name):
    others = "group alias { column = gender }\ngroup mixed { recode = { a = sex == f } }\n"
    others += "group twin { probabilities = { a = o_a, b = p } }\n"
    (found,) = model(f"{others}repair {{ sees = [income, {name}] }}").diagnostics
    assert (found.code, f"`{name}`" in found.message, "company.fair:6" in found.hint) == ("protected", True, True)


def test_the_protected_columns_are_those_that_the_groups_read():
    policy = model("group region\nprotect sex\nrepair { sees = [income, region] }").valid_policy()
    protected = policy.protected_columns(["O_north", "income"])
    assert policy.protected == ("sex", "race", "origin")
    assert [protected.get(name) for name in ("gender", "h", "o_north", "income")] == ["sex", "race", "origin", None]


@pytest.mark.parametrize("own", ["", "waivers { max_days = 900, owners = [Me, 'Model risk'] }\n"])
def test_the_limits_on_waivers_bind_an_importer(own):
    assert "not among the `owners`" in model(own + waiver(owner="Me")).diagnostics[0].message
    policy = model(own + waiver()).valid_policy()
    policy.refuse_long_waivers(date(2027, 1, 1))
    with pytest.raises(fairspec.InputError, match=r"(?s)181 more days.*may be 2027-06-29 at the latest"):
        policy.refuse_long_waivers(date(2026, 12, 31))


@pytest.mark.parametrize(("rule", "mild", "voiding"), [("r", "42%", "43%"), ("s", "49%", "48%"), ("t", "0.89", "0.9")])
def test_a_waiver_that_nearly_voids_its_rule_is_known(rule, mild, voiding):
    for limit in (mild, voiding):
        policy = model(waiver(rule, limit)).valid_policy()
        (waived,) = (found for found in policy.rules if found.name == rule)
        assert policy.waivers[0].nearly_voids(waived) == (limit == voiding)


@pytest.mark.parametrize(("limit", "code"), [("8", "bad-limit"), ("1", "idle-limit")])
def test_a_waivers_limit_is_checked_as_a_rules_is(limit, code):
    assert [found.code for found in model(waiver(limit=limit)).remarks] == [code]


def test_evidence_that_applies_to_no_rule_is_an_error():
    assert [found.code for found in model("evidence { confidence = 95% }").diagnostics] == ["idle-evidence"]
    assert not model("evidence { confidence = 95% }\nwarn own: selection_gap <= 100% across sex").remarks


def test_a_ratio_against_a_reference_may_exceed_one_and_a_missing_per_cent_sign_is_still_caught():
    rule = HEAD + "warn s: impact_ratio >= LIMIT across sex against reference"
    assert not diagnostics(rule.replace("LIMIT", "1.1")) + diagnostics(rule.replace("LIMIT", "300%"))
    assert diagnostics(rule.replace("LIMIT", "80"))[0].hint == "did you mean `80%`?"


@pytest.mark.parametrize("order", [1, -1])
def test_a_blank_in_about_is_a_place_for_another_file_to_fill(order):
    write("pack.fair", f"{HEAD}about {{ source = blank, auditor = blank }}")
    lines = ['import "pack.fair"', 'about { Source = "blank" }'][::order]
    about = fairspec.parse("\n".join(["fairspec 1", *lines])).about
    assert {key.lower(): value for key, value in about.items()} == {"source": "blank", "auditor": ""}
