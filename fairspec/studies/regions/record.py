"""What `find_regions` returns."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from fairspec.audit.report import plain
from fairspec.core.files import replacing
from fairspec.core.wording import named, percent
from fairspec.documents.model import Document, Table
from fairspec.documents.results import Result

Tprs = tuple[float, ...]
"""A true positive rate for each label."""


@dataclass(frozen=True)
class Region:
    """What one group can reach, and what its repair does: `chosen` = (1 − `beta`) · `tilted` + `beta` · `q`."""

    name: str
    vertices: tuple[Tprs, ...]
    unruled: Tprs
    """Where the scores put the highest utility, under no rule."""
    chosen: Tprs
    tilted: Tprs
    beta: float
    q: Tprs
    measured: Tprs | None
    """The repair's TPRs by true outcomes, as `check` gives them. None if some label has no outcomes in this group."""
    worth: Tprs
    """The utility that a unit of each TPR adds."""

    @property
    def points(self) -> dict[str, Tprs]:
        """By their names in a picture or a table."""
        points = {"with no rule": self.unruled, "q": self.q, "tilted": self.tilted, "chosen": self.chosen}
        return points | ({"by true outcomes": self.measured} if self.measured else {})


@dataclass(frozen=True, repr=False)
class Regions(Result):
    """TPRs are counted as the fit counts them: `by` the scores, or by outcomes."""

    labels: tuple[str, ...]
    by: Literal["scores", "outcomes"]
    groups: tuple[Region, ...]
    intersection: tuple[Tprs, ...]
    """The vertices of what every group can reach."""

    @property
    def gap(self) -> float:
        """The largest difference between two groups' chosen TPRs."""
        return max(max(rates) - min(rates) for rates in zip(*(group.chosen for group in self.groups)))

    @property
    def title(self) -> str:
        return f"Feasible TPRs on the fitted rows, counted by {self.by}"

    def to_dict(self) -> dict[str, Any]:
        return plain(asdict(self))

    def records(self) -> list[dict[str, Any]]:
        """Return a row for each group, point and label."""
        return [
            {"group": group.name, "point": name, "label": label, "tpr": tpr, "beta": group.beta}
            for group in self.groups
            for name, tprs in group.points.items()
            for label, tpr in zip(self.labels, tprs)
        ]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the regions as a .png or .svg picture, or as an .html, .md, .txt or .json page."""
        suffix = Path(path).suffix.lower()
        if suffix not in (".png", ".svg"):
            super().save(path)
            return
        from fairspec.studies.regions.pictures import draw_regions

        with replacing(Path(path)) as scratch:
            draw_regions(self).savefig(scratch, format=suffix[1:], dpi=150)

    def document(self) -> Document:
        rows = []
        for group in self.groups:
            for name, tprs in group.points.items():
                rates = {f"TPR of {named(label)}": percent(tpr) for label, tpr in zip(self.labels, tprs)}
                rows.append(
                    {"Group": group.name, "Point": name, **rates, "β": f"{group.beta:.3f}" if name == "chosen" else ""}
                )
        note = (
            "The repair draws a decision from the prior q with probability β, and otherwise uses tilted scores. "
            "So chosen = (1 − β) · tilted + β · q."
        )
        table = Table.of("", rows, text=["Point"], note=note)
        lead = f"The true positive rates (TPRs) that the repair chooses differ by {percent(self.gap)} between groups."
        return Document(self.title, [table], summary=[lead])
