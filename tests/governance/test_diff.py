import re
from datetime import date
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import fairspec
from fairspec.diff.diff import diff
from repositories import commit, git
from support import run, write

WAIVER = 'waiver gap { across = race, limit = 8%, until = 2027-06-30, owner = Risk, reason = "More data" }'
BASE = f"""fairspec 1
data {{ path = "d.csv", outcome = y, prediction = no if risk >= 0.2 else yes }}
labels = [yes, no]
favourable = yes
group sex {{ values = [f, m] }}
group race {{ unknown = [declined] }}
group age {{ column = years, bins = [25, 40] }}
evidence {{ min_size = 30, confidence = 95%, max_unknown = 5%, exclude_below = 2% }}
require gap: tpr_gap <= 5% across sex, race
require ratio: impact_ratio >= 4/5 across sex * age where region in [north, east] and size == 1
require floor: selection_rate >= 20%
warn advice: fpr_gap(label = no) <= 10% across age
report shown: selection_gap across age
{WAIVER}
"""


def compare(old, new, *options):
    return run("diff", write("old.fair", old), write("new.fair", new), *options)


def edited(before, after):
    assert before in BASE
    return BASE.replace(before, after, 1) if before else BASE + after


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ("tpr_gap <= 5%", "tpr_gap <= 5.0001%", "the limit was <= 5% and is now <= 5.0001%"),
        (">= 4/5", ">= 79%", "the limit"),
        (">= 20%", "<= 20%", "the limit was >= 20% and is now <= 20%"),
        ("require floor: selection_rate >= 20%", "", "rule floor: was dropped"),
        ("report shown: selection_gap across age", "", "rule shown across age: was dropped"),
        ("across sex, race", "across race", "rule gap across sex: was dropped"),
        ("sex * age", "sex, age", "was dropped"),
        ("require gap", "warn gap", "was `require` and is now `warn`"),
        ("warn advice: fpr_gap(label = no) <= 10%", "report advice: fpr_gap(label = no)", "now `report`"),
        ("tpr_gap", "fpr_gap", "the criterion"),
        ("tpr_gap", "tpr_gap(label = yes)", "the label"),
        ("label = no", "label = yes", "the label"),
        ("[north, east]", "[north]", "`where`"),
        ("[north, east]", "[north, east, south]", "`where`"),
        (" where region in [north, east] and size == 1", "", "`where`"),
        ("and size", "or size", "`where`"),
        ("size == 1", "size != 1", "`where`"),
        ("size == 1", 'size == "1"', "`where`"),
        ("min_size = 30", "min_size = 29", "`min_size`"),
        ("confidence = 95%", "confidence = 90%", "`confidence`"),
        ("confidence = 95%,", "", "`confidence` was 95% and is now not set"),
        ("max_unknown = 5%", "max_unknown = 6%", "`max_unknown`"),
        ("exclude_below = 2%", "exclude_below = 3%", "`exclude_below`"),
        ("limit = 8%", "limit = 9%", "the waiver"),
        ("2027-06-30", "2027-07-01", "the waiver"),
        ("limit = 8%, until = 2027-06-30", "limit = 6%, until = 2028-01-01", "the waiver"),
        ("across = race", "across = sex", "a waiver to 8% until 2027-06-30 (Risk: More data) was added"),
        ("favourable = yes", "favourable = no", "favourable: was `yes` and is now `no`"),
        ("[yes, no]", "[yes, no, maybe]", "labels"),
        ("labels = [yes, no]", "", "labels"),
        ("[f, m]", "[f]", "group sex: `values`"),
        ("{ values = [f, m] }", "", "group sex: `values`"),
        ("[declined]", "[declined, black]", "group race: `unknown`"),
        ("[25, 40]", "[25]", "group age: `bins`"),
        ("column = years", "column = tenure", "group age: `column`"),
        ("", "group size { bins = [3] }", "redefines a name in use"),
        ("", "group risk { column = other }", "redefines a name in use"),
        ("outcome = y", "outcome = z", "data.outcome"),
        ("outcome = y", "outcome = y, weight = w", "data.weight"),
        ("risk >= 0.2", "risk > 0.2", "data.prediction"),
        ("no if risk >= 0.2 else yes", "yes if risk >= 0.2 else no", "data.prediction"),
        ("", "utility = { yes = 2 }", "utility"),
        ("", "prior { yes = 1 }", "prior"),
        ("", "repair { margin = 0 }", "repair.margin"),
    ],
)
def test_a_loosening_exits_1(before, after, said):
    result = compare(BASE, edited(before, after))
    assert result.code == 1, result.err
    assert any(said in line for line in result.out.splitlines() if line.startswith(("LOOSER", "UNRANKED")))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("4/5", "80%"),
        ("require gap:", "# why\nrequire   GAP:\n  "),
        ("sex, race", "race, sex"),
        ("sex * age", "age * sex"),
        ("impact_ratio", "impact_ratio(label = YES)"),
        ("region in [north, east] and size == 1", '(size in [1.0]) and Region in ["East", north]'),
        ("[f, m]", "[M, F]"),
        ("[yes, no]", "[no, yes]"),
        ("0.2 else", "20% else"),
        ('"d.csv"', '"./d.csv"'),
        ("", "prior uniform\nutility = { yes = 1 }\nrepair { folds = 3 }"),
    ],
)
def test_another_spelling_is_no_change(before, after):
    result = compare(BASE, edited(before, after))
    assert (result.code, result.out) == (0, "The two policies mean the same.\n")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("tpr_gap <= 5%", "tpr_gap <= 4%"),
        (">= 4/5", ">= 9/10"),
        ("warn advice", "require advice"),
        ("report shown: selection_gap", "require shown: selection_gap <= 5%"),
        ("across sex, race", "across sex, race, age"),
        ("", "group region\nrequire more: odds_gap <= 5% across region"),
        ("min_size = 30", "min_size = 31"),
        ("confidence = 95%", "confidence = 99%"),
        ("max_unknown = 5%,", ""),
        ("exclude_below = 2%", "exclude_below = 1%"),
        (WAIVER, ""),
        ("2027-06-30", "2027-06-29"),
        ("limit = 8%", "limit = 7%"),
    ],
)
def test_a_tightening_exits_0_and_undoing_it_exits_1(before, after):
    result = compare(BASE, edited(before, after))
    assert (result.code, "STRICTER" in result.out) == (0, True)
    assert compare(edited(before, after), BASE).code == 1


