"""The roles of a table's columns -> the text of a commented policy."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from fairspec.core.text import fold
from fairspec.core.wording import percent
from fairspec.diagnostics import error, printable
from fairspec.language.formatter import format_policy
from fairspec.language.words import spell
from fairspec.starter.decisions import Decision, decision_of
from fairspec.starter.declarations import as_list, as_value, column_lines, group_line, totals, unknown_groups
from fairspec.starter.roles import Roles
from fairspec.starter.survey import Contents, Survey

_UNKNOWN_SHARES = (0.05, 0.1, 0.15, 0.2)  # past the last, only the author can say that the rest will do
_ROLE_OF_KEY = {"prediction": "decision", "scores": "decision", "count": "count", "total": "total"}
_GUESS = "  # a guess"


@dataclass(frozen=True)
class Draft:
    roles: Roles
    decision: Decision | None
    groups: Sequence[Contents]
    outcome: Contents | None
    amount: Contents | None
    count: Contents | None

    @classmethod
    def of(cls, roles: Roles, survey: Survey) -> "Draft":
        """Raise `InputError` if the table lacks what a role needs."""
        names = [column.name for column in survey.columns(roles.columns)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise error("usage", f"`{twice[0]}` is named twice", hint="give each column one role")
        outcome = survey.column(roles.outcome) if roles.outcome else None
        amount = survey.column(roles.amount) if roles.amount else None
        count = survey.column(roles.count) if roles.count else None
        predicted = None if roles.decision or not amount else outcome
        for column in filter(None, [amount, count, predicted]):
            if not column.numbers:
                raise error("bad-value", f"`{column.name}` must hold numbers, and it holds {column}")
        if not roles.decision and (roles.favourable or roles.total or (outcome and not amount)):
            message = "`--favourable`, `--outcome` and `--total` are about a decision"
            raise error("usage", message, hint="add `--decision`; for a model that predicts a number, add `--amount`")
        decision = decision_of(roles, survey) if roles.decision else None
        return cls(roles, decision, survey.columns(roles.groups), outcome, amount, count)

    @property
    def guessed(self) -> list[str]:
        has_guessed_cut_off = self.decision and self.decision.is_guess
        return list(dict.fromkeys([*self.roles.guessed, *(["decision"] if has_guessed_cut_off else [])]))

    @property
    def _predicted_amount(self) -> Contents | None:
        """An amount beside an outcome, with no decision, is a model's prediction of that outcome."""
        return self.amount if self.outcome and not self.decision else None

    def text(self, whereabouts: Mapping[str, str], columns: Sequence[str] | None) -> str:
        """`whereabouts` are the entries of `data` that say where it is. `columns` stand in for a missing header."""
        entries = {key: spell(text) for key, text in whereabouts.items()}
        if columns:
            entries["columns"] = as_list(columns)
        paragraphs = ["fairspec 1"], self._data(entries), self._values(), self._groups(), *self._rules()
        return format_policy("\n\n".join("\n".join(lines) for lines in paragraphs), "<draft>")

    def _data(self, whereabouts: Mapping[str, str]) -> Iterator[str]:
        entries = {**whereabouts, **(self.decision.entries if self.decision else {})}
        read = {"prediction": self._predicted_amount, "outcome": self.outcome, "count": self.count}
        entries |= {key: spell(column.name) for key, column in read.items() if column}
        yield "data {"
        for key, value in entries.items():
            role = "decision" if key == "count" and self.roles.total else _ROLE_OF_KEY.get(key)
            yield f"{key} = {value}{_GUESS if role in self.guessed else ''}"
        if self.guessed:
            yield "\n# No rule can pass while this line stands. Check each guess, and then delete it."
            yield f"unconfirmed = {as_list(self.guessed)}"
        yield "}"
        if self.decision and (favourable := self.decision.favourable):
            yield f"\nfavourable = {as_list(favourable) if favourable[1:] else as_value(favourable[0])}"

    def _values(self) -> Iterator[str]:
        if decision := self.decision:
            for column in decision.read:
                yield from column_lines(column, holds_labels=column.values == decision.labels)
        if self.outcome:
            yield from column_lines(self.outcome, holds_labels=self.outcome.is_category and bool(self.decision))
        for column in filter(None, [self.amount, self.count]):
            yield from column_lines(column, holds_labels=False)

    def _groups(self) -> Iterator[str]:
        for group in self.groups:
            yield group_line(group) + (_GUESS if "groups" in self.guessed else "")
        share = max(
            (group.blanks + sum(map(group.counts.__getitem__, unknown_groups(group)))) / group.rows
            for group in self.groups
        )
        if share:
            allowed = next((step for step in _UNKNOWN_SHARES if share <= step), _UNKNOWN_SHARES[0])
            yield f"\n# Up to {percent(share)} of the rows have no group. With more than this, a rule is undecided."
            yield f"evidence {{ max_unknown = {allowed:.0%} }}"

    def _rules(self) -> Iterator[list[str]]:
        yield ["# The limits below are conventions. Choose your own before you rely on a verdict."]
        if self.decision:
            yield from self._decision_rules(self.decision)
        if self._predicted_amount and self.outcome:
            comment = "# No group's mean absolute error is over 1.25 times another's."
            yield [
                comment,
                self._rule("equal_errors: absolute_error_ratio >= 80%", self._predicted_amount, self.outcome),
            ]
        if self.amount and min(self.amount.numbers) >= 0:
            comment = f"# Each group's mean `{self.amount.name}` is at least 95% of the highest."
            yield [comment, self._rule(f"equal_means: mean_ratio(of = {spell(self.amount.name)}) >= 95%", self.amount)]
        elif self.amount:
            comment = f"# The groups' means of `{self.amount.name}` differ by at most 0.2 standard deviations."
            yield [comment, self._rule(f"equal_means: smd(of = {spell(self.amount.name)}) <= 0.2", self.amount)]

    def _decision_rules(self, decision: Decision) -> Iterator[list[str]]:
        four_fifths = "# Each group gets the favourable decision at least 80% as often as any other."
        if decision.favourable:
            yield [four_fifths, self._rule("four_fifths: impact_ratio >= 80%", *decision.read)]
        elif len(decision.labels) == 2 and all(printable(label) == label for label in decision.labels):
            lines = [four_fifths, "# Both decisions are judged, since none was named favourable. Keep the one that is."]
            for name, label in zip(_name_parts(sorted(decision.labels)), sorted(decision.labels)):
                demand = f"four_fifths_{name}: impact_ratio(label = {as_value(label)}) >= 80%"
                lines.append(self._rule(demand, *decision.read))
            yield lines
        else:
            comment = "# Each decision's rate differs between groups by at most 10 points."
            yield [comment, self._rule("parity: selection_gap <= 10%", *decision.read)]
        if self.outcome and set(map(fold, decision.labels)) <= set(map(fold, self.outcome.values)):
            comment = "# People with the same outcome are recognised about as often in each group."
            yield [comment, self._rule("equal_opportunity: tpr_gap <= 5%", self.outcome, *decision.read)]
        elif self.outcome:
            yield [
                "# No rule reads the outcomes, since their labels differ from the decisions'. To match them, write",
                f"# in `data`: outcome = LABEL if {spell(self.outcome.name)} == VALUE else OTHER_LABEL",
            ]

    def _rule(self, demand: str, *read: Contents) -> str:
        """A rule leaves out the rows that lack what it reads, and those that are totals of other rows."""
        columns = [*read, *filter(None, [self.count])]
        tests = [f"{spell(column.name)} != blank" for column in columns if column.blanks or column.markers]
        tests += [f"{spell(group.name)} != {as_value(total)}" for group in self.groups for total in totals(group)]
        rule = f"require {demand} across {', '.join(spell(group.name) for group in self.groups)}"
        return f"{rule}\n  where {' and '.join(tests)}  # the report counts the rows left out" if tests else rule


def _name_parts(labels: Sequence[str]) -> Sequence[str]:
    """Return what sets the names of two labels' rules apart."""
    parts = [re.sub(r"\W", "_", label) for label in labels]
    return parts if len(set(map(fold, parts))) == len(parts) else ("first", "second")
