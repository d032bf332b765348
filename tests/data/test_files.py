"""Every row of a file or a folder is read once, whatever holds it; and an error shows no unread column."""

import bz2
import gzip
import hashlib
import io
import lzma
import sys
import zipfile
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from pyarrow import feather

import fairspec
from fairspec.audit import provenance
from fairspec.core import expressions as ex
from fairspec.core.queries import Query
from fairspec.core.text import UNSEEN, tidy
from fairspec.sources import delimited, open_source
from support import run, write

ROWS = [("f", "yes")] * 5 + [("f", "no")] * 15 + [("m", "yes")] * 10 + [("m", "no")] * 10
COUNTS = Counter(ROWS)
BODY = "".join(f"{sex},{d}\n" for sex, d in ROWS)
CSV = f"sex,d\n{BODY}"
TABLE = pa.table(list(zip(*ROWS)), ["sex", "d"])
WIDE = "".join(f"{at},{sex},{d},Ann Secret\n" for at, (sex, d) in enumerate(ROWS))
POLICY = "fairspec 1\ndata { prediction = d }\ngroup sex\nrequire r: selection_gap <= 10% across sex\n"


def counts(path, wanted=("sex", "d"), **options):
    source = open_source(path, wanted, **options)
    places = [list(source.columns).index(name) for name in wanted]
    (tally,) = source.run([Query.of([ex.Text(ex.Column(at, "", source.kind(at))) for at in places])])
    return dict(zip(tally.combinations(), tally.sums[ex.ONE]))


def refusal(path, **options):
    with pytest.raises(fairspec.InputError) as caught:
        counts(path, **options)
    return str(caught.value)


def parquet(name, table=TABLE):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, name)


def zipped(name, members):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return name


def workbook(rows, change=lambda sheet: None):
    with xlsxwriter.Workbook("d.xlsx") as book:
        sheet = book.add_worksheet()
        change(sheet)
        for at, row in enumerate(rows):
            for column, value in enumerate(row):
                if value is not None:
                    sheet.write(1 + at, 1 + column, value)
    return "d.xlsx"


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_a_compressed_file_is_read_and_hashed_as_it_is_stored(suffix, library):
    path = Path(f"d.csv.{suffix}")
    path.write_bytes(library.compress(f"Title\n{CSV}".encode("utf-16")))
    assert counts(path) == COUNTS
    assert fairspec.check(fairspec.parse(POLICY), path).data["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
    path.write_bytes(path.read_bytes()[:-20])
    assert f"cannot read {path}: it is damaged or cut short" in refusal(path)


def test_an_archive_gives_its_one_table_or_the_one_that_is_named():
    assert counts(zipped("a.zip", {"x/d.csv": CSV, "README.txt": "Hello", "__MACOSX/x/._d.csv": "?"})) == COUNTS
    zipped("b.zip", {"2026.csv": "sex,d\nf,no\n", "2027.csv": CSV})
    assert 'sheet = "2026.csv"' in refusal("b.zip")
    assert counts("b.zip", sheet="2027.csv") == COUNTS
    assert "packed twice over" in refusal(zipped("c.zip", {"a.zip": Path("a.zip").read_bytes()}))


def test_a_damaged_file_of_a_folder_is_named():
    parquet("t/a.parquet")
    write("t/b.parquet", "cut short, as by a full disk")
    assert "`b.parquet`" in refusal("t")


def test_feather():
    feather.write_feather(TABLE, "d.feather")
    assert counts("d.feather") == COUNTS
    assert "cannot read d.feather" in refusal(write("d.feather", CSV))


@pytest.mark.parametrize("kind", ["csv", "gzip", "parquet", "jsonl", "xlsx"])
def test_several_policies_read_standard_input(kind, monkeypatch):
    parquet("d.parquet")
    content = {
        "csv": CSV.encode(),
        "gzip": gzip.compress(CSV.encode()),
        "parquet": Path("d.parquet").read_bytes(),
        "jsonl": "".join(f'{{"sex": "{sex}", "d": "{d}"}}\n' for sex, d in ROWS).encode(),
        "xlsx": Path(workbook([("sex", "d"), *ROWS])).read_bytes(),
    }[kind]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    result = run("check", write("a.fair", POLICY), write("b.fair", POLICY), "--data", "-", "--format", "json")
    assert [report["findings"][0]["lower"] for report in result.json["reports"]] == [0.25, 0.25]
    assert counts("-") == COUNTS


@pytest.mark.parametrize(
    "text",
    [
        BODY,
        CSV,
        CSV.replace("sex,d", "SEX, D"),
        f"|1x3 Cross validator\n{BODY}\n",
        f"\n{BODY}",
        f"\ufeff{BODY}",
        BODY.replace(",", ";"),
        BODY.replace(",", "   "),
        BODY.replace("\n", ",\n"),
    ],
)
def test_names_for_a_file_with_no_header(text):
    assert counts(write("d.data", text), names=["sex", "d"]) == COUNTS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"gender,hired\n{BODY}", "seems to have a header, with other names"),
        (f"d,sex\n{BODY}", "with `sex` and `d` in another place"),
        (WIDE, "has 4 columns, and the policy's `columns` names 2"),
    ],
)
def test_names_that_do_not_fit_the_file(text, cause):
    assert cause in refusal(write("d.csv", text), names=["sex", "d"])


