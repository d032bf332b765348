import pytest

from support import reference, run, table, write


def start(rows, name="d.csv"):
    """Return the starter's text with its spacing squeezed, and what `check` makes of it."""
    made = run("init", write(name, table(rows)), "-o", "p.fair")
    assert made.code == 0, made.err
    checked = run("check", "p.fair", "--format", "json")
    assert checked.code in (0, 1, 3), checked.err
    assert run("fmt", "--check", "p.fair").code == 0
    return " ".join(run("init", name).out.split()), checked.json


@pytest.mark.parametrize(
    ("rows", "guesses"),
    [
        ("sex,hired; f,yes; f,no; m,yes", ["prediction = hired", "favourable = yes", "group sex"]),
        ("race,flagged,recid; a,1,1; b,0,0", ["outcome = recid", 'favourable = "0"', "tpr_gap"]),
        ("sex,y_true,y_pred; f,a,a; m,b,a", ["outcome = y_true", "prediction = y_pred"]),
        ("sex,true_label,predicted_label; f,1,1; m,0,1", ["outcome = true_label"]),
        ("sex,y,p_a,p_b; f,a,0.6,0.4; m,b,0.1,0.9", ['scores = "p_{label}"', "argmax(scores)"]),
        ("sex,default,pd; f,1,0.7; m,0,0.2", ['"1" if pd >= 0.5 else "0"', 'favourable = "0"']),
        ("sex,score; f,71.5; m,20; m,33", ["above if score > median else below"]),
        ("group,outcome,prediction,count; A,1,1,30; B,0,0,20", ["count = count"]),
        ("sex,decision,weight; f,a,1.5; m,b,2", ["weight = weight"]),
        ("state,label,outcomes,predictions; A,x,5,6; A,y,5,4; B,x,3,3; B,y,7,7", ["outcome_total = outcomes"]),
        ("sex,outcome,decision; f,repaid,approve; m,lost,deny", ["No rule reads the outcomes"]),
        ("sex,outcome,prediction; f,1,1; ,1,0; m,,1; m,0,", ["max_unknown", "outcome != blank"]),
        ("sex,default,prediction; f,1,1; m,0,0", ['favourable = "0"']),
        ("sex,default,approved; f,1,0; m,0,1", ['favourable = "1"']),
        (",sex,hired; 0,f,1; 1,m,0", ["group sex"]),
        ("sex,class,outcome,prediction; f,a,1,2; m,b,2,3; m,a,3,1", ["outcome = outcome", "selection_gap"]),
        ("team,result; a,won; b,lost", ["prediction = result", "group team"]),
        ("age,hired;" + ";".join(f"{age},{age % 2}" for age in range(20, 80)), ["bins = [40, 59]"]),
    ],
)
def test_a_starter_runs_and_shows_its_guesses(rows, guesses):
    text, _ = start(rows)
    assert [guess for guess in guesses if guess not in text] == []


def test_every_guessed_line_says_so():
    start("id,sex,outcome,hired; 1,f,1,1; 2,m,0,0")
    lines = [line for line in run("init", "d.csv").out.splitlines() if " = " in line or line[:5] == "group"]
    assert [line.split()[0] for line in lines if "a guess" not in line] == ["path"]


@pytest.mark.parametrize(
    "header", ['"Sex ""at birth"" #1"', "where", "性别", "x') FROM source --", "a\\", "2024", '"two\nlines"', "{x}"]
)
def test_odd_column_names_are_quoted(header):
    _, report = start(f"id,{header},twice,twice,Model's decision; 1,f,a,a,yes; 2,m,a,a,no")
    assert (report["findings"][0]["lower"], report["verdict"]) == (0, "fail")


def test_terminal_escapes_in_the_data_stay_out_of_the_policy():
    text, _ = start("sex,\x1b[2Jrace,decision; \x1b[31mf,a,yes; m,b,no")
    assert "\x1b" not in text


def test_the_path_is_relative_to_where_the_policy_is_written(monkeypatch):
    write("data/my file.csv", table("sex,hired; f,1; m,1"))
    write("deep/er/keep", "")
    run("init", "data/my file.csv", "-o", "deep/er/p.fair")
    monkeypatch.chdir("deep")
    assert run("check", "er/p.fair").code == 0


def test_an_existing_file_is_never_replaced():
    data, old = write("d.csv", table("sex,hired; f,1; m,1")), write("p.fair", "mine")
    assert run("init", data, "-o", old).code == 2
    assert old.read_text() == "mine"


@pytest.mark.parametrize(
    ("rows", "said"), [("hired; 1; 0", "a group"), ("sex; f; m", "a decision"), ("a,b", "no rows")]
)
def test_a_table_with_nothing_to_check_is_an_error(rows, said):
    result = run("init", write("d.csv", table(rows)))
    assert (result.code, result.out, said in result.err) == (2, "", True)


@pytest.mark.parametrize(
    "name",
    [
        "compas/compas_two_year.csv",
        "confusion/cces_party3.csv",
        "pistar/snee_eye_hair.csv",
        "scores/adult_marital_gboost.parquet",
        "stats/us_president_2012_from_2008_2.csv",
    ],
)
def test_a_starter_runs_on_real_data(name):
    assert run("init", reference(name), "-o", "p.fair").code == 0
    assert run("check", "p.fair").code in (0, 1, 3)


def test_matching_totals_are_not_taken_for_a_fair_model():
    _, report = start("state,label,outcomes,predictions; A,x,50,50; A,y,50,50; B,x,30,30; B,y,70,70")
    assert report["verdict"] == "undecided"
