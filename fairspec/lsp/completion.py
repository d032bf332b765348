"""What may be written at a place in a policy."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

from fairspec import registry
from fairspec.core.text import fold
from fairspec.diagnostics import Span
from fairspec.guards.table import ACCEPTABLE, GUARDS
from fairspec.language.analysis import Analysis
from fairspec.language.blocks import BLOCKS, keys_of
from fairspec.language.conditions import Transform
from fairspec.language.consistency import named_labels
from fairspec.language.parser import KEYWORDS, SEVERITIES, WORDS
from fairspec.language.policy import Period
from fairspec.language.words import quote, spell, unquote
from fairspec.lsp.cursor import Bracket, Cursor, cursor_at
from fairspec.lsp.descriptions import meaning
from fairspec.lsp.header import columns

_KEYS_OF_COLUMNS = {
    *("outcome", "prediction", "scores", "id", "weight", "count", "total", "label", "outcome_total"),
    *("prediction_total", "time", "column", "probabilities", "known", "of", "reasons", "join", "sum"),
}
_CLAUSES = ("_ACROSS", "GIVEN", "ADJUSTING", "PAIRED", "PER")
_BEFORE_A_TEST = ("_WHERE", "_IF", "_AND", "_OR", "_NOT")


@dataclass(frozen=True)
class Choice:
    """`text` is the name as a policy writes it."""

    kind: str
    name: str
    text: str
    detail: str = ""


def complete(analysis: Analysis, text: str, line: int, column: int) -> tuple[Span, list[Choice]]:
    """Return the word at this place, and what may stand for it."""
    if not analysis.policy.files:  # a text past the limit on size
        return Span("", line, column, 0), []
    cursor = cursor_at(text, analysis.policy.name, line, column)
    choices: dict[str, Choice] = {}
    for choice in _Completer(analysis, text, cursor).choices():
        if not cursor.in_string:
            choices.setdefault(choice.text, choice)
        elif choice.kind not in ("keyword", "criterion"):
            choices.setdefault(choice.text, replace(choice, text=quote(choice.name)))
    return cursor.span, list(choices.values())


def _names(kind: str, names: Iterable[str]) -> list[Choice]:
    return [Choice(kind, str(name), spell(str(name))) for name in names]


def _keywords(words: Iterable[str]) -> list[Choice]:
    return [Choice("keyword", word, word) for word in words]


def _options(annotation: Any) -> Iterator[str]:
    """Yield the fixed words that a field takes."""
    if annotation is bool:
        yield from ("true", "false")
    for part in get_args(annotation):
        yield from [str(part)] if get_origin(annotation) is Literal else _options(part)


def _parameters(method: str) -> type[BaseModel] | None:
    found = registry.supplied("postprocessors").get(method)
    return found[1]().parameters if found else None


class _Completer:
    def __init__(self, analysis: Analysis, text: str, cursor: Cursor) -> None:
        self.analysis = analysis
        self.text = text
        self.tokens = cursor.tokens
        self.accepted = cursor.accepted
        self.brackets = cursor.brackets

    def choices(self) -> list[Choice]:
        if not self.tokens:
            return _keywords(KEYWORDS if self.accepted else ())
        if self.tokens == ["import"]:
            return self._imports()
        joining = _keywords(word for terminal, word in WORDS.items() if terminal in self.accepted)
        if "NAME" not in self.accepted:
            return joining
        if (in_condition := self._in_condition()) is not None:
            return in_condition + joining
        if self.tokens[0] in SEVERITIES and self.tokens[-2:] in (["log", "("], ["square", "("]):
            return self._columns()
        return (self._in_block() if self.brackets and self.tokens[0] != "labels" else self._in_the_open()) + joining

    def _imports(self) -> list[Choice]:
        own = self.analysis.policy.files[0].path
        beside = [path.name for path in sorted(own.parent.glob("*.fair")) if path != own]
        above = [f"../{path.name}" for path in sorted(own.parent.parent.glob("*.fair")) if path != own]
        packs = [f"pack:{name}" for name in registry.supplied("packs")]
        return [Choice("file", name, quote(name)) for name in [*beside, *above, *packs]]

    def _in_condition(self) -> list[Choice] | None:
        """Return None outside a condition."""
        before = [token for token in self.tokens if token != "("][-1]
        inner = self.brackets[-1] if self.brackets else Bracket("", 0)
        outer_key = self.brackets[0].key if self.brackets else None
        takes_conditions = self.tokens[0] == "stages" or outer_key == "where" or (outer_key == "recode" and inner.key)
        if before.type in _BEFORE_A_TEST or (before == "=" and takes_conditions):
            return self._groups() + self._columns()
        if before.type == "OPERATOR":
            return self._values(self.tokens[-2]) + _keywords(["blank", "median", "percentile"])
        if inner.mark == "[" and self.tokens[inner.at - 1].type == "_IN":
            negated = self.tokens[inner.at - 2].type == "_NOT"
            return self._values(self.tokens[inner.at - 2 - negated]) + _keywords(["blank"])
        return self._labels() if before.type == "_ELSE" else None

    def _in_the_open(self) -> list[Choice]:
        """Outside brackets, the latest keyword says what a name is of."""
        head, last = self.tokens[0], self.tokens[-1]
        if head in SEVERITIES:
            clause = next((t for t in reversed(self.tokens) if t == ":" or t.type in _CLAUSES), None)
            match clause:
                case ":":
                    return self._criteria()
                case "across":
                    return self._groups() + _keywords(["any"] if last == "across" else [])
                case "adjusting":
                    return self._groups() + self._columns() + _keywords(get_args(Transform))
                case "given" | "paired":
                    return self._groups() + self._columns()
                case "per":
                    policy = self.analysis.policy
                    declared = {"stage": policy.stages, "candidate": policy.candidates}
                    words = [*get_args(Period), *(word for word in declared if declared[word])]
                    return _keywords(words) + self._groups() + self._columns()
        match head:
            case "group" | "column":
                return self._columns()
            case "protect":
                return self._groups()
            case "waiver":
                return _names("rule", self.analysis.names("rule"))
            case "favourable" | "labels":
                return self._labels()
            case "prior":
                return _keywords(["uniform"])
        return []

    def _in_block(self) -> list[Choice]:
        head, last, outer, inner = self.tokens[0], self.tokens[-1], self.brackets[0], self.brackets[-1]
        if head in ("utility", "prior", "favourable"):
            return [] if last == "=" else self._labels()
        if self.tokens[outer.at - 1].type == "_OF":
            return self._groups()
        model = self._model()
        if inner.mark == "(" and outer.key == "method":
            outer, model = inner, _parameters(self.tokens[inner.at - 1])
        if inner is not outer and inner.mark == "{" and last != "=":
            return self._keys_of_map(outer.key or "")
        if inner.mark == "[" or last in ("=", "*"):
            return self._values_of(outer.key or "", model)
        written = {key for key, sign in zip(self.tokens, self.tokens[1:]) if sign == "="}
        return _names("key", [key for key in keys_of(model) if key not in written] if model else [])

    def _keys_of_map(self, key: str) -> list[Choice]:
        match key:
            case "scores" | "count" | "labels":
                return self._labels()
            case "rules":
                return _names("rule", self.analysis.names("rule"))
            case "statistics":
                return self._criteria()
            case "columns" | "units" | "wording":
                return self._groups() + self._columns()
        return []

    def _model(self) -> type[BaseModel] | None:
        """Return the model whose fields are the keys of this statement's block or arguments."""
        if self.tokens[0] not in SEVERITIES:
            return BLOCKS.get(str(self.tokens[0]))
        return registry.supplied("criteria").get(str(self.tokens[3]), (None, None))[1]

    def _values_of(self, key: str, model: type[BaseModel] | None) -> list[Choice]:
        head = self.tokens[0]
        match head, key:
            case _, "label" if head in SEVERITIES:
                return self._labels()
            case "data", "accept":
                return [Choice("guard", name, name, GUARDS[name].test) for name in ACCEPTABLE]
            case "repair", "backend":
                return _names("backend", registry.supplied("backends"))
            case "repair", "method":
                return _names("method", registry.supplied("postprocessors"))
            case "repair", "sees" | "rising" | "falling":
                known = self._groups() + self._columns()
                protected = self.analysis.policy.protected_columns(choice.name for choice in known)
                return [choice for choice in known if fold(choice.name) not in protected]
            case "waiver", "across":
                return self._groups()
            case "waiver", "owner":
                limits = self.analysis.policy.waiver_limits
                return _names("owner", [owner for limit in limits for owner in limit.owners or ()])
            case "group", "reference":
                return self._values(self.tokens[1]) or self._listed_values()
        if model is None or key not in model.model_fields:
            return []
        return self._columns() if key in _KEYS_OF_COLUMNS else _keywords(_options(model.model_fields[key].annotation))

    def _criteria(self) -> list[Choice]:
        known = registry.supplied("criteria").items()
        return [Choice("criterion", name, name, meaning(kind).partition("\n")[0]) for name, (_, kind) in known]

    def _groups(self) -> list[Choice]:
        return _names("group", self.analysis.names("group"))

    def _columns(self) -> list[Choice]:
        return _names("column", [*columns(self.analysis, self.text), *self.analysis.names("column")])

    def _labels(self) -> list[Choice]:
        return _names("label", self.analysis.names("label") or named_labels(self.analysis.policy))

    def _values(self, written_name: str) -> list[Choice]:
        name = _unquoted(written_name)
        group, terms = self.analysis.policy.group(name), self.analysis.policy.column(name)
        return _names("value", (group and group.declared_values) or (terms and terms.values) or ())

    def _listed_values(self) -> list[Choice]:
        """Return the `values` of a group that does not parse yet."""
        words = [str(token) for token in self.tokens[2:]]
        rest = words[words.index("values") + 3 :] if "values" in words else []
        listed = rest[: rest.index("]")] if "]" in rest else []
        return _names("value", [_unquoted(token) for token in listed if token != ","])


def _unquoted(written: str) -> str:
    return unquote(written) if written[0] in "\"'“" else str(written)
