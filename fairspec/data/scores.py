"""The score columns: which label each is for, and whether its values can be trusted."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

from fairspec.core import limits
from fairspec.core.expressions import Blank, Column, Expr, Number, argmax, case, first_of, total
from fairspec.core.queries import Source
from fairspec.core.tables import BoolArray
from fairspec.core.text import fold, tidy
from fairspec.data.cells import Cells
from fairspec.data.names import Named
from fairspec.data.variables import Variable
from fairspec.diagnostics import error, listing
from fairspec.language.words import Word, span_of

_ROUNDING_EACH = 0.005  # how far a score that is rounded to two decimals moves the sum
_LEAST_TOLERANCE = 0.02
_MOST_TOLERANCE = 0.05
_ADDING_ERROR = 1e-6  # so that four scores which sum to 0.98 are within 0.02, in 32 bits too
_STRAY_SHARE = 0.1  # a column with fewer values than this outside 0 to 1 holds damaged probabilities
_SOUND = -1


def matching_columns(source: Source, pattern: Word, slot: str) -> dict[str, str]:
    """Return the columns that a pattern such as `p_{label}` matches, by what stands in its slot."""
    before, after = (re.escape(re.sub(r"\s+", " ", part)) for part in pattern.strip().split(slot))
    matches = (re.fullmatch(f"{before}(.+){after}", tidy(name), re.IGNORECASE) for name in source.columns)
    if not (found := {match[1]: match[0] for match in matches if match}):
        message = f"{source.name} has no column like `{pattern}`"
        raise error("unknown-column", message, pattern.span, f"its columns are {listing(source.columns, 14)}")
    return found


def score_columns(source: Source, scores: Word | Mapping[Word, Word], labels: Sequence[str] | None) -> dict[str, str]:
    """Return label -> column name, in the order of `labels` or else of the data."""
    found: dict[str, str] = (
        matching_columns(source, scores, "{label}") if isinstance(scores, str) else dict(scores.items())
    )
    if labels is not None:
        by_fold = {fold(label): column for label, column in found.items()}
        found = {label: by_fold[fold(label)] for label in labels if fold(label) in by_fold}
        if len(found) < len(labels) and (len(found), len(labels)) != (1, 2):
            missing = next(label for label in labels if label not in found)
            column = f" `{scores.replace('{label}', missing)}`" if isinstance(scores, str) else ""
            message = f"{source.name} has no score column{column} for label `{missing}`"
            raise error("unknown-column", message, span_of(scores) or span_of(missing))
    if len(found) > limits.LABELS:
        raise error(
            "too-large", f"{source.name} has scores for {len(found):,} labels, and the limit is {limits.LABELS}"
        )
    return found


@dataclass(frozen=True)
class Scores:
    """A number for each label. With one, it is the score of one of two labels."""

    labels: tuple[str, ...]
    numbers: tuple[Number, ...]

    @property
    def columns(self) -> list[Column]:
        return [number.column for number in self.numbers]

    @cached_property
    def _flaws(self) -> list[tuple[Expr, Column | None, str]]:
        """Each flaw's test, column and wording. Those from the negative scores on matter only for probabilities."""
        numbers = self.numbers
        flaws: list[tuple[Expr, Column | None, str]] = [(Blank(x.column), x.column, "is blank") for x in numbers]
        flaws += [(x.missing, x.column, "is not a number") for x in numbers]
        flaws += [(x < 0, x.column, "has a negative score") for x in numbers]
        if len(numbers) == 1:
            return [*flaws, (numbers[0] > 1, numbers[0].column, "has a score above 1")]
        listed = listing(column.name for column in self.columns)
        return [*flaws, (~numbers[0].missing, None, f"the scores in {listed} are far from summing to 1")]

    @cached_property
    def keys(self) -> tuple[Expr, ...]:
        rounding = _ROUNDING_EACH * len(self.numbers)
        tolerance = min(_MOST_TOLERANCE, max(_LEAST_TOLERANCE, rounding)) + _ADDING_ERROR
        if len(self.numbers) == 1:
            sound = (self.numbers[0] >= 0) & (self.numbers[0] <= 1)
        else:
            sound = reduce(Expr.__and__, (x >= 0 for x in self.numbers), abs(total(self.numbers) - 1) <= tolerance)
        return (case([(sound, _SOUND)], first_of(*(test for test, _, _ in self._flaws))),)

    def are_probabilities(self, cells: Cells, among_c: BoolArray) -> bool:
        """False for a lone column on another scale, such as a risk score from 1 to 10."""
        rows_c = cells.rows_c * among_c
        outside = rows_c[cells.codes(self.keys[0]) >= 2].sum()
        return len(self.numbers) > 1 or outside <= _STRAY_SHARE * rows_c.sum()

    def validate(self, cells: Cells, among_c: BoolArray, probabilities: bool = True) -> None:
        flaw_c = cells.codes(self.keys[0])
        hint = "scores are probabilities; one on another scale suits only a threshold, `auc`, or `fit` with outcomes"
        for at, (_, column, problem) in enumerate(self._flaws if probabilities else self._flaws[:2]):
            cells.refuse(
                among_c & (flaw_c == at), "bad-score", column, problem, hint if at >= 2 * len(self.numbers) else None
            )

    def all_labels(self, known: Sequence[str]) -> tuple[str, ...]:
        """Return the labels in the columns' order. A lone score's other label is the other one in `known`."""
        if len(self.labels) > 1:
            return self.labels
        others = [label for label in known if fold(label) != fold(self.labels[0])]
        if len(others) != 1:
            found = f"the labels are {listing(known)}" if known else "nothing names the other"
            message = f"one score column, for `{self.labels[0]}`, serves exactly two labels, and {found}"
            raise error("bad-score", message, hint="declare `labels`, or give a score for each label")
        return self.labels[0], others[0]


@dataclass(frozen=True)
class Highest(Variable):
    """The label with the highest score. A lone score wins only above one half.

    Its other label is one of `labels` or, with none, of the `outcomes`.
    """

    scores: Scores
    labels: Sequence[str]
    outcomes: Variable | None

    @cached_property
    def keys(self) -> tuple[Expr, ...]:
        numbers = self.scores.numbers
        highest = argmax(numbers) if numbers[1:] else first_of(numbers[0] > 0.5)
        return highest, *self.scores.keys, *(self.outcomes.keys if self.outcomes else ())

    def read(self, cells: Cells, among_c: BoolArray) -> Named:
        self.scores.validate(cells, among_c)
        known = self.labels
        if self.outcomes:
            known = self.outcomes.peek(cells).among(among_c if among_c.any() else cells.all_c)
        return Named(cells.codes(self.keys[0]), self.scores.all_labels(known))