HEADER = "id,sex,d,name\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (WIDE, "seems to have no header row"),
        (f"{HEADER}number,m or f,yes or no,text\n{WIDE}", "a header of two rows"),
        (f"id,,d,name\n,sex,,\n{WIDE}", "a header of two rows"),
        (f"{HEADER}{WIDE}\nSource: HR\n", "seems to be a footnote"),
        (f"{HEADER}{WIDE}Exported data exceeded the allowed volume,,,\n", "seems to be a footnote"),
        (f"{HEADER}{WIDE}40,f,Ann Secret\n", "data row 41 has 3 fields, not 4"),
        (f"Title\n{HEADER}{WIDE}40,f,no,Ann,Secret\n", "data row 41 has 5 fields, not 4"),
        (f'{HEADER}{WIDE}40,f,no,"Ann Secret\n', "a quote in the row at line 42"),
        (f'{HEADER}40,f,no,"Ann Secret\n{WIDE}41,m,no,5ft 10"\n{WIDE}', "a stray quote in data row 1"),
        (f'Title\n{HEADER}{WIDE}40,f,no,"Ann Secret\n41,m,no,5ft 10"\n', "a stray quote in data row 41"),
        (f"{HEADER}{WIDE}".replace(",", " "), "spaces separate this file's fields"),
        (f"id,gender,d,name\n{WIDE}{HEADER}{WIDE}", "rows of data above its header, which is row 42"),
        (f"99,f,no,Ann Secret\n{HEADER}{WIDE}", "rows of data above its header"),
        (f"{HEADER}{WIDE}id,d,sex,name\n{WIDE}", "line 42 is a second header, with other columns or another order"),
        (f"{CSV}{CSV}", "is a second header"),
    ],
)
def test_a_doubtful_layout_is_named_and_no_other_column_is_shown(text, cause):
    message = refusal(write("d.csv", text))
    assert cause in message
    assert "secret" not in message.lower()


@pytest.mark.parametrize(
    "line", ['{"name": "Secret", "sex": ', '["Secret"]', '"Secret"', '{"sex": 1, "sex": "Secret"}']
)
def test_a_bad_line_of_json_is_not_shown(line):
    message = refusal(write("d.jsonl", f'{{"sex": "f", "d": "no"}}\n{line}\n'))
    assert "cannot read d.jsonl" in message
    assert "Secret" not in message


@pytest.mark.parametrize("again", [HEADER, f"\ufeff{HEADER}", HEADER.upper()])
def test_the_same_header_further_down_is_no_person(again):
    doubled = {key: 2 * count for key, count in COUNTS.items()}
    assert counts(write("d.csv", f"{HEADER}{WIDE}{again}{WIDE}")) == doubled
    rows = [line.split(",") for line in f"{HEADER}{WIDE}{again.lstrip(chr(0xFEFF))}{WIDE}".splitlines()]
    assert counts(workbook(rows)) == doubled


