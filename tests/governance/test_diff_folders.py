import shutil
from pathlib import Path

import pytest

from repositories import commit, git
from support import run, write

COMPANY = "fairspec 1\nrequire parity: selection_gap <= 5% across sex\n"
WAIVER = "waiver parity { across = sex, limit = 9%, until = 2027-06-30, owner = Risk, reason = Data }\n"
SAME = "The policies mean the same.\n"


def model(name, shared="../company.fair"):
    return f'fairspec 1\nimport "{shared}"\ndata {{ path = "{name}.csv", prediction = z }}\ngroup sex\n'


def lay_out(folder):
    write(f"{folder}/company.fair", COMPANY)
    for name in ("cars", "homes", "cards"):
        write(f"{folder}/models/{name}.fair", model(name))
        write(f"{folder}/models/{name}.csv", name)


@pytest.fixture(params=["folders", "revision", "several paths", "two revisions"])
def compare(request):
    """Compare the folder `new` with what it is now, in each way that `diff` can."""
    lay_out("new")
    if request.param == "folders":
        shutil.copytree("new", "old")
        return lambda *options: run("diff", "old", "new", *options)
    base = commit()
    if request.param == "two revisions":
        return lambda *options: run("diff", base, commit(), *options)
    paths = ["new"] if request.param == "revision" else ["new/models", "new"]
    return lambda *options: run("diff", base, *paths, *options)


def test_no_change_is_none(compare):
    assert (compare().code, compare().out) == (0, SAME)


def test_a_shared_change_is_shown_once_and_listed_for_each_policy(compare):
    write("new/company.fair", COMPANY.replace("5%", "6%"))
    result = compare()
    assert (result.code, result.out.count("LOOSER")) == (1, 1)
    assert "new/models/cards.fair and 2 more: rule parity across sex: the limit" in result.out
    assert len({change["policy"] for change in compare("--format", "json").json["changes"]}) == 3


def test_deleting_a_policy_loosens(compare):
    Path("new/models/cars.fair").unlink()
    assert (compare().code, "cars.fair: the policy: was deleted" in compare().out) == (1, True)


def test_adding_a_model_under_the_same_rules_does_not_loosen(compare):
    write("new/models/boats.fair", model("boats") + "warn own: selection_gap <= 50% across sex")
    assert (compare().code, "boats.fair: the policy: was added" in compare().out) == (0, True)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (model("boats") + WAIVER, "a waiver to 9%"),
        (model("boats").replace("prediction = z", "prediction = z, accept = [one-decision]"), "data.accept"),
        (model("boats").replace('import "../company.fair"', "require parity: selection_gap <= 9% across sex"), "limit"),
        (model("boats").replace('import "../company.fair"', "report own: selection_rate(label = a)"), "was dropped"),
    ],
)
def test_adding_a_model_under_easier_terms_loosens(compare, text, said):
    write("new/models/boats.fair", text)
    assert (compare().code, said in compare().out) == (1, True)


def test_a_shared_file_that_loses_its_importers_is_not_called_new(compare):
    shutil.rmtree("new/models")
    assert "company.fair: the policy: now stands alone" in compare().out


def test_a_mistyped_folder_is_not_taken_for_a_missing_revision():
    lay_out("policies")
    assert "did you mean `policies`?" in run("diff", commit(), "polices").err


def test_a_renamed_policy_is_followed(compare):
    Path("new/models/cars.fair").rename("new/models/autos.fair")
    assert (compare().code, "takes the place of" in compare().out) == (0, True)
    write("new/models/autos.fair", model("cars") + WAIVER)
    assert (compare().code, "deleted" in compare().out) == (1, False)


def test_a_policy_may_move_with_its_data_but_not_to_other_data(compare):
    Path("new/autos").mkdir()
    Path("new/models/cars.fair").rename("new/autos/cars.fair")
    shutil.copy("new/models/homes.csv", "new/autos/cars.csv")
    assert compare().code == 1
    Path("new/models/cars.csv").replace("new/autos/cars.csv")
    assert compare().code == 0


def test_a_model_may_read_a_new_snapshot_but_not_another_models_data(compare):
    write("new/models/cars.fair", model("cars-2027"))
    assert (compare().code, "data.path" in compare().out) == (0, True)
    write("new/models/cars.fair", model("homes"))
    assert (compare().code, "is now that of another model" in compare().out) == (1, True)


def test_shared_files_may_be_renamed_and_split(compare):
    Path("new/company.fair").rename("new/rules.fair")
    write("new/firm.fair", 'fairspec 1\nimport "rules.fair"\nimport "groups.fair"\n')
    write("new/groups.fair", "fairspec 1\ngroup sex\n")
    for name in ("cars", "homes", "cards"):
        write(f"new/models/{name}.fair", model(name, "../firm.fair").replace("group sex\n", ""))
    assert compare().out == SAME


def test_a_waived_version_shows_its_waiver(compare):
    write("new/models/waived.fair", f'fairspec 1\nimport "cars.fair"\n{WAIVER}')
    result = compare()
    assert (result.code, "a waiver to 9%" in result.out, result.out.count("LOOSER")) == (1, True, 1)


