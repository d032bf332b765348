"""The words that a report uses for a policy's people, groups, columns and conditions."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fairspec.core.text import fold
from fairspec.core.wording import named, people

Json = Mapping[str, Any]

EVERYONE = "everyone"
_PLURALS = {"person": "people", "row": "rows", "event": "events"}
# These lists choose only between wordings that are all true.
_ADJECTIVES = re.compile(
    r"\b(female|male|non-?binary|black|white|asian|hispanic|latin[aox]|native|indigenous|american|islander|mixed|"
    r"multiracial|married|unmarried|disabled|older|younger)\b"
)
_PARTICIPLES = {
    **{verb: f"{verb}d" for verb in ("approve", "decline", "hire", "invite", "promote", "release")},
    **{verb: f"{verb}ed" for verb in ("accept", "grant", "reject", "select")},
    "admit": "admitted",
    "deny": "denied",
}
_NOUNS = ("women", "men")
_MEANINGLESS_ALONE = ("yes", "true", "false", "other", "none", "unknown", "high", "low")
_WORDS = re.compile(r"[^\W\d_]{3}[^\W\d_]*([ -][^\W\d_]+)*")

_TOKEN = re.compile(r"""\s*("[^"]*"|'[^']*'|percentile\([^)]*\)|not in\b|[=!<>]=|[<>()\[\],]|[^\s=!<>()\[\],]+)""")
_OPERATORS = {
    "==": "is",
    "!=": "is not",
    "<": "is below",
    "<=": "is at most",
    ">": "is above",
    ">=": "is at least",
    "in": "is one of",
    "not in": "is none of",
}
_OPPOSITES = (("==", "!="), ("<", ">="), (">", "<="), ("in", "not in"))
_OPPOSITE = dict(_OPPOSITES) | {second: first for first, second in _OPPOSITES}
_CONNECTIVES = ("and", "or", "not", "(", ")", ",", "blank")
_GENERAL_WORD = re.compile(r"(?P<name>(`+).*?\2)|\b(?P<article>an? )?(?P<word>events?|people|person)\b")


@dataclass(frozen=True)
class Terms:
    """`wording` is the policy's block of that name, and `derivation` says how it reads the data."""

    wording: Json
    derivation: Json

    @classmethod
    def of(cls, report: Json) -> "Terms":
        return cls(report.get("wording", {}), report.get("derivation", {}))

    def noun(self, kind: str, count: float = 2) -> str:
        """Return the word for so many of `person`, `row` or `event`."""
        key = kind if count == 1 else _PLURALS[kind]
        return str(self.wording.get(key) or key)

    def counted(self, count: float, kind: str = "person") -> str:
        """Such as "1,200 applicants"."""
        return f"{people(count)} {self.noun(kind, count)}"

    @property
    def head(self) -> str:
        """What a count of heads is of: `person`, or `row` if a row is no person and no `id` says whose it is."""
        return "row" if "row" in self.wording and "id" not in self.derivation else "person"

    def own(self, kind: str, name: str | None) -> str | None:
        """Return the policy's words for an entry of one of its maps, such as `labels` or `columns`, if it has any."""
        entries = self.wording.get(kind, {}).items()
        return next((words for known, words in entries if name is not None and fold(known) == fold(name)), None)

    def verb(self, label: str | None) -> str | None:
        """Return a decision as it completes "applicants were …". A label such as `hired` needs no wording."""
        word = fold(label or "")
        return self.own("labels", label) or (word if re.fullmatch(r"[a-z]{3,}ed", word) else _PARTICIPLES.get(word))

    def column(self, name: str) -> str:
        return self.own("columns", name) or name.replace("_", " ")

    def is_favourable(self, label: str) -> bool:
        favourable = fold(self.derivation.get("favourable", ""))
        return fold(label) in (favourable, *favourable.split(" or "))

    def control(self, name: str) -> str | None:
        """Return the words for a column as a regression takes it, as `log(income)`, if they are not just its name."""
        if found := re.fullmatch(r'(log|square)\("?(.*?)"?\)', name):
            return f"{self.column(found[2])} ({'counted in doublings' if found[1] == 'log' else 'squared'})"
        return self.own("columns", name)

    def reworded(self, text: str) -> str:
        """Put the policy's words for people and events into a criterion's text. `Names` stay as they are."""

        def own(found: re.Match[str]) -> str:
            word = self.wording.get(found["word"], found["word"])
            return with_article(word) if found["article"] else str(word)

        return _GENERAL_WORD.sub(lambda found: found["name"] or own(found), text)

    def who(self, group: str, across: Sequence[str]) -> str:
        """Name a group's members: "Black applicants", "the `north` group" or "patients whose age is `62+`"."""
        if not across:
            return EVERYONE
        values = group.split(" × ") if len(across) > 1 else [group]
        noun = self.noun("person")
        is_wordy = all(_WORDS.fullmatch(value) and fold(value) not in _MEANINGLESS_ALONE for value in values)
        if fold(group) in _NOUNS:
            return group
        if is_wordy and "people" in self.wording and all(_ADJECTIVES.search(fold(value)) for value in values):
            sex_last = sorted(values, key=lambda value: fold(value) in ("female", "male"))
            return f"{' '.join(sex_last)} {noun}"
        if (is_wordy and "people" not in self.wording) or len(values) != len(across):
            return f"the {named(group)} group"
        clauses = (f"{self.column(name)} is {named(value)}" for name, value in zip(across, values))
        return f"{noun} whose {' and '.join(clauses)}"

    def condition(self, text: str) -> str:
        """Word a policy's condition: `age >= 18` becomes "`age` is at least `18`"."""
        return self._worded(_tokens(text))

    def unmet_condition(self, text: str) -> str:
        """Word the opposite of a condition: `status != withdrew` becomes "`status` is `withdrew`"."""
        tokens = _tokens(text)
        if {"or", "not"}.isdisjoint(tokens):
            return self._worded([(_OPPOSITE | {"and": "or"}).get(token, token) for token in tokens])
        return f"they do not meet the condition that {self._worded(tokens)}"

    def _worded(self, tokens: Sequence[str]) -> str:
        words = " ".join(self._word(token) for token in tokens if token not in ("[", "]"))
        return words.replace("( ", "(").replace(" )", ")").replace(" ,", ",")

    def _word(self, token: str) -> str:
        if token in _OPERATORS or token in _CONNECTIVES:
            return _OPERATORS.get(token, token)
        if token == "median":
            return "the median"
        if token.startswith("percentile("):
            return f"percentile {token.removeprefix('percentile(').removesuffix(')')}"
        name = token[1:-1] if token[0] in "\"'" else token
        return self.own("columns", name) or named(name)


def _tokens(condition: str) -> list[str]:
    """A policy's `a not in [b]` arrives as `not a in [b]`, and is turned back."""
    tokens: list[str] = []
    for token in _TOKEN.findall(condition):
        if token == "in" and tokens[-2:-1] == ["not"]:
            tokens[-2:] = tokens[-1], "not in"
        else:
            tokens.append(token)
    return tokens


def with_article(noun: str) -> str:
    return f"{'an' if noun[:1] in 'aeiou' else 'a'} {noun}"


def joined(items: Sequence[str], most: int = 8) -> str:
    """Such as "a, b and c", or "a, b and 7 more"."""
    shown = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most else list(items)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