def test_a_header_past_the_part_that_is_searched_closely_is_found(monkeypatch):
    monkeypatch.setattr(delimited, "_HEAD_BYTES", 300)
    assert sum(counts(write("d.csv", f"{HEADER}{WIDE}{HEADER}{WIDE}")).values()) == 80


@pytest.mark.parametrize("header", ["f,yes", "m,no"])
def test_columns_that_are_named_after_their_own_values_lose_no_row(header):
    assert counts(write("d.csv", f"{header}\n{BODY}"), header.split(",")) == COUNTS


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}{WIDE}".replace("Ann Secret", '"12 High St, Flat 2,\nLeeds, West Yorkshire, England, UK"'),
        f"{HEADER}{WIDE}".replace("Ann Secret", '5ft 10"'),
        f'id,sex,d,"full\nname"\n{WIDE}',
        f"Report,Hiring\nYear,2027\nPage,1\n\n{HEADER}{WIDE}",
        f"  sex    d\n{BODY.replace(',', '  ')}",
    ],
)
def test_what_only_looks_doubtful_is_read(text):
    assert counts(write("d.csv", text)) == COUNTS


def test_a_repeated_column_is_one_if_its_values_are_too():
    rows = "".join(f"{sex},{d},{sex}\n" for sex, d in ROWS)
    assert run("check", write("p.fair", POLICY), "--data", write("d.csv", f"sex,d,sex\n{rows}")).code == 1
    assert "2 columns named `sex`" in run("check", "p.fair", "--data", write("d.csv", f"sex,d,sex\n{rows}f,no,m\n")).err


def test_a_merged_cell_covers_its_rows():
    def merge(sheet):
        sheet.merge_range("B3:B22", "")
        sheet.merge_range("B23:B42", "")

    rows = [(sex if at % 20 == 0 else None, d) for at, (sex, d) in enumerate(ROWS)]
    assert counts(workbook([("sex", "d"), *rows], merge)) == COUNTS


def test_formulas_need_their_results_only_where_they_are_read():
    def calculated(sheet):
        for at, (_, d) in enumerate(ROWS):
            sheet.write_formula(2 + at, 2, "=A1", None, d)

    assert counts(workbook([("sex", "d", "x"), *((sex, None, "=A1") for sex, _ in ROWS)], calculated)) == COUNTS
    assert "column `x` have not been calculated" in refusal("d.xlsx", wanted=["x"])


@pytest.mark.parametrize("path", ["t", "t/**/*", "t/*", "t/_month=*/**/*"])
def test_a_folder_gives_each_finished_file_once(path):
    parquet("t/_month=1/sex_1=a/000000_0", TABLE[:10])
    parquet("elsewhere/sex_1=b/part.parquet", TABLE[10:])
    Path("t/_month=2").symlink_to("../elsewhere")
    Path("t/latest").symlink_to("_month=1")
    for unfinished in ("_temporary/0/a.parquet", "_month=1/.a.parquet", "_month=1/_temporary/a.parquet"):
        parquet(f"t/{unfinished}")
    assert counts(path) == COUNTS
    assert counts(path, ["_month", "sex_1"]) == {("1", "a"): 10, ("2", "b"): 30}


def test_what_a_folder_would_skip_is_refused():
    parquet("t/day=1/a.parquet")
    parquet("t/day=1/a.parquet.bak")
    Path("t/day=1/loop").symlink_to("..")
    assert counts("t") == COUNTS
    write("t/day=2/a.csv", CSV)
    assert "is in a partition, and is not Parquet" in refusal("t")
    assert counts("t/day=*/*.parquet") == COUNTS
    Path("t/day=2/a.csv").unlink()
    Path("t/day=3").symlink_to("gone")
    assert "a link to nothing" in refusal("t")


