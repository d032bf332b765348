"""Who receives a kind of pay, and who makes up a pay band. Suffix c is the cell."""

from collections import ChainMap
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from fairspec.sdk.criteria import Clause, Criterion, Needs
from fairspec.sdk.statistics import Level, Statistic, forms

if TYPE_CHECKING:
    from fairspec.sdk.series import Series
    from fairspec.sdk.tables import Tally


class ShareReceiving(Statistic):
    """The share of people whose amount is above 0."""

    of: str

    @property
    def words(self) -> str:
        return f"share receiving `{self.of}`"

    @property
    def reads_outcomes(self) -> bool:
        return False

    @property
    def needs(self) -> Needs:
        return Needs(decision=False, value="column", column=self.of, edges=(0.0,))

    def supports(self, clause: Clause) -> bool:
        return clause not in ("any", "probabilities") and super().supports(clause)

    def series(self, tally: "Tally") -> Iterable["Series"]:
        from fairspec.sdk.series import Series
        from fairspec.sdk.tables import Axis

        ranges = tally.axes[Axis.SCORE]
        receives_c = ranges.each([float(least > 0) for least, _ in ranges.values])
        return [Series(self.words, tally, receives_c, is_rate=True)]


class HeadcountShare(Level):
    """Each group's share of all the people."""

    words: ClassVar[str] = "share of the headcount"
    worsens_with_groups: ClassVar[bool] = False

    @property
    def reads_outcomes(self) -> bool:
        return False

    @property
    def needs(self) -> Needs:
        return Needs(decision=False)

    def supports(self, clause: Clause) -> bool:
        return clause == "across"

    def series(self, tally: "Tally") -> Iterable["Series"]:
        """Everyone counts towards each group's rate, so the tally is repeated once for each group."""
        import numpy as np

        from fairspec.sdk.series import Series
        from fairspec.sdk.tables import Axis, Coded, Tally

        groups = tally.axes[Axis.GROUP]
        own = tally.onto(Axis.GROUP)
        rated_c, cell_c = np.divmod(np.arange(len(groups.values) * len(own)), len(own))
        sums = {name: sum_c[cell_c] for name, sum_c in own.sums.items()}
        is_member_c = own.axes[Axis.GROUP].code_c[cell_c] == rated_c
        repeated = Tally({Axis.GROUP: Coded(rated_c, groups.values)}, sums)
        return [Series(self.words, repeated, is_member_c.astype(float), is_rate=True)]


_RECEIVING: Any = forms("share_receiving", ShareReceiving)  # type: ignore[type-abstract]
CRITERIA: Mapping[str, type[Criterion]] = ChainMap({"headcount_share": HeadcountShare}, _RECEIVING)
