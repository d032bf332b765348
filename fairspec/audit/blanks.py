"""Results that are blank because they are still to come: a later stage's, or a recent outcome."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from fairspec.core.tables import BoolArray
from fairspec.core.text import fold
from fairspec.data.cells import Cells
from fairspec.data.comparisons import Judge
from fairspec.data.conditions import Test
from fairspec.diagnostics import InputError
from fairspec.language.policy import Waiver


def read_early(condition: Test, cells: Cells, among_c: BoolArray, to_come: Collection[str]) -> BoolArray:
    """Return the cells that a condition keeps, when it cannot yet call these columns blank."""
    folded = set(map(fold, to_come))

    def can_be_asked(judge: Judge) -> bool:
        asks_for_blanks = any(value.is_keyword("blank") for value in judge.test.values)
        return not (asks_for_blanks and fold(judge.field.column.name) in folded)

    if all(map(can_be_asked, condition.judges.values())):
        return condition.read(cells, among_c)
    return among_c & condition.bounds(cells, can_be_asked)[1]


@contextmanager
def after_waiver(waiver: Waiver | None) -> Iterator[None]:
    """Work on a rule that applies. If a waiver used to set it aside, any refusal says so."""
    try:
        yield
    except InputError as refusal:
        if waiver is None or waiver.terms.applies:
            raise
        ended = f"; the waiver that set `{waiver.rule}` aside ended on {waiver.terms.until}"
        raise InputError(*(replace(one, message=one.message + ended) for one in refusal.diagnostics)) from None
