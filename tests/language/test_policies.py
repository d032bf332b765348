"""Reading policies: what they mean, and how mistakes are reported."""

import subprocess
import sys
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fairspec
from fairspec.language.syntax import parse_condition
from support import run, write

HEAD = "fairspec 1\ndata { outcome = y, prediction = z }\ngroup sex\n"
RULE = "require r: tpr_gap <= 2% across sex\n"
WHOLE = """fairspec 1  # every statement
data {
  path = "scores.parquet", outcome = income
  prediction = high if risk >= 0.2 and not (region in [north, "far south"]) else low
  scores = "p_{label}"
  id = person
}
labels = [low, middle, high]
favourable = high
utility = { high = 2 }
group sex { values = [female, male] }
group race { unknown = ["Declined"] }
group age { column = age_years, bins = [25, 40, 60] }
prior uniform
prior { high = 1 } where sex == female
require equal_opportunity: tpr_gap <= 2% across sex, race
require four_fifths: impact_ratio >= 4/5
  across sex * age
warn same_treatment: dcp(method = greedy, tolerance = 1e-4) <= 5% across race where region == north
report selection: selection_gap(label = high) across age
evidence { min_size = 30, confidence = 95%, max_unknown = 5% }
repair { margin = auto, folds = 3, seed = 0, backend = highs }
waiver equal_opportunity {
  across = race, limit = 8%, until = 2027-06-30
  owner = "Model risk", reason = "More data is being collected"
}
"""


def diagnostics(text):
    with pytest.raises(fairspec.InputError) as raised:
        fairspec.parse(text)
    return raised.value.diagnostics


def test_every_statement_is_read():
    policy = fairspec.parse(WHOLE)
    assert [(rule.name, rule.limit, rule.groupings) for rule in policy.rules[:2]] == [
        ("equal_opportunity", Fraction(1, 50), (("sex",), ("race",))),
        ("four_fifths", Fraction(4, 5), (("sex", "age"),)),
    ]
    assert policy.rules[0].evidence.confidence == Fraction(19, 20)
    assert policy.rules[2].criterion.tolerance == 1e-4
    assert policy.group("AGE").bin_names == ("<25", "25-40", "40-60", "60+")
    assert str(policy.data.prediction) == 'high if risk >= 0.2 and not region in [north, "far south"] else low'


@pytest.mark.parametrize("number", ["0.8", ".8", "80%", "80 %", "4/5", "4 / 5", "8e-1"])
def test_spellings_of_a_number_are_one_fraction(number):
    assert fairspec.parse(HEAD + RULE.replace("2%", number)).rules[0].limit == Fraction(4, 5)


def test_keywords_serve_as_names():
    text = "fairspec 1\ndata { prediction = report }\nlabels = [\nwarn\nrequire\n]\ngroup group\n"
    policy = fairspec.parse(text + "report data: selection_gap across\n  group where order == 1 or android == 2")
    assert (policy.labels, str(policy.rules[0].where)) == (("warn", "require"), "order == 1 or android == 2")


def test_a_diagnostic_has_a_place_a_caret_and_a_suggestion():
    result = run("validate", write("loans.fair", HEAD + "require parity: selection_gp <= 5% across sex\n"))
    assert (result.code, result.out) == (2, "")
    assert result.err.splitlines() == [
        "loans.fair:4:17: error[unknown-criterion]: no criterion is named `selection_gp`",
        "  4 | require parity: selection_gp <= 5% across sex",
        "    |                 ^^^^^^^^^^^^",
        "  hint: did you mean `selection_gap`?",
    ]


