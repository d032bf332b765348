"""`rising` and `falling`: the inputs whose points must go one way."""

from collections.abc import Sequence
from dataclasses import replace

from fairspec.core.text import fold
from fairspec.data.names import index_of
from fairspec.diagnostics import error
from fairspec.language.policy import Policy
from fairspec.language.words import Word
from fairspec.methods.deciders import Input, Trend
from fairspec.repair.inputs import GroupsInput, InputEntry


def with_trends(policy: Policy, entries: Sequence[InputEntry], labels: Sequence[str]) -> list[Input]:
    """Return what a method is told of each input."""
    inputs = [entry.input for entry in entries]
    rising, falling = policy.repair.rising, policy.repair.falling
    for name in (*rising, *falling):
        if not policy.favourable:
            message = f"nothing says which decision a higher `{name}` should count towards"
            raise error("no-favourable", message, name.span, "name the decision that people want: `favourable = LABEL`")
        favourable = {index_of(label, labels) for label in policy.favourable}
        helps = favourable if name in rising else set(range(len(labels))) - favourable
        j = [fold(one.name) for one in inputs].index(fold(name))
        inputs[j] = replace(inputs[j], trend=Trend(_ranges(policy, name, entries[j]), tuple(sorted(helps))))
    return inputs


def _ranges(policy: Policy, name: Word, entry: InputEntry) -> tuple[int, ...]:
    """Return an input's bins that are ranges of a number, lowest first."""
    group = policy.group(name)
    if isinstance(entry, GroupsInput) and group and group.bins:
        return tuple(b for b, combination in enumerate(entry.bins) if combination.values != [None])
    if not entry.input.rising:
        message = f"`{name}` does not hold numbers, so its points have no order to rise or fall in"
        raise error(
            "bad-value", message, name.span, "take it out of `rising` and `falling`, or code its values as numbers"
        )
    return tuple(range(entry.input.rising))
