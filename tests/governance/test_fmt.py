import subprocess
import sys

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import fairspec
from fairspec.diff.diff import diff
from fairspec.language import formatter
from fairspec.language.formatter import format_policy
from support import run, write

MESSY = """

   # about
fairspec   1
data{
path='a#b.csv',   # the file
      prediction=deny if risk>=0.2
else approve ,
  # nothing follows
    }



group   sex{values=[ f,m, ]}
require a:tpr_gap ( label=“deny” )<=2% across sex,sex*age   #first
warn b:fpr_gap<=4/5
        # between
        across sex where not(x in[1,2])
   # last"""

TIDY = """# about
fairspec 1
data {
  path       = "a#b.csv"  # the file
  prediction = deny if risk >= 0.2
    else approve
  # nothing follows
}

group sex { values = [f, m] }
require a: tpr_gap(label = "deny") <= 2% across sex, sex * age  #first
warn    b: fpr_gap <= 4/5
  # between
  across sex where not (x in [1, 2])
# last
"""

# Words are set apart by spaces; `~` stands for a space inside a word.
STATEMENTS = [
    'data { path = \'a~#~"b\\\' , outcome = y , prediction = no if p < 0.5 or not ( q in [ 1 , "1" ] ) else yes }',
    "labels = [ yes , no , “may~be” , ]",
    "group sex { values = [ f , m ] , unknown = [ ] }",
    "group age { column = years , bins = [ -1.5 , 4e1 ] , }",
    "utility = { yes = 2 , no = 3 }",
    "prior { yes = 1 } where sex == f",
    "evidence { }",
    "about { model = v7 , day = 2027-01-15 }",
    "column reason { values = [ per , given ] }",
    "group race { reference = w , recode = { h = not ( e == yes ) , m = race in [ a , b ] or n > percentile ( 90 ) } }",
    "protect sex , race",
    "waivers { max_days = 180 }",
    "candidate last { prediction = z }",
    "repair { sees = [ ] , method = tilting ( ) }",
    "warn c : tpr_gap <= 5% across race against reference given any , last per given where per == 1",
    "require a : tpr_gap ( label = yes ) <= 5~% across sex , sex * age where d >= 2027-01-01 and e != blank",
    "report b : selection_gap across age where x not in [ median ]",
    'waiver a { across = age * sex , limit = 1~/~10 , until = 2027-06-30 , owner = o , reason = "{~[" }',
]
COMMENTS = st.text("ab #\"'{}[]()“\\,=", max_size=8)


@st.composite
def scrambled(draw):
    """Return the statements with any spacing, line breaks and comments, and the comments in order."""
    text, comments = "fairspec 1", []

    def line_break():
        nonlocal text
        for _ in range(draw(st.integers(1, 2))):
            if draw(st.booleans()):
                comments.append(f"#{len(comments)}:{draw(COMMENTS)};")
                text += " " * draw(st.integers(0, 2)) + comments[-1]
            text += "\n"

    for statement in draw(st.permutations(STATEMENTS)):
        line_break()
        for word in statement.split():
            text += word.replace("~", " ")
            if (gap := draw(st.sampled_from([" ", " ", "  ", "\t", "\n"]))) == "\n":
                line_break()
                gap = " " * draw(st.integers(1, 5))
            text += gap
    return text, comments


@given(scrambled())
@settings(max_examples=30, phases=[Phase.generate])  # shrinking a layout takes minutes
def test_any_layout_keeps_its_meaning_and_comments_and_is_stable(case):
    text, comments = case
    formatted = format_policy(text, "p.fair")
    assert diff(fairspec.parse(text), fairspec.parse(formatted)) == []
    places = [formatted.index(f"{comment}\n") for comment in comments]
    assert places == sorted(places)
    assert format_policy(formatted, "p.fair") == formatted
    assert not any(line != line.rstrip() or "\t" in line for line in formatted.splitlines())


def test_subgroups_periods_and_recodings_are_laid_out():
    messy = "warn a:x<=1% across any 2 of[a,b]per week  last 4\ngroup g{recode={\nab=(x>percentile (9)),\nc=y in[z]}}"
    tidy = "warn a: x <= 1% across any 2 of [a, b] per week last 4\n"
    tidy += "group g { recode = {\n  ab = (x > percentile(9))\n  c  = y in [z] } }\n"
    assert format_policy(messy, "p.fair") == tidy


def test_a_file_is_laid_out_in_place():
    path = write("p.fair", MESSY)
    assert run("fmt", path).code == 0
    assert path.read_text("utf-8") == TIDY


def test_check_changes_nothing_and_names_only_the_untidy_file():
    messy, _ = write("all/deep/messy.fair", MESSY), write("all/tidy.fair", TIDY)
    result = run("fmt", "--check", "all")
    assert (result.code, result.out) == (1, f"would reformat {messy}\n")
    assert messy.read_text("utf-8") == MESSY
    assert run("fmt", "all").code == run("fmt", "--check", "all").code == 0


def test_windows_line_endings_stay_and_the_encoding_becomes_utf_8():
    path = write("p.fair", "")
    path.write_bytes(MESSY.replace("\n", "\r\n").encode("utf-16"))
    run("fmt", path)
    assert path.read_bytes() == TIDY.replace("\n", "\r\n").encode()


def test_a_syntax_error_spares_its_file_and_not_the_others():
    broken, other = write("a.fair", "fairspec  1\nrequire :\n"), write("b.fair", MESSY)
    result = run("fmt", broken, other, "missing.fair")
    assert result.code == 2
    assert "a.fair:2:9" in result.err
    assert "cannot read missing.fair" in result.err
    assert (broken.read_text(), other.read_text("utf-8")) == ("fairspec  1\nrequire :\n", TIDY)


def test_a_comma_stays_where_the_meaning_needs_it():
    text = "utility = {\n  a  = 1,\n  if = 2\n}\n"
    assert format_policy(text, "p.fair") == text


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: TIDY.replace("2%", "3%"),
        lambda text: TIDY.replace("# between", ""),
        lambda text: TIDY.replace("[1,", '["1",'),
        lambda text: text + "\n",
    ],
    ids=["a limit", "a comment", "a kind of value", "never settles"],
)
def test_a_faulty_layout_is_never_written(monkeypatch, damage):
    monkeypatch.setattr(formatter, "_lay_out", lambda text, file: damage(text))
    path = write("p.fair", MESSY)
    assert "unformattable" in run("fmt", path).err
    assert path.read_text("utf-8") == MESSY


def test_formatting_loads_nothing_heavy():
    write("p.fair", MESSY.replace("“deny”", "deny"))
    script = "import sys; from fairspec.cli import main; main(['fmt', 'p.fair']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split()
    assert "lark" in loaded
    assert not {"numpy", "pydantic", "pluggy", "duckdb"} & set(loaded)