def test_all_mistakes_are_reported_at_once_and_in_order():
    text = "fairspec 1\ndata { outcom = y\ngroup a { bins = [2, 1], colum = b }\n"
    text += "requires r: x\nwarn w: tpr_gap <= 2 across a"
    assert [found.span.line for found in diagnostics(text)] == [2, 3, 3, 4, 5]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("require s: tpr_gap <= 2 across sex", "did you mean `2%`?"),
        ("require s: impact_ratio <= 80% across sex", "bounded with `>=`"),
        ("require s: tpr_gap > 2% across sex", "bounded with `<=`"),
        ("require s: tpr_gap across sex", "needs a limit"),
        ("report s: tpr_gap <= 2% across sex", "has no limit"),
        ("require s: tpr_gap <= 2%", "add `across`"),
        ("require s: tpr_gap <= 2% across sexx", "did you mean `sex`?"),
        ("require s: tpr_gap <= 2% across sex, Sex", "listed twice"),
        ("require s: tpr_gap(lable = 1) <= 2% across sex", "did you mean `label`?"),
        ("require s: accuracy_gap(label = 1) <= 2% across sex", "`label`"),
        ("require s: tpr_gap <= 1/0 across sex", "divides by zero"),
        ("require s: tpr_gap <= 1e-999999999 across sex", "too many digits"),
        ("require s: tpr_gap <= 0,5 across sex", "decimals with a point"),
        ("require s: tpr_gap <= 2% across sex\nwhere a == 1", "indent a line"),
        ("require s: tpr_gap <= 2% across sex where age > old", "needs a number"),
        ("require s: tpr_gap <= 2% across sex where 3 < age", "column on the left"),
        ("require s: tpr_gap <= 2% across sex where day > 2027-02-30", "bad-date"),
        ("require R: fpr_gap <= 2% across sex", "declared twice"),
        ("group Sex", "declared twice"),
        ("data { id = a }", "declared twice"),
        ("fairspec 1", "starts with `fairspec 1`, once"),
        ("labels = [a, b]\nfavourable = c", "no label is named `c`"),
        ("labels = [1, 1.0]", "listed twice"),
        ("labels = [New York, Ohio]", "expected `,` before `York`"),
        ("utility = { a = 1, A = 2 }", "given twice"),
        ("utility = { a = high }", "expected a number"),
        ("prior { a = 0.5 }", "sum to 0.5"),
        ("prior { a = 2, b = -1 }", "not between 0 and 100%"),
        ("prior uniform\nprior { a = 1 }", "declared twice"),
        ("group g { values = [a], bins = [1] }", "not both"),
        ("group g { values = [a, b] }\nwarn s: tpr_gap <= 2% across sex where g != c", "no value is named `c`"),
        ("evidence { confidence = 10% }", "from 50%"),
        ("repair { folds = 1 }", "holds nothing out"),
        ("repair { backend = higs }", "did you mean `highs`?"),
        ('import "/etc/passwd"', "only a local `.fair` file"),
        ('import "https://example.com/p.fair"', "only a local `.fair` file"),
    ],
)
def test_a_mistake_is_named_once(text, words):
    (found,) = diagnostics(HEAD + RULE + text)
    assert words in str(found)
    assert found.span.line > 4


@pytest.mark.parametrize(("first", "words"), [("", "starts with `fairspec 1`"), ("fairspec 2\n", "version 1, not 2")])
def test_the_version_comes_first(first, words):
    assert words in str(diagnostics(f"{first}group sex\n{RULE}")[0])


@pytest.mark.parametrize(
    "text",
    [
        f"{RULE[:-1]} where {'(' * 5000}a == 1{')' * 5000}",
        f"{RULE[:-1]} where {'not ' * 40}a == 1",
        f"utility = {'{ a = ' * 5000}1{' }' * 5000}",
        "#" * 300_000,
    ],
    ids=["brackets", "nots", "blocks", "size"],
)
def test_a_policy_past_a_limit_is_refused(text):
    assert diagnostics(HEAD + text)[0].code in ("too-deep", "too-large")


PIECES = st.sampled_from(
    [*WHOLE.split(), "\n", "\n  ", '"', "'", "\\", "\0", "\x1b", "\x0c", "\ud800", "import", "[]", "{}", "-", "٣"]
)


@settings(max_examples=400)
@given(st.lists(st.tuples(st.integers(0, len(WHOLE)), st.integers(0, 12), PIECES), min_size=1, max_size=4))
def test_only_diagnostics_come_out_of_a_damaged_policy(edits):
    text = WHOLE
    for at, length, piece in edits:
        text = text[:at] + piece + text[at + length :]
    try:
        assert fairspec.parse(text).rules
    except fairspec.InputError as fault:
        assert str(fault).replace("\n", "").isprintable()  # noqa: PT017


CONDITIONS = st.recursive(
    st.sampled_from(
        ["a == 1", 'a != "x \\" y"', "b in [c, 2]", "b not in [blank]", '"a b" > median', "d <= 2027-01-01"]
    ),
    lambda inner: (
        st.builds("({} and {})".format, inner, inner)
        | st.builds("({} or {})".format, inner, inner)
        | st.builds("not {}".format, inner)
    ),
    max_leaves=6,
)


@given(CONDITIONS)
def test_a_condition_prints_as_text_that_reads_back_the_same(text):
    condition = parse_condition(text)
    assert parse_condition(str(condition)) == condition


def test_validating_loads_no_solver_table_engine_or_numpy():
    script = "import sys; from fairspec.cli import main; main(['validate', 'p.fair']); print(*sys.modules)"
    write("p.fair", WHOLE)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert (done.stderr, {"numpy", "duckdb", "pyomo", "highspy", "scipy"} & set(done.stdout.split())) == ("", set())