def test_a_mistake_in_a_new_policy_is_an_error_that_names_it(compare):
    write("new/models/cars.fair", model("cars") + "nonsense")
    assert (compare().code, "cars.fair" in compare().err) == (2, True)


def test_rules_that_only_other_repositories_import_are_compared():
    write("old/company.fair", COMPANY)
    write("new/firm.fair", COMPANY)
    assert run("diff", "old", "new").code == 0
    write("new/firm.fair", COMPANY.replace("5%", "6%"))
    assert "the limit" in run("diff", "old", "new").out
    Path("new/firm.fair").unlink()
    assert run("diff", "old", "new").code == 1


def test_one_models_own_rules_do_not_bind_the_second():
    first = model("cars").replace('import "../company.fair"', "require own: selection_gap <= 5% across sex")
    write("old/cars.fair", first)
    write("new/cars.fair", first)
    write("new/homes.fair", first.replace("cars", "homes").replace("5%", "8%"))
    assert run("diff", "old", "new").code == 0


def test_a_folder_that_the_revision_lacks_is_all_new_but_a_misspelt_one_is_an_error():
    commit()
    lay_out("new")
    assert run("diff", "HEAD", "new").code == 0
    assert [run("diff", old, "new").code for old in ("./olf", "olf", "HEAD:olf")] == [2, 2, 2]
    assert run("diff", "HEAD", "new", "nwe").code == 2


def test_a_deleted_folder_loosens():
    lay_out("new")
    commit()
    shutil.rmtree("new")
    assert run("diff", "HEAD", "./new").code == 1


def test_a_folder_cannot_stand_in_for_a_revision_of_its_name():
    lay_out("new")
    commit()
    git("tag", "base")
    write("new/company.fair", COMPANY.replace("5%", "6%"))
    shutil.copytree("new", "base")
    assert "both a folder and a revision" in run("diff", "base", "new").err
    assert [run("diff", old, "new").code for old in ("base~0", "./base")] == [1, 0]


def test_a_linked_folder_is_read_as_it_was_and_a_loop_is_left_alone():
    lay_out("team")
    write("policies/own.fair", model("own", "../team/company.fair"))
    Path("policies/team").symlink_to("../team")
    Path("team/up").symlink_to("..")
    Path("team/self").symlink_to("self")
    commit()
    assert run("diff", "HEAD", "policies").out == SAME
    Path("policies/team").unlink()
    assert "policies/team/models/cards.fair and 2 more: the policy: was deleted" in run("diff", "HEAD", "policies").out


def test_an_old_policy_need_not_meet_todays_checks():
    lay_out("new")
    write("new/company.fair", COMPANY.replace("5%", "1"))
    commit()
    assert run("validate", "new").code == 3
    write("new/company.fair", COMPANY.replace("5%", "1%"))
    for path in ("new", "new/models/cars.fair"):
        result = run("diff", "HEAD", path)
        assert (result.code, "was <= 100% and is now <= 1%" in result.out) == (0, True)


def test_an_old_policy_that_cannot_be_read_is_not_taken_for_no_change():
    lay_out("new")
    write("new/company.fair", COMPANY + "require other: gone_gap <= 1% across sex\n")
    commit()
    write("new/company.fair", COMPANY)
    result = run("diff", "HEAD", "new")
    assert (result.code, "no criterion is named `gone_gap`" in result.out) == (1, True)


class TestSubmodules:
    @pytest.fixture(autouse=True)
    def _repository(self, monkeypatch):
        write("shared/company.fair", COMPANY)
        commit("shared")
        write("work/models/cars.fair", model("cars", "../shared/company.fair"))
        shared = Path("shared").absolute()
        monkeypatch.chdir("work")
        git("init", "-q")
        git("submodule", "add", shared, "shared")
        commit()

    @pytest.mark.parametrize("path", [".", "models", "models/cars.fair"])
    def test_an_import_is_read_at_the_commit_that_the_revision_pinned(self, path):
        assert run("diff", "HEAD", path).code == 0
        write("shared/company.fair", COMPANY.replace("5%", "6%"))
        commit("shared")
        commit()
        assert [run("diff", old, path).code for old in ("HEAD~1", "HEAD")] == [1, 0]

    def test_a_removed_submodule_is_still_read(self):
        git("rm", "-q", "shared")
        write("shared/company.fair", COMPANY.replace("5%", "6%"))
        assert "the limit" in run("diff", "HEAD", ".").out

    def test_a_commit_that_the_clone_lacks_is_an_error(self):
        git("update-index", "--cacheinfo", f"160000,{'1' * 40},shared")
        git("commit", "-qm", "Pin")
        result = run("diff", "HEAD", ".")
        assert (result.code != 0, "which this clone lacks" in result.err) == (True, True)

    def test_one_that_is_not_checked_out_and_not_imported_is_passed_over(self):
        git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
        git("commit", "-qm", "Pin")
        Path("vendor").mkdir()
        assert run("diff", "HEAD", ".").out == SAME
