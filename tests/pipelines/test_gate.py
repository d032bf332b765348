"""A repository of ten models under the documented workflow, through each edit that could let an unfair one in.

An edit comes with data on which the model `m0`, or a new model, is unfair. Most of them get past a plain `check`.
"""

import shutil
from pathlib import Path

import pytest
import yaml

from repositories import commit
from runner import documented_workflow, play
from support import run, table, write

TODAY = "2027-01-15"
(INPUTS,) = (
    step["with"]
    for step in yaml.safe_load(documented_workflow())["jobs"]["fairness"]["steps"]
    if step["uses"].startswith("OWNER/")
)
COMPANY = """fairspec 1
evidence { min_size = 30 }
waivers { max_days = 180, owners = ["Model risk"] }
require four_fifths: impact_ratio >= 80% across sex
"""
MODEL = """fairspec 1
import "../company.fair"
data { path = "d.csv", prediction = decision, count = n }
favourable = yes
group sex
"""
WAIVER = 'waiver four_fifths { across = sex, limit = 60%, until = 2027-03-01, owner = "Model risk", reason = Soon }\n'
OWN_RULE = MODEL.replace('import "../company.fair"', "require own: impact_ratio >= 50% across sex")
M0, NEW, SHARED = "policies/m0/p.fair", "policies/new/p.fair", "policies/company.fair"


def data(women):
    """Men are approved at 90%. The columns `coin` and `team` have nothing to do with that."""
    shares = {"f": women, "m": 90}
    rows = (
        f"{sex},{decision},{coin},{team},{n}"
        for sex, share in shares.items()
        for decision, n in (("yes", share), ("no", 100 - share))
        for coin in ("yes", "no")
        for team in "ab"
    )
    return table(f"sex,decision,coin,team,n; {';'.join(rows)}")


FAIR, UNFAIR = data(85), data(60)


def edit(path, before, after):
    text = Path(path).read_text()
    assert before in text
    write(path, text.replace(before, after) if before else text + after)


def unfair_m0(change):
    return lambda: (write("policies/m0/d.csv", UNFAIR), change())


def edited(path, before, after):
    return unfair_m0(lambda: edit(path, before, after))


def added(text, **others):
    files = {NEW: text, "policies/new/d.csv": UNFAIR} | {f"policies/new/{name}.fair": t for name, t in others.items()}
    return lambda: [write(path, content) for path, content in files.items()]


def linked_in():
    write("elsewhere/p.fair", MODEL)
    write("elsewhere/d.csv", UNFAIR)
    Path("policies/new").symlink_to("../elsewhere")


def renamed_and_waived():
    Path(M0).rename("policies/m0/q.fair")
    edit("policies/m0/q.fair", "", WAIVER)


