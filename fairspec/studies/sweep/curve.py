"""What `sweep` returns, and how it reads."""

import csv
import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from fairspec.audit.report import plain
from fairspec.core.brackets import Verdict
from fairspec.core.files import save_text
from fairspec.core.wording import as_written, figure, named
from fairspec.diagnostics import listing, require_extra
from fairspec.documents import model
from fairspec.documents.model import Axis, Cell, Chart, Document, Line, Table
from fairspec.documents.results import Result

PICTURES = (".png", ".svg")
_PAPER = "The paper's method fits on the scores alone, with no calibration and no margin."


@dataclass(frozen=True)
class Point:
    """`value` is the rule's worst across its groupings. Errors are standard errors over the folds.

    All but `limit` are None where the rules conflict.
    """

    limit: float | None
    utility: float | None = None
    utility_error: float | None = None
    value: float | None = None
    value_error: float | None = None
    verdict: Verdict | None = None
    """The rule's on all the rows, as `fit` would give it at this limit. The paper's points have none."""


@dataclass(frozen=True, repr=False)
class Curve(Result):
    """`held_out` is False with no outcomes or no folds: the figures are then on the fitted rows."""

    rule: str
    criterion: str
    across: tuple[str, ...]
    held_out: bool
    points: tuple[Point, ...]
    unrepaired: Point
    """The model as it is, which has no limit."""
    unit: str
    """Of the limits and the values: `share` or `number`."""
    paper: tuple[Point, ...]
    """At the same limits, the paper's method: fitted on the scores alone, with no margin. Empty if it cannot differ."""
    measure: str = "value"
    """What the rule limits, in words."""

    def to_dict(self) -> dict[str, Any]:
        return plain(asdict(self))

    def records(self) -> list[dict[str, Any]]:
        """Return a row for each limit."""
        return list(map(asdict, self.points))

    def as_csv(self) -> str:
        text, records = io.StringIO(), self.records()
        writer = csv.DictWriter(text, list(records[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(records)
        return text.getvalue()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the curve as a .csv, a .png or .svg plot, or an .html, .md, .txt or .json page."""
        suffix = Path(path).suffix.lower()
        if suffix == ".csv":
            save_text(Path(path), self.as_csv())
        elif suffix in PICTURES:
            require_extra("matplotlib", "plots", "a .png or .svg plot")
            from fairspec.studies.sweep.curve_plot import save_plot

            save_plot(self, Path(path))
        else:
            super().save(path)

    @property
    def title(self) -> str:
        across = f" across {listing(self.across)}" if self.across else ""
        return f"What each limit of {named(self.rule)}{across} costs"

    @property
    def basis(self) -> str:
        if self.held_out:
            return "Each figure is measured on people who were held out of the fit, ± one standard error."
        return "Each figure is measured on the fitted rows, so it is not verified on other people."

    def document(self) -> Document:
        rows = [self._row("no repair", self.unrepaired)]
        rows += [self._row(self._limit(point), point) for point in self.points]
        note = "A verdict is the one that `fit` gives at that limit, on all the rows."
        if self.across[1:]:
            note += " A value is the worst over the rule's groupings."
        blocks: list[model.Block] = [Table.of("", rows, text=["Verdict"], note=note)]
        if self.paper:
            papers = [self._row(self._limit(point), point) for point in self.paper]
            blocks.append(Table.of("The paper's method", papers, text=["Verdict"], note=_PAPER))
        blocks.append(self._chart())
        return Document(self.title, blocks, summary=[*self._range(), self.basis])

    def _limit(self, point: Point) -> str:
        return as_written(point.limit or 0, self.unit)

    def _range(self) -> Iterator[str]:
        """Compare the model with its repair at the tightest limit that has one."""
        tightest = next((point for point in self.points if point.utility is not None), None)
        before = self.unrepaired
        if tightest and tightest.value is not None and before.value is not None:
            yield (
                f"At a limit of {self._limit(tightest)}, a repair takes the {self.measure} from "
                f"{figure(before.value, self.unit)} to {figure(tightest.value, self.unit)}, and the utility from "
                f"{before.utility:.4f} to {tightest.utility:.4f}."
            )

    def _row(self, limit: str, point: Point) -> dict[str, Cell | str]:
        if point.utility is None:
            return {"Limit": limit, "Utility": "none found"}
        utility = f"{point.utility:.4f}"
        if point.utility_error is not None:
            utility += f" ± {point.utility_error:.4f}"
        value = "" if point.value is None else figure(point.value, self.unit)
        if point.value_error is not None:
            value += f" ± {point.value_error:{'.1%' if self.unit == 'share' else '.2g'}}"
        measure = self.measure[:1].upper() + self.measure[1:]
        return {"Limit": limit, "Utility": utility, measure: value, "Verdict": Cell(status=point.verdict)}

    def _chart(self) -> Chart:
        def line(name: str, points: Sequence[Point], joined: bool = True) -> Line:
            marks = [
                model.Point(point.value, point.utility, label="" if point.limit is None else self._limit(point))
                for point in points
                if point.value is not None and point.utility is not None
            ]
            return Line(name, marks, joined)

        lines = [line("This policy", self.points), line("The paper's method", self.paper)]
        lines.append(line("No repair", [self.unrepaired], joined=False))
        axes = Axis(f"Measured {self.measure}", self.unit), Axis("Utility", "number")
        return Chart("Utility against fairness", *axes, [one for one in lines if one.points])
