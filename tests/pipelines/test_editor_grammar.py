import json
import re

from fairspec.language.parser import KEYWORDS, WORDS, lark
from support import ROOT

PATTERNS = json.loads((ROOT / "editors" / "vscode" / "fair.tmLanguage.json").read_text("utf-8"))["patterns"]


def scopes(line):
    """Colour a line as TextMate does: at each place, the first pattern that matches wins."""
    at, found = 0, {}
    while at < len(line):
        matches = ((pattern, re.compile(pattern["match"]).match(line, at)) for pattern in PATTERNS)
        pattern, match = next(((pattern, match) for pattern, match in matches if match), ({}, None))
        for group, capture in pattern.get("captures", {"0": pattern} if match else {}).items():
            found[match[int(group)]] = capture["name"].removesuffix(".fair")
        at = match.end() if match else at + 1
    return found


def test_each_kind_of_token_has_the_grammars_own_pattern():
    matches = {pattern["match"] for pattern in PATTERNS}
    for name in ("COMMENT", "STRING", "NAME", "DATE", "NUMBER", "OPERATOR"):
        theirs = lark().get_terminal(name).pattern.value
        assert {theirs, theirs.replace("\n", r"\n")} & matches, name


def test_the_keywords_and_marks_are_exactly_the_grammars():
    literals = {terminal.pattern.value for terminal in lark().terminals if terminal.pattern.type == "str"}
    listed = {
        pattern["name"]: set(words[1].split("|"))
        for pattern in PATTERNS
        if "name" in pattern and (words := re.search(r"\(\?:([a-z|]+)\)", pattern["match"]))
    }
    assert listed["keyword.control.fair"] == set(filter(str.isalpha, literals)) == set(KEYWORDS)
    assert {*WORDS, "FILTER"} == {
        terminal.name for terminal in lark().terminals if re.match(r"[a-z]+\(", terminal.pattern.value)
    }
    clauses = scopes("across any 2 of [a] against reference given b per week last 4 where if else or and not in")
    clauses |= scopes("above reference below reference adjusting for a paired by b")
    coloured = {word for text, scope in clauses.items() if "operator.word" in scope for word in text.split()}
    assert coloured == set(WORDS.values()) - {"recode"}
    assert all(scopes(literal) for literal in literals)


def test_a_rule_is_coloured_by_its_parts():
    found = scopes('warn gap: tpr_gap(label = "a # b") <= 4/5 across order where day > 2027-01-01 # why')
    assert [found[text] for text in ("warn", "gap", "tpr_gap", "label", '"a # b"', "4/5")] == [
        "keyword.control",
        "entity.name.function",
        "support.function",
        "variable.other.property",
        "string.quoted",
        "constant.numeric",
    ]
    assert [found[text] for text in ("across", "order", "2027-01-01", "# why")] == [
        "keyword.operator.wordlike",
        "meta.name",
        "constant.other.date",
        "comment.line.number-sign",
    ]


def test_a_clause_word_that_serves_as_a_name_is_coloured_as_one():
    found = scopes("  across any, last where given in [per] and reference == of")
    assert {found[word] for word in ("any", "last", "given", "per", "reference", "of")} == {"meta.name"}
