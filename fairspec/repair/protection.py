"""`protect`: a repair may not read a protected group, by any road."""

from collections.abc import Iterable, Mapping

from fairspec.core.text import fold
from fairspec.diagnostics import InputError, error
from fairspec.language.policy import Policy
from fairspec.language.words import Word, span_of


def reads_protected(policy: Policy, group: Word, how: str) -> InputError:
    hint = "name the columns that a decision may read, such as `repair { sees = [income] }`, or none with `sees = []`"
    hint = hint if policy.repair.sees is None else "leave it out of `sees`, `reasons`, the scores and the id"
    return error("protected", f"the repair {how}, and `{group}` is protected", span_of(group), hint)


def refuse_protected(policy: Policy, header: Iterable[str], read: Iterable[str]) -> None:
    """`read` are the columns on which decisions depend."""
    protected = policy.protected_columns(header)
    for column in read:
        if group := protected.get(fold(column)):
            raise reads_protected(policy, group, f"reads the column `{column}`")


def refuse_protected_copies(policy: Policy, copies: Mapping[str, str]) -> None:
    """`copies` maps each group that a repair's fit found among its inputs to that input."""
    protected = policy.protected_columns()
    for name, column in copies.items():
        if group := protected.get(fold(name)):
            raise reads_protected(policy, group, f"reads `{column}`, which is a copy of `{name}`")
