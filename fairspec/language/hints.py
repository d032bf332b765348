"""A mistake of syntax -> what its author probably meant, judged by the text on each side of it."""

import re
from collections.abc import Collection

from fairspec.diagnostics import suggest

_REFERENCE = (
    "write `against reference`, or `above` or `below reference`, "
    "and name the value in its group, as in `group race { reference = white }`"
)
_ORDER = (
    "a rule's clauses come in this order: `across`; `against`, `above` or `below reference`; "
    "one of `given`, `adjusting for` and `paired by`; `per`; `where`"
)
_COMMENT = "start a comment with `#`"
_NEEDS_QUOTES = "a value with spaces or signs needs quotes"

# Each entry has a pattern for the end of the text before the mistake, one for the text from it on, and the hint.
_ANYWHERE = [
    (r"\d", r",\d", "write decimals with a point, as in 0.5, and thousands with no comma"),
    (r"\d", r"[/.-]\d+[/.-]\d", "write a date as 2027-06-30"),
    (r"\d/\d+", r"/\d", "write a date as 2027-06-30"),
    (r"[^\W\d]\w*", r"\.\w", 'a name with a dot in it needs quotes, as in "yrs.service"'),
    (r"", '"', "this quote is not closed on its line"),
    (r"\s", r"//|/\*|-- ", _COMMENT),
    (r"", r";\s*$", "a statement ends with its line, and needs no `;`"),
    (r"\s", "&", "write `and`"),
    (r"\s", r"\|", "write `or`"),
    (r"", "≥|=>", "write `>=`"),
    (r"", "≤|=<", "write `<=`"),
    (r"", "≠", "write `!=`"),
    (r"^import\s+", "", 'put the file in quotes, as in `import "company.fair"`'),
    (r"(?:[{,]|\n)\s*\w+\s*", ":", "write `=`"),
    (r"\b(?:where|if|and|or|not)\s+\S+\s+", r"is\b", "compare with `==` or `!=`, as in `race != blank`"),
    (r"", "=", f"compare with `==`, `<=` or `>=`; {_NEEDS_QUOTES}"),
]
_IN_A_RULE = [
    ("", r"adjusting\b(?!\s+for\b)", "write `adjusting for` before the controls"),
    ("", r"paired\b(?!\s+by\b)", "write `paired by` before the column that says which rows are one case"),
    (r"\bpaired\s+by\s+\S+\s*", ",", "`paired by` takes one column"),
    ("", r"(?:above|below)\b(?!\s+reference\b)", _REFERENCE),
    (r"", r"(?:across|against|above|below|given|adjusting|paired|per|where)\b", _ORDER),
    (r"\bagainst\s+", "", _REFERENCE),
    (r"\blast\s+\d+\s+", r"\w", "the period comes first, as in `per month last 6`"),
    (r"", r"last\b", "`last` counts periods, so it follows `per`, as in `per month last 6`"),
]
_WHERE_ACCEPTED = [
    ("AGAINST", r"(?:vs|versus|compared|relative)\b", _REFERENCE),
    ("_ACROSS", r"(?:by|between|among|for)\b", "write `across` before the groups"),
    (
        "GIVEN",
        r"(?:controlling|adjusted|within)\b",
        "write `given` to compare within strata, or `adjusting for` to compare by regression",
    ),
]
_IN_A_LIST = {
    "across": "put `,` between groups to compare each, or `*` to intersect them; a name with spaces needs quotes",
    "per": "put `,` between names; a name with spaces needs quotes",
    "adjusting": "put `,` between controls; a name with spaces needs quotes",
    "given": "put `,` between columns; a name with spaces needs quotes",
}


def statement_hint(line: str, first: str, keywords: Collection[str], joining: Collection[str]) -> str:
    """Explain a line whose `first` word starts no statement."""
    from fairspec.language.blocks import home_of  # `fmt` needs no pydantic otherwise

    if re.match(rf"\s*{re.escape(first)}\s*=(?!=)", line) and (home := home_of(first)):
        return f"this key belongs in a block: `{home} {{ {line.partition('#')[0].strip()[:80]} }}`"
    if re.match(r"([<=>|])\1{6}", line):
        return "git left this line in a merge conflict: keep one side, and delete the marks"
    if line.lstrip().startswith(("//", "/*", "--")):
        return _COMMENT
    return "indent a line that continues a statement" if first in joining else suggest(first, keywords)


def syntax_hint(before: str, after: str, accepted: Collection[str], words: Collection[str]) -> str:
    """`before` is the statement up to the mistake. The terminals `accepted` may come next, and spell these `words`."""
    before = before.lstrip()
    is_rule = bool(re.match(r"(?:require|warn|report)\b", before))
    for ending, start, hint in (*_IN_A_RULE * is_rule, *_ANYWHERE):
        if re.match(start, after) and re.search(rf"(?:{ending})\Z", before):
            return hint
    for terminal, start, hint in _WHERE_ACCEPTED:
        if terminal in accepted and re.match(start, after):
            return hint
    if (word := re.match(r"[^\W\d]+", after)) and (close := suggest(word[0], words)).startswith("did"):
        return close
    clauses = re.findall(r"\b(across|given|adjusting|per|where)\b", before) if is_rule else []
    return _IN_A_LIST.get(clauses[-1], _NEEDS_QUOTES) if clauses else _NEEDS_QUOTES
