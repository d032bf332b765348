import hashlib
from pathlib import Path

import pytest

from support import run, table, write

COMPANY = "fairspec 1\nrequire parity: selection_gap <= 10% across sex, race\n"
MODEL = """fairspec 1
import "company.fair"
data { path = "d.csv", prediction = z, count = n }
group sex
group race
"""
WAIVER = 'waiver parity { across = sex, limit = 25%, until = 2027-06-30, owner = Risk, reason = "Retraining" }\n'


@pytest.fixture(autouse=True)
def _company():
    """The gap is 20% across sex, and 0 across race."""
    write("d.csv", table("sex,race,z,n; f,a,1,8; f,a,0,12; m,a,1,12; m,a,0,8; f,b,1,4; f,b,0,6; m,b,1,6; m,b,0,4"))
    write("company.fair", COMPANY)


def check(extra="", *options):
    return run("check", write("p.fair", MODEL + extra), "--format", "json", *options)


def test_an_imported_rule_is_enforced_and_its_file_is_hashed():
    result = check("require own: selection_gap <= 50% across sex")
    assert [(f["rule"], f["verdict"], f["source"]["file"]) for f in result.json["findings"]] == [
        ("parity", "fail", "company.fair"),
        ("parity", "pass", "company.fair"),
        ("own", "pass", "p.fair"),
    ]
    digest = hashlib.sha256(COMPANY.encode()).hexdigest()
    assert (result.code, result.json["policy"]["imports"]) == (1, [{"name": "company.fair", "sha256": digest}])


@pytest.mark.parametrize("shadow", ["require parity", "warn PARITY"])
def test_an_importer_cannot_shadow_a_rule(shadow):
    result = check(f"{shadow}: selection_gap <= 90% across sex")
    assert (result.code, "declared-twice" in result.err) == (2, True)


def test_evidence_stays_in_its_own_file():
    own = "\nreport own: selection_gap across sex"
    assert check("evidence { min_size = 1000, exclude_below = 60% }" + own).code == 1
    write("company.fair", COMPANY + "evidence { min_size = 1000 }")
    assert check("evidence { min_size = 1 }" + own).code == 3


def test_a_file_imported_twice_counts_once():
    write("sub/other.fair", 'fairspec 1\nimport "../company.fair"\n')
    assert len(check('import "sub/other.fair"').json["findings"]) == 2


def test_a_cycle_shows_its_chain():
    write("company.fair", COMPANY + 'import "p.fair"')
    result = check()
    assert (result.code, "p.fair -> company.fair -> p.fair" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("target", "said"), [("gone.fair", "cannot read"), ("d.csv", "bad-import"), ("pack:nyc-ll144", "`nyc-ll144-2023`")]
)
def test_a_bad_import_is_an_error(target, said):
    result = check(f'import "{target}"')
    assert (result.code, said in result.err) == (2, True)


@pytest.mark.parametrize(
    ("today", "code", "limit", "expired"), [("2027-06-30", 0, 0.25, False), ("2027-07-01", 1, 0.1, True)]
)
def test_a_waiver_holds_through_its_last_day_and_stays_visible(today, code, limit, expired):
    result = check(WAIVER, "--today", today)
    sex, race = result.json["findings"]
    assert (result.code, sex["limit"], sex["waiver"]["expired"]) == (code, limit, expired)
    assert (race["limit"], race["waiver"], result.json["today"]) == (0.1, None, today)


def test_without_today_waivers_are_judged_by_the_clock():
    assert check(WAIVER.replace("2027", "2001")).code == 1
    assert check(WAIVER.replace("2027", "2999")).code == 0


def test_a_waived_rule_can_still_fail():
    assert check(WAIVER.replace("25%", "15%"), "--today", "2027-01-01").code == 1


@pytest.mark.parametrize(
    ("waiver", "said"),
    [
        (WAIVER.replace("parity", "party"), "no rule is named `party`"),
        (WAIVER.replace("= sex", "= sex * race"), "matches no grouping"),
        (WAIVER.replace("across = sex,", ""), "matches no grouping"),
        (WAIVER.replace("25%", "5%"), "no looser"),
        (WAIVER.replace("owner = Risk,", ""), "needs `owner`"),
        (WAIVER.replace("until = 2027-06-30,", ""), "needs `until`"),
        (WAIVER.replace("Retraining", " "), "`reason`"),
        (WAIVER * 2, "declared twice"),
    ],
)
def test_a_bad_waiver_is_an_error(waiver, said):
    result = check(waiver)
    assert (result.code, said in result.err) == (2, True)


def test_a_folder_gets_its_worst_verdict_and_shared_files_are_checked_through_importers():
    write("a.fair", MODEL + WAIVER)
    write("b.fair", MODEL)
    write(".hidden/broken.fair", "nonsense")
    result = run("check", ".", "--format", "json", "--today", "2027-01-01")
    assert [(r["policy"]["name"], r["verdict"]) for r in result.json["reports"]] == [
        ("a.fair", "pass"),
        ("b.fair", "fail"),
    ]
    assert (result.code, result.json["verdict"]) == (1, "fail")


def test_a_folder_with_no_policy_or_with_rules_that_nobody_imports_is_an_error():
    write("empty/notes.txt", "")
    assert "no-policy" in run("check", "empty").err
    assert run("check", ".").code == 2


