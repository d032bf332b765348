"""Which column plays which role in a draft."""

from dataclasses import dataclass

SCORES = "{label}"


@dataclass(frozen=True)
class Roles:
    """Each is a column's name, as the option of `fairspec init` with that name gives it."""

    decision: str | None = None
    """A column, or a pattern such as `p_{label}` for the label with the highest score."""
    favourable: tuple[str, ...] = ()
    """Values of the decision, or one comparison with a score such as `>= 600`."""
    groups: tuple[str, ...] = ()
    amount: str | None = None
    outcome: str | None = None
    count: str | None = None
    total: str | None = None
    """With this, the decision's column holds how many of them were selected."""
    guessed: tuple[str, ...] = ()
    """The names of those fields that nobody has confirmed."""

    @property
    def columns(self) -> list[str]:
        decision = None if self.has_scores else self.decision
        return [*filter(None, [decision, self.amount, self.outcome, self.count, self.total]), *self.groups]

    @property
    def has_scores(self) -> bool:
        return SCORES in (self.decision or "")
