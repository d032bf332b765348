"""Where a model's thresholds are put. Suffixes: i is the row, and v a distinct value of the column that is cut."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from decimal import ROUND_HALF_EVEN, Context

import numpy as np

from fairspec.core.tables import BoolArray, FloatArray
from fairspec.core.text import fold
from fairspec.language.conditions import Chain, Comparison, rewrite
from fairspec.language.words import Word
from fairspec.studies.alternatives.panel import Panel, values

_SHARES = np.r_[0.01, 0.025, np.arange(1, 20) / 20, 0.975, 0.99]  # of the people lie below each cut-off of a grid
_BEYOND_ALL = 1e30
_NEAR = 0.0005  # of the people may change sides, so that a cut-off has few digits


@dataclass(frozen=True)
class Threshold:
    """One comparison of a chain, and the people who choose. Each cut-off lies strictly between two of their values."""

    panel: Panel
    chain: Chain
    test: Comparison
    value_v: FloatArray
    place_i: np.ndarray
    """Each row's value, or one past the last for a row with no number."""
    weight_i: FloatArray

    @classmethod
    def of(cls, panel: Panel, chain: Chain, test: Comparison) -> "Threshold":
        binder = panel.binder
        number_i, weight_i = values(
            binder.source, [binder.number(test.column), binder.amounts.people * binder.amounts.each]
        )
        weight_i = weight_i * (panel.choosing_i & panel.kept_i)
        number_i = np.where(weight_i > 0, number_i, np.nan).astype(np.float32)  # as any container holds them
        value_v = np.unique(number_i[np.isfinite(number_i)])
        return cls(panel, chain, test, value_v.astype(float), np.searchsorted(value_v, number_i), weight_i)

    def moved(self, cut_off: str) -> Comparison:
        return replace(self.test, values=(Word(cut_off, "number"),))

    def chain_at(self, cut_off: str) -> Chain:
        def move(test: Comparison) -> Comparison:
            return self.moved(cut_off) if test == self.test else test

        return replace(self.chain, conditions=tuple(rewrite(one, move) for one in self.chain.conditions))

    def _share_up_to(self, some_i: BoolArray | bool) -> FloatArray:
        """Return the share of everyone who is among some rows and has each value or less. The last is for any."""
        weight_v = np.bincount(self.place_i, self.weight_i * some_i, len(self.value_v) + 1)
        return np.cumsum(weight_v) / self.weight_i.sum()

    def grid(self) -> list[str]:
        """Return cut-offs that are spread over the people."""
        if len(self.value_v) < 2:
            return []
        after = np.searchsorted(self._share_up_to(True), _SHARES).clip(max=len(self.value_v) - 2)
        return list(dict.fromkeys(map(self._after, np.unique(after))))

    def at_share(self, labels: Collection[str], share: float) -> list[str]:
        """Return the cut-off that gives these labels to nearest this share of the people, if the column has one."""
        if len(self.value_v) < 2:
            return []
        below_v, above_v = (self._share_up_to(self._given_i(labels, end)) for end in (_BEYOND_ALL, -_BEYOND_ALL))
        share_v = (below_v + above_v[-1] - above_v)[: len(self.value_v) - 1]
        return [self._after(int(np.abs(share_v - share).argmin()))]

    def _given_i(self, labels: Collection[str], cut_off: float) -> BoolArray:
        variable, wanted = self.panel.binder.labeller(self.chain_at(f"{cut_off:.0f}")), set(map(fold, labels))
        return self.panel.by_row(
            variable.keys, lambda cells: (named := variable.peek(cells)).having(fold(y) in wanted for y in named.names)
        )

    def _after(self, v: int) -> str:
        """Return a short numeral that has about the values up to this one below it, and is nobody's own."""
        share_v = self._share_up_to(True)
        middle = self.value_v[v] / 2 + self.value_v[v + 1] / 2
        for digits in range(1, 18):
            numeral = f"{Context(digits, ROUND_HALF_EVEN).create_decimal(middle):f}"
            held = float(np.float32(numeral))
            above = int(np.searchsorted(self.value_v, held))
            between = 0 < above < len(self.value_v) and self.value_v[above] != held
            if between and abs(share_v[above - 1] - share_v[v]) <= _NEAR:
                break
        return numeral
