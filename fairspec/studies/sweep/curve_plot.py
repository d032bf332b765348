"""A sweep as a picture."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fairspec.core.files import replacing
from fairspec.diagnostics import printable
from fairspec.studies.sweep.curve import Curve


def save_plot(curve: Curve, path: Path) -> None:
    chart = Figure(figsize=(9, 4), layout="constrained")
    left, right = chart.subplots(1, 2, sharey=True)
    for name, marker, points in (("this policy", "o", curve.points), ("the paper's method", "s", curve.paper)):
        if found := [point for point in points if point.utility is not None and point.value is not None]:
            limit = [point.limit or 0 for point in found]
            utility = [point.utility or 0 for point in found]
            utility_error = [point.utility_error or 0 for point in found]
            value = [point.value or 0 for point in found]
            value_error = [point.value_error or 0 for point in found]
            left.errorbar(limit, utility, utility_error, marker=marker, capsize=3)
            right.errorbar(value, utility, utility_error, value_error, marker, capsize=3, label=name)
    if (before := curve.unrepaired).utility is not None and before.value is not None:
        left.axhline(before.utility, color="black", linestyle="dashed", linewidth=1)
        right.plot(before.value, before.utility, "k*", markersize=12, label="unrepaired")
    right.legend()
    left.set(xlabel="limit", ylabel="utility")
    right.set(xlabel=f"measured {curve.measure}".replace("`", ""))
    for axes in (left, right):
        if curve.unit == "share":
            axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.locator_params("x", nbins=6)
        axes.grid(alpha=0.3)
    chart.suptitle(f"{printable(curve.title)}\n{curve.basis}".replace("`", ""), parse_math=False)
    with replacing(path) as scratch:
        chart.savefig(scratch, format=path.suffix[1:].lower(), dpi=150)