def test_a_renamed_rule_is_followed():
    renamed = edited("require floor", "require minimum")
    assert compare(BASE, renamed).code == 0
    assert compare(BASE, renamed.replace("20%", "19%")).code == 1


def test_label_order_matters_where_it_breaks_ties():
    old = edited("no if risk >= 0.2 else yes", "argmax(scores), scores = { yes = a, no = b }")
    assert compare(old, old.replace("[yes, no]", "[no, yes]")).code == 1
    old = old.replace("labels = [yes, no]", "")
    assert compare(old, old.replace("yes = a, no = b", "no = b, yes = a")).code == 1


def test_comparing_more_groups_could_dilute_a_dcp():
    old = "fairspec 1\nevidence { exclude_below = 2% }\nrequire same: dcp <= 5% across sex"
    assert "UNRANKED" in compare(old, old.replace("2%", "1%")).out


def test_a_rule_that_moves_takes_the_evidence_of_its_new_file():
    rule, evidence = "require gap: tpr_gap <= 5% across sex\n", "evidence { min_size = 30 }\n"
    old, new = f"fairspec 1\n{evidence}{rule}", f'fairspec 1\nimport "lib.fair"\n{evidence}report r: dcp across sex'
    write("lib.fair", f"fairspec 1\n{rule}")
    assert re.search(r"`min_size` was 30 and is now \d+ \(lib.fair:2\)", compare(old, new).out)
    write("lib.fair", old)
    assert compare(old, new).code == 0


def test_another_snapshot_of_the_data_is_shown_and_loosens_nothing():
    result = run("diff", write("a/p.fair", BASE), write("b/p.fair", BASE))
    assert (result.code, "NEUTRAL   data.path: was `a/d.csv` and is now `b/d.csv`" in result.out) == (0, True)
    assert "the same" in run("diff", "a/p.fair", write("b/p.fair", edited("d.csv", "../a/d.csv"))).out


def test_json_lists_each_change_with_its_place():
    result = compare(BASE, edited(">= 20%", ">= 10%"), "--format", "json")
    (change,) = result.json["changes"]
    assert (result.code, result.json["loosens"], change["effect"]) == (1, True, "looser")
    assert change["source"] == {"file": "new.fair", "line": 11, "column": 9}


CHOICES = {
    "severity": ["require", "warn"],
    "limit": ["10%", "30%"],
    "across": ["g", "g, h"],
    "where": ["", "where h == 0"],
    "evidence": ["", "min_size = 20", "confidence = 80%", "exclude_below = 20%"],
    "waiver": ["", "limit = 40%, until = 2027-01-10", "limit = 90%, until = 2027-01-20"],
}
TERMS = st.fixed_dictionaries({key: st.sampled_from(values) for key, values in CHOICES.items()})
PLAIN = {key: values[0] for key, values in CHOICES.items()}


def policy_of(severity, limit, across, where, evidence, waiver):
    return fairspec.parse(
        "fairspec 1\ndata { prediction = z, count = n }\ngroup g\ngroup h\n"
        f"evidence {{ {evidence} }}\n{severity} r: selection_gap <= {limit} across {across} {where}\n"
        + (waiver and f"waiver r {{ across = g, {waiver}, owner = o, reason = r }}")
    )


