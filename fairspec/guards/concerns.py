"""What a guard is, what it reports, and the one place where `accept` is tested."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import Enum

from fairspec.diagnostics import Diagnostic, InputError, Span


class Effect(Enum):
    REFUSED = "The input is refused, with exit code 2."
    UNDECIDED = "A pass becomes undecided, with exit code 3. A failure stands."
    WIDER = "The interval is wider."


@dataclass(frozen=True)
class Guard:
    """One row of the table. `test` says what sets it off and `hint` what to do, as the manual and the editor show.

    A guard that is not `acceptable` has a better way to say what was meant, which its `hint` gives.
    """

    name: str
    effect: Effect
    test: str
    hint: str
    acceptable: bool = True

    def is_on(self, accepted: Collection[str]) -> bool:
        return not (self.acceptable and self.name in accepted)

    @property
    def way_past(self) -> str:
        """The words that tell how to switch it off."""
        return f"add `accept = [{self.name}]` to `data`"

    def found(self, message: str, fix: str | None = None, span: Span | None = None) -> "Concern":
        return Concern(self, message, fix, span)


@dataclass(frozen=True)
class Concern:
    """What a guard found. `message` and `fix` are clauses, with no capital letter or full stop.

    `fix` is a hint that is fitted to this case, in place of the guard's own.
    """

    guard: Guard
    message: str
    fix: str | None = None
    span: Span | None = None

    @property
    def hint(self) -> str:
        fix = self.fix or self.guard.hint
        return f"{fix}; if it is meant, {self.guard.way_past}" if self.guard.acceptable else fix

    @property
    def diagnostic(self) -> Diagnostic:
        return Diagnostic(self.guard.name, self.message, self.span, self.hint)

    def __str__(self) -> str:
        """Two sentences for a report: what was found, and what to do."""
        return " ".join(f"{clause[0].upper()}{clause[1:]}." for clause in (self.message, self.hint))


def standing(concerns: Iterable[Concern], accepted: Collection[str]) -> list[Concern]:
    """Return the concerns that are not accepted, each once."""
    return list(dict.fromkeys(concern for concern in concerns if concern.guard.is_on(accepted)))


def refuse(concerns: Iterable[Concern], accepted: Collection[str]) -> None:
    """Raise one error with every concern that is not accepted."""
    if found := standing(concerns, accepted):
        raise InputError(*(concern.diagnostic for concern in found))
