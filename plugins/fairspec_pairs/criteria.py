"""The criterion `flip_rate`. Its arithmetic is in `flips`, which loads only when something is measured."""

from typing import TYPE_CHECKING, ClassVar

from fairspec.sdk.criteria import Clause, Context, Criterion, Measurement

if TYPE_CHECKING:
    from fairspec.sdk.tables import Counts, Tally


class FlipRate(Criterion):
    """The chance that one case gets different decisions in two groups, for the two that differ most."""

    words: ClassVar[str] = "flip rate"
    needs_pairs: ClassVar[bool] = True
    worsens_with_groups: ClassVar[bool] = True

    @property
    def reads_outcomes(self) -> bool:
        return False

    def supports(self, clause: Clause) -> bool:
        return clause in ("across", "against reference", "paired by")

    def measure(self, counts: "Counts", context: Context) -> Measurement:
        return self.unknown(context, "Counts do not say which rows are one case.")

    def measure_tally(self, tally: "Tally", context: Context) -> Measurement:
        from fairspec_pairs.flips import measure_flips

        return measure_flips(tally, context)