@given(
    TERMS,
    TERMS,
    st.sets(st.sampled_from(list(CHOICES)), max_size=2),
    st.lists(st.integers(1, 30), min_size=12, max_size=12),
)
@example(PLAIN, PLAIN | {"limit": "30%"}, {"limit"}, [6, 4, 6, 4, 4, 6, 4, 6, 5, 5, 5, 5])
@settings(max_examples=120)
def test_without_a_loosening_whatever_passes_the_new_policy_passed_the_old(terms, other, changed, counts):
    old, new = policy_of(**terms), policy_of(**terms | {key: other[key] for key in changed})
    if not (changes := diff(old, new)) or any(change.loosens for change in changes):
        return
    frame = pa.table({"g": [0] * 4 + [1] * 4 + [2] * 4, "h": [0, 0, 1, 1] * 3, "z": [0, 1] * 6, "n": counts})
    for day in (5, 15, 25):
        passed, passes = (bool(fairspec.check(p, frame, today=date(2027, 1, day))) for p in (old, new))
        assert passed or not passes


MODEL = 'fairspec 1\nimport "../company.fair"\ndata { path = "d.csv", prediction = z }\ngroup sex\n'
COMPANY = "fairspec 1\nrequire parity: selection_gap <= 5% across sex\n"


@pytest.fixture
def repository():
    write("models/loans.fair", MODEL)
    write("company.fair", COMPANY)
    commit()


@pytest.mark.usefixtures("repository")
class TestRevisions:
    @pytest.mark.parametrize("old", ["HEAD", "HEAD:models/loans.fair", "HEAD:./models/loans.fair"])
    def test_imports_are_read_at_the_revision(self, old):
        assert run("diff", old, "models/loans.fair").out == "The two policies mean the same.\n"
        write("company.fair", COMPANY.replace("5%", "6%"))
        assert run("diff", old, "models/loans.fair").code == 1
        assert run("diff", "models/loans.fair", old).code == 0

    @pytest.mark.parametrize("old", ["base", "base:company.fair"])
    def test_a_file_cannot_stand_in_for_a_revision_of_its_name(self, old):
        git("tag", "base")
        for name in (old, "company.fair"):
            write(name, COMPANY.replace("5%", "6%"))
        assert run("diff", old, "company.fair").code == 1
        assert run("diff", f"./{old}", "company.fair").code == 0

    def test_two_revisions_need_no_working_copy(self):
        write("company.fair", COMPANY.replace("5%", "6%"))
        commit()
        Path("models/loans.fair").unlink()
        Path("models").rmdir()
        assert run("diff", "HEAD~1:models/loans.fair", "HEAD:models/loans.fair").code == 1

    @pytest.mark.parametrize("old", ["HEAD", "HEAD:models/loans.fair", "HEAD:./loans.fair"])
    def test_paths_follow_git_in_a_subfolder(self, monkeypatch, old):
        monkeypatch.chdir("models")
        assert run("diff", old, "loans.fair").code == 0

    def test_a_file_that_became_a_link_is_still_read_as_it_was(self):
        write("extra.fair", COMPANY.replace("parity", "extra").replace("5%", "1%"))
        write("models/loans.fair", MODEL + 'import "../extra.fair"\n')
        commit()
        Path("extra.fair").unlink()
        Path("extra.fair").symlink_to("company.fair")
        assert run("diff", "HEAD", "models/loans.fair").code == 1

    def test_a_link_is_followed_to_where_it_led_then(self):
        write("loose.fair", COMPANY.replace("5%", "9%"))
        Path("current.fair").symlink_to("company.fair")
        commit()
        Path("current.fair").unlink()
        Path("current.fair").symlink_to("loose.fair")
        assert run("diff", "HEAD", "current.fair").code == 1

    def test_an_import_from_outside_the_repository_is_an_error(self):
        write("models/loans.fair", MODEL.replace("../", "../../"))
        commit()
        assert "outside the repository" in run("diff", "HEAD:models/loans.fair", "company.fair").err

    @pytest.mark.parametrize(
        ("old", "said"),
        [
            ("nowhere", "unknown-revision"),
            ("--all", "unknown-revision"),
            ("--output=made:company.fair", "unknown-revision"),
            ("^HEAD", "unknown-revision"),
            ("HEAD:--help.fair", "no such file at that revision"),
            ("HEAD:models", "no such file at that revision"),
            ("missing.fair", "no such file"),
        ],
    )
    def test_what_cannot_be_read_is_an_error(self, old, said):
        result = run("diff", "--", old, "company.fair")
        assert (result.code, said in result.err) == (2, True), result.err
        assert not list(Path().glob("made*"))


def test_a_revision_outside_a_repository_is_an_error():
    assert "no-repository" in run("diff", "HEAD", write("p.fair", COMPANY)).err