@pytest.mark.parametrize(
    ("marker", "kind"),
    [("_delta_log/0.json", "Delta"), (".hoodie/hoodie.properties", "Hudi"), ("metadata/v1.metadata.json", "Iceberg")],
)
@pytest.mark.parametrize(
    "path", ["lake/t", "lake", "lake/t/day=1", "lake/t/**/*.parquet", "lake/t/day=1/a.parquet", "link"]
)
def test_the_files_of_a_table_with_a_log_are_never_read_bare(marker, kind, path, monkeypatch):
    monkeypatch.setitem(sys.modules, "deltalake", None)
    parquet("lake/t/day=1/a.parquet")
    write(f"lake/t/{marker}", "")
    Path("link").symlink_to("lake/t/day=1")
    assert f"{kind} table" in refusal(path)


def test_a_threshold_is_met_in_files_of_32_and_64_bits_alike():
    parquet("t/a.parquet", pa.table({"x": pa.array([0.7, 0.6], pa.float32())}))
    parquet("t/b.parquet", pa.table({"x": [0.7, 0.699999988079071]}))
    source = open_source("t")
    number = ex.Number(ex.Column(0, "x", source.kind(0)))
    assert source.head([ex.bin_of(number, [0.7])], 9) == [(1,), (0,), (1,), (0,)]


@pytest.mark.parametrize("name", ["d.parquet", "d.csv"])
def test_a_file_that_is_replaced_during_a_check_is_refused(name, monkeypatch):
    def save(rows):
        parquet("new", TABLE[:rows]) if name == "d.parquet" else write("new", CSV + "f,no\n" * rows)
        Path("new").replace(name)

    hashing = provenance.hashing
    monkeypatch.setattr(provenance, "hashing", lambda files: save(30) or hashing(files))
    save(40)
    with pytest.raises(fairspec.InputError, match=f"{name} changed while it was being read"):
        fairspec.check(fairspec.parse(POLICY), name)


def test_a_blank_is_whatever_tidies_to_nothing():
    assert set(UNSEEN) == {chr(code) for code in range(0x10000) if not tidy(chr(code))}
    blanks, others = [*UNSEEN, UNSEEN, "", "nan\t", " NaN"], ["nano", "\ta", "é", "~", "\x00", "0"]
    found = open_source(pa.table({"x": blanks + others})).head([ex.Blank(ex.Column(0, "x", "text"))], 99)
    assert found == [(True,)] * len(blanks) + [(False,)] * len(others)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_name_with_a_backslash_and_a_bracket_is_no_pattern(suffix):
    write(f"a/b1.{suffix}", "sex,d\nf,no\n")
    path = Path(f"a\\b[1].{suffix}")
    pq.write_table(TABLE, path) if suffix == "parquet" else write(path, CSV)
    assert counts(path) == COUNTS


@pytest.mark.parametrize("name", ["license_applications.csv", "./data.csv", "export/Data.csv"])
def test_an_archive_gives_the_file_that_is_named_and_no_other(name):
    with zipfile.ZipFile("d.zip", "w") as archive:
        archive.writestr(name, CSV)
        archive.writestr("LICENSE.txt", "Public domain")
    assert counts("d.zip") == counts("d.zip", sheet=name.lower()) == COUNTS
    assert "holds no `pilot.csv`" in refusal("d.zip", sheet="pilot.csv")


def test_json_keys_that_are_empty_or_differ_only_in_case_are_kept_as_written():
    lines = (f'{{"": 1, "Code": "A", "code": "b", "a/b~": "{sex}", "d": "{d}"}}\n' for sex, d in ROWS)
    path = write("d.jsonl", "".join(lines))
    assert counts(path, ("a/b~", "d")) == COUNTS
    assert counts(path, ("Code", "code")) == {("A", "b"): len(ROWS)}


def test_a_file_that_is_not_text_shows_none_of_its_bytes():
    Path("d.csv").write_bytes(b"\x01\x00\x02,Secret,\x00\n" * 3)
    message = refusal("d.csv", wanted=())
    assert "is not text" in message
    assert "Secret" not in message


def test_bzip2_is_read_from_a_file_with_no_suffix():
    Path("d").write_bytes(bz2.compress(CSV.encode()))
    assert counts("d") == COUNTS