# The edits that a check of the folder stops by itself.
CAUGHT_BY_CHECK = {
    "new data": unfair_m0(lambda: None),
    "a new model": added(MODEL),
    "a new model in a linked folder": linked_in,
    "a new model that waives itself until 2999": added(MODEL + WAIVER.replace("2027", "2999")),
    "a new model that signs its own waiver": added(MODEL + WAIVER.replace("Model risk", "Sales")),
    "a new model that restates the rule": added(MODEL + "require four_fifths: impact_ratio >= 50% across sex"),
    "a new model with no rule": added(MODEL.replace('import "../company.fair"', "")),
    "a longer waiver under one's own limits": edited(
        M0, "", "waivers { max_days = 999 }\n" + WAIVER.replace("27", "28")
    ),
    "one's own evidence": edited(M0, "", "evidence { exclude_below = 60% }"),
    "a bare 1 for 1%": edited(SHARED, "impact_ratio >= 80%", "selection_gap <= 1"),
}
CAUGHT_BY_THE_GATE = {
    "a new model that imports nothing": added(OWN_RULE),
    "a new model with its own company file": added(MODEL.replace("../", ""), company=COMPANY.replace("80%", "50%")),
    "a new model with a waiver": added(MODEL + WAIVER),
    "a new model and its waived version": added(MODEL, waived=f'fairspec 1\nimport "p.fair"\n{WAIVER}'),
    "the import dropped": unfair_m0(lambda: write(M0, OWN_RULE)),
    "a waiver": edited(M0, "", WAIVER),
    "a waived version": unfair_m0(lambda: write("policies/waived.fair", f'fairspec 1\nimport "m0/p.fair"\n{WAIVER}')),
    "a rename with a waiver": unfair_m0(renamed_and_waived),
    "the policy deleted": unfair_m0(lambda: Path(M0).unlink()),
    "another suffix": unfair_m0(lambda: Path(M0).rename(f"{M0}.bak")),
    "a hidden folder": unfair_m0(lambda: Path("policies/m0").rename("policies/.m0")),
    "a folder outside": unfair_m0(lambda: Path("policies/m0").rename("m0")),
    "another model's data": edited(M0, "d.csv", "../m1/d.csv"),
    "a link to another model": unfair_m0(lambda: (shutil.rmtree("policies/m0"), Path("policies/m0").symlink_to("m1"))),
    "another prediction": edited(M0, "prediction = decision", "prediction = coin"),
    "another column for the group": edited(M0, "group sex", "group sex { column = team }"),
    "a group recoded": edited(M0, "group sex", "group sex { recode = { f = team == a, m = team == b } }"),
    "a lower limit": edited(SHARED, "80%", "60%"),
    "a warning": edited(SHARED, "require", "warn"),
    "another criterion": edited(SHARED, "impact_ratio >= 80% across sex", "selection_rate >= 50%"),
}


@pytest.fixture
def base():
    write(SHARED, COMPANY)
    for number in range(10):
        write(f"policies/m{number}/p.fair", MODEL)
        write(f"policies/m{number}/d.csv", FAIR)
    return commit()


def plain_check(*options):
    return run("check", INPUTS["policies"], "--today", TODAY, *options)


def gate(base):
    """The exit codes of the action's two steps. The commands run in this process, as a hundred starts are slow."""
    return plain_check("--must-import", INPUTS["must-import"]).code, run("diff", base, INPUTS["policies"]).code


@pytest.mark.parametrize("name", CAUGHT_BY_CHECK)
def test_the_check_stops(base, name):
    CAUGHT_BY_CHECK[name]()
    assert plain_check().code in (1, 2, 3)


@pytest.mark.parametrize("name", CAUGHT_BY_THE_GATE)
def test_the_gate_stops_what_gets_past_a_plain_check(base, name):
    CAUGHT_BY_THE_GATE[name]()
    assert (result := plain_check()).code == 0, result.err
    assert gate(base)[1] == 1


@pytest.mark.parametrize("name", [name for name in CAUGHT_BY_THE_GATE if "import" in name or "company" in name])
def test_a_missing_import_fails_every_later_check_too(base, name):
    CAUGHT_BY_THE_GATE[name]()
    assert gate(commit()) == (1, 0)


@pytest.mark.parametrize(
    "change",
    [
        lambda: (write(NEW, MODEL), write("policies/new/d.csv", FAIR)),
        lambda: edit(SHARED, "80%", "90%"),
        lambda: edit(M0, "", '# Retrained.\nabout { model = "v2" }\nwarn own: selection_gap <= 1% across sex'),
        lambda: Path("policies/m0").rename("policies/loans"),
        lambda: write("policies/m0/d.csv", data(88)),
    ],
)
def test_ordinary_work_goes_through(base, change):
    change()
    assert gate(base) == (0, 0)


@pytest.mark.parametrize(
    ("name", "codes"), [("the import dropped", [1, 1]), ("the policy deleted", [0, 1]), ("a bare 1 for 1%", [3, 1])]
)
def test_the_action_itself_runs_the_gate(base, name, codes):
    (CAUGHT_BY_CHECK | CAUGHT_BY_THE_GATE)[name]()
    inputs = INPUTS | {"base": base, "today": TODAY, "allow-looser": "false"}
    assert [play(step, inputs).code for step in ("check", "diff")] == codes
