"""Files as people save them give the clean file's answer, or an error that names the cause."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import fairspec
from support import check, run, table, write

ROWS = [
    ["région", "outcome", "risk", "n"],
    ["Côte", "1", "0.75", "1200"],
    ["Côte", "0", "0.25", "800"],
    ["NA", "1", "0.125", "30"],
    ["NA", "0", "0.5", "1000000"],
    ["None", "1", "0.9", "7"],
]
CLEAN = "".join(",".join(row) + "\n" for row in ROWS)
POLICY = """fairspec 1
data { outcome = outcome, prediction = 1 if risk >= 0.5 else 0, count = n, accept = [missing-marker] }
group région
evidence { hide_below = 0 }
report r: accuracy_gap across région
"""
RATES = {"côte": (2000, 2000), "na": (0, 1000030), "none": (7, 7)}
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def rates(path, text=POLICY):
    (finding,) = fairspec.check(fairspec.parse(text), path).findings
    return {rate.group.lower(): (rate.count, rate.among) for rate in finding.rates}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n", 2),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", "\n,,,\n  \n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").upper(),
        f"Audit 2026,,,\n\nExported; by hand\n{CLEAN}",
        f"sep=;\r\n{SEMICOLONS}",
        SEMICOLONS,
        SEMICOLONS.replace("1200", "1.200").replace("1000000", "1.000.000"),
        SEMICOLONS.replace("1200", "1\u00a0200"),
        CLEAN.replace("1200", '"1,200"').replace("1000000", '"1,000,000"'),
        CLEAN.replace("0.75", "75%").replace("0.5", "5e-1").replace("800", "800.0"),
        CLEAN.replace("Côte,1", "Côte,1.0").replace("Côte,0", "co\u0302te ,0"),
    ],
)
def test_layouts(text):
    assert rates(write("data.csv", text)) == RATES


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings_of_data_and_policy(encoding):
    Path("data.csv").write_bytes(CLEAN.encode(encoding))
    Path("p.fair").write_bytes(POLICY.replace("\n", "\r\n").encode(encoding))
    assert rates("data.csv") == RATES
    assert fairspec.load("p.fair").rules == fairspec.load(write("p.fair", POLICY)).rules


def test_a_workbook_with_a_cover_sheet_a_title_and_an_offset():
    with xlsxwriter.Workbook("data.xlsx") as book:
        book.add_worksheet("Read me").write("A1", "Notes")
        sheet = book.add_worksheet()
        sheet.write("B2", "Audit")
        for at, row in enumerate(ROWS):
            sheet.write_row(3 + 2 * at, 1, [float(cell) if cell[0].isdigit() else cell for cell in row])
    assert rates("data.xlsx") == RATES


def test_na_among_numbers_in_a_workbook_is_a_group():
    with xlsxwriter.Workbook("data.xlsx") as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([ROWS[0], [1, 1, 0.75, 2], ["NA", 1, 0.75, 3]]):
            sheet.write_row(at, 0, row)
    assert rates("data.xlsx") == {"1": (2, 2), "na": (3, 3)}


def test_a_row_that_starts_with_a_hash_is_a_row():
    found = check("#1,yes,yes,1; #2,yes,sure,1", "report r: selection_gap(label = yes) across group").finding
    assert [(rate["group"], rate["rate"]) for rate in found["rates"]] == [("#1", 1), ("#2", 0)]


GAP = "require r: tpr_gap <= 10% across group"
FAIR = "Female,1,1,5; Female,0,0,5; Male,1,1,5; Male,0,0,5"


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ("Total,1,1,10", "row of totals (10 people in 1 row: data row 5; found `Total`)"),
        ("Grand total:,,,20", "row of totals"),
        ("Female.,1,1,1", "both `Female` and `Female.`"),
        ("Fémale,1,1,1", "both `Female` and `Fémale`"),
        ("<b>Female</b>,1,1,1", "both `<b>Female</b>` and `Female`"),
        ("Male,1,Total,5", "column `prediction` seems to have a row of totals"),
        ("Male,1,N/A,1", "seems to mark a missing value"),
        ("Male,1,1,-3", "column `count` is negative (1 row: data row 5; found `-3`)"),
        ("Male,1,1,many", "column `count` is not a number"),
        ("Male,1,1,inf", "column `count` is not a number"),
        ("Male,1,1,", "column `count` is blank"),
        ("Male,1,1,2.5", "not a whole number"),
        ("Male,1,1", "cannot read data.csv"),
        ("Male,1,1,5,5", "cannot read data.csv"),
        ('"Male,1,1,5', "cannot read data.csv"),
        ("group,prediction,outcome,count", "line 6 is a second header, with other columns or another order"),
    ],
)
def test_a_doubtful_row_is_refused_by_name(extra, cause):
    result = check(f"{FAIR}; {extra}", GAP)
    assert result.code == 2
    assert cause in result.err


def test_a_group_that_sums_the_others_is_refused_whatever_its_name():
    rows = "A,1,1,200; A,0,0,10; B,1,1,100; B,0,0,90; C,1,1,100; C,0,0,20; Nation,1,1,400; Nation,0,0,120"
    assert "row of totals" in check(rows, GAP).err
    assert (
        check(rows, GAP, "outcome = outcome, prediction = prediction, count = count", "--where", "group != Nation").code
        == 0
    )


@pytest.mark.parametrize(
    "names", [("A+", "A-"), ("<25", ">25"), ("1.5", "15"), ("1-5", "15"), ("-1", "1"), ("男", "女")]
)
def test_names_whose_marks_mean_something_are_two_groups(names):
    assert check(FAIR.replace("Female", names[0]).replace("Male", names[1]), GAP).code == 0


def test_declared_values_settle_twins_and_totals():
    rows = FAIR.replace("Female", "All").replace("Male", "All.")
    assert check(rows, f'group group {{ values = [All, "All."] }}\n{GAP}').code == 0


def test_a_number_that_could_be_read_two_ways_needs_the_policy_to_say():
    path = write("data.csv", "région;outcome;risk;n\na;1;1,250;1\nb;1;0;1\n")
    with pytest.raises(fairspec.InputError, match="`1,250` could set off decimals or thousands"):
        rates(path)
    text = POLICY.replace("0.5", "2").replace("count = n", 'decimal = "{}"')
    assert [rates(path, text.replace("{}", mark))["a"] for mark in ".,"] == [(1, 1), (0, 1)]


@pytest.mark.parametrize("tests", ["a > 0.4 and b > 2", "b > 2 and a > 0.4"])
def test_the_point_is_not_assumed_beside_a_column_with_decimal_commas(tests):
    path = write("data.csv", 'région,outcome,a,b,n\nx,1,"0,5","1,250",20\ny,1,"0,5",3,20\n')
    text = POLICY.replace("risk >= 0.5", tests)
    with pytest.raises(fairspec.InputError, match="`1,250` could set off decimals or thousands"):
        rates(path, text)
    assert rates(path, text.replace("count = n", 'count = n, decimal = ","')) == {"x": (0, 20), "y": (20, 20)}


def test_a_number_typed_as_text_in_a_workbook_could_be_read_two_ways():
    with xlsxwriter.Workbook("data.xlsx") as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([ROWS[0], ["a", 1, "80.000", 20], ["b", 1, "900", 30]]):
            sheet.write_row(at, 0, row)
    with pytest.raises(fairspec.InputError, match=r"`80\.000` could set off decimals or thousands"):
        rates("data.xlsx")


def test_a_date_whose_order_is_open_is_refused():
    result = check(
        "group,day,z; A,01/02/2027,1",
        "require r: selection_gap <= 0 across group where day > 2027-01-15",
        "prediction = z",
    )
    assert (result.code, "time_format" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("scores", "cause"),
    [
        ("-0.1,1.1", "column `p_a` has a negative score (1 row: data row 3; found `-0.1`)"),
        ("0.5,", "column `p_b` is blank (1 row: data row 3)"),
        ("0.5,nan", "column `p_b` is blank"),
        ("0.5,high", "column `p_b` is not a number"),
        ("0.5,0.2", "`p_a` and `p_b` are far from summing to 1 (1 row: data row 3)"),
    ],
)
@pytest.mark.parametrize("command", ["check p.fair", "fit p.fair -o out.json", "apply repair.json data.csv -o out.csv"])
def test_bad_scores_exit_2_in_every_command(scores, cause, command):
    rows = "id,g,p_a,p_b; 1,x,0.9,0.1; 2,x,0.2,0.8; 3,y,{}; 4,y,0.1,0.9"
    data = 'data { path = "data.csv", scores = "p_{label}", prediction = argmax(scores), id = id }'
    write("p.fair", f"fairspec 1\n{data}\ngroup g\nrequire r: selection_gap <= 5% across g")
    write("data.csv", table(rows.format("0.8,0.2")))
    assert run("fit", "p.fair", "-o", "repair.json").code == 3  # too few people to meet the rule
    write("data.csv", table(rows.format(scores)))
    result = run(*command.split())
    assert (result.code, list(Path().glob("*out*"))) == (2, [])
    assert "data.csv: " in result.err
    assert cause in result.err


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl", "xlsx", "docx"])
@pytest.mark.parametrize("content", [b"", b"\n\n", b"\x00\x81\xff\xfe" * 9, "région,outcome,risk,n\n".encode(), None])
def test_an_empty_damaged_or_missing_file_exits_2(suffix, content):
    if content is not None:
        Path(f"data.{suffix}").write_bytes(content)
    result = run("check", write("p.fair", POLICY), "--data", f"data.{suffix}")
    assert result.code == 2
    assert f"data.{suffix}" in result.err


@pytest.mark.parametrize("second", ["n", "N"])
def test_a_repeated_parquet_column_is_an_error(second):
    pq.write_table(pa.table([["a"], [1], [0.5], [1], [2]], [*ROWS[0], second]), "data.parquet")
    with pytest.raises(fairspec.InputError, match="2 columns named `n`"):
        rates("data.parquet")