def checked(*arguments):
    result = run("check", *arguments, "--format", "json", "--today", "2027-01-01")
    return [(report["policy"]["name"], report["verdict"]) for report in result.json.get("reports", [result.json])]


def test_a_model_is_checked_once_through_its_waived_version():
    write("model.fair", MODEL)
    write("waived.fair", f'fairspec 1\nimport "model.fair"\n{WAIVER}')
    assert checked(".") == [("waived.fair", "pass")]
    assert checked("model.fair") == [("model.fair", "fail")]


def test_an_importer_that_changes_what_is_measured_does_not_stand_for_the_model():
    write("company.fair", COMPANY.replace("sex, race", "sex where part == a"))
    write("d.csv", table("sex,race,part,z,n; f,a,a,1,40; f,a,a,0,60; m,a,a,1,60; m,a,a,0,40; f,a,b,1,20; m,a,b,0,20"))
    write("model.fair", MODEL)
    write("other.fair", 'fairspec 1\nimport "model.fair"\ngroup part { column = race }')
    assert [name for name, _ in checked(".")] == ["model.fair", "other.fair"]


def test_one_policy_linked_into_two_folders_is_two_models():
    write(".template/p.fair", MODEL.replace("company.fair", "../company.fair"))
    for folder in "ab":
        write(f"{folder}/d.csv", Path("d.csv").read_text())
        Path(f"{folder}/p.fair").symlink_to("../.template/p.fair")
    write("waived.fair", f'fairspec 1\nimport "a/p.fair"\n{WAIVER}')
    assert checked(".") == [("b/p.fair", "fail"), ("waived.fair", "pass")]


def test_a_linked_folder_is_checked_once_and_a_loop_ends():
    model = MODEL.replace("company.fair", str(Path("company.fair").absolute())).replace("d.csv", "../d.csv")
    write("team/p.fair", model)
    write("policies/own/p.fair", model.replace("../", "../../"))
    links = {"policies/again": "own", "policies/team": "../team", "team/back": "../policies", "team/up": ".."}
    for link, target in links.items():
        Path(link).symlink_to(target)
    assert [name for name, _ in checked("policies")] == ["policies/own/p.fair", "policies/team/p.fair"]


def test_bad_input_names_each_policy_that_has_it():
    write("a.fair", MODEL)
    write("b.fair", MODEL.replace("d.csv", "blank.csv"))
    write("c.fair", MODEL.replace("d.csv", "gone.csv"))
    write("blank.csv", Path("d.csv").read_text() + ",a,1,5\n")
    result = run("check", ".")
    assert (result.code, [f"{name}.fair" in result.err for name in "abc"]) == (2, [False, True, True])


class TestMustImport:
    @pytest.fixture(autouse=True)
    def _models(self):
        write("middle.fair", 'fairspec 1\nimport "company.fair"\n')
        write("a.fair", MODEL.replace("company", "middle") + WAIVER)
        write("b.fair", MODEL.replace('import "company.fair"', "report own: selection_gap across sex"))

    def test_a_policy_without_it_fails_and_the_others_are_still_judged(self):
        assert checked(".") == [("a.fair", "pass"), ("b.fair", "pass")]
        assert checked(".", "--must-import", "./company.fair") == [("a.fair", "pass"), ("b.fair", "fail")]

    def test_its_hint_works(self):
        write("deep/b.fair", Path("b.fair").read_text().replace("d.csv", "../d.csv") + "\n")
        result = run("check", "deep", "--must-import", "company.fair", "--format", "json")
        assert (result.code, result.json["missing_imports"]) == (1, ["company.fair"])
        write("deep/b.fair", Path("deep/b.fair").read_text() + result.err.split("`")[1])
        assert "missing_imports" not in run("check", "deep", "--must-import", "company.fair", "--format", "json").json

    @pytest.mark.parametrize("name", ["compnay.fair", "pack:nothing"])
    def test_a_file_that_does_not_exist_is_an_error(self, name):
        assert run("check", "a.fair", "--must-import", name).code == 2


def test_a_pattern_that_no_shell_has_expanded_names_its_policies():
    write("a.fair", MODEL)
    assert checked("*.fair") == [("a.fair", "fail")]
    assert "no such file" in run("check", "z*.fair").err


def test_a_report_names_the_data_by_a_short_path_that_leads_to_it():
    above = MODEL.replace('"company', '"../company').replace('"d.csv', '"../d.csv')
    assert run("check", write("models/p.fair", above), "--format", "json").json["data"]["name"] == "d.csv"
    write("far/d.csv", Path("d.csv").read_text())
    write("far/away/p.fair", above)
    Path("link").symlink_to("far/away")
    assert run("check", "link/p.fair", "--format", "json").json["data"]["name"] == "link/../d.csv"


def test_a_verdict_says_when_its_first_waiver_ends():
    def verdict(waivers):
        return run("check", write("p.fair", MODEL + waivers), "--today", "2027-01-01").out.splitlines()[-1]

    assert verdict(WAIVER).endswith("until 2027-06-30.")
    sooner = WAIVER.replace("sex", "race").replace("06-30", "03-01")
    assert verdict(WAIVER + sooner).endswith("until 2027-03-01.")
