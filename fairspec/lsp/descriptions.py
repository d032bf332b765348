"""A symbol -> what it means, in Markdown."""

import inspect
import re

from fairspec import registry
from fairspec.diagnostics import listing
from fairspec.guards.table import GUARDS
from fairspec.language.analysis import Symbol
from fairspec.language.blocks import keys_of
from fairspec.measure.criteria import Criterion


def describe(symbol: Symbol) -> str | None:
    if symbol.kind == "criterion":
        known = registry.supplied("criteria")
        return _criterion(symbol.name, *known[symbol.name]) if symbol.name in known else None
    if symbol.kind == "guard":
        guard = GUARDS.get(symbol.name)
        return f"The guard `{guard.name}`\n\n{guard.test} {guard.effect.value}" if guard else None
    # A longer fence than any in the statement keeps the author's text from being read as Markdown.
    fence = "```" + max(re.findall("`+", symbol.source), key=len, default="")
    return f"{fence}fair\n{symbol.source}\n{fence}" if symbol.source else None


def meaning(kind: type[Criterion]) -> str:
    return inspect.cleandoc(kind.__doc__ or "")


def _criterion(name: str, plugin: str, kind: type[Criterion]) -> str:
    facts = [f"A {kind.unit}, bounded with {' or '.join(f'`{direction}`' for direction in kind.directions)}."]
    if kind.grouped:
        facts.append("It needs `across`.")
    if arguments := keys_of(kind):
        facts.append(f"It takes {listing(arguments)}.")
    return "\n\n".join(filter(None, [f"`{name}`, from the plugin `{plugin}`", meaning(kind), " ".join(facts)]))
