"""Good baselines, which bound the value from above: sequential LPs in a trust region."""

from fairspec.sdk.tables import FloatArray
from fairspec_dcp.totals import programs
from fairspec_dcp.totals.margins import Fit, Margins
from fairspec_dcp.work import Work

_FIRST_RADIUS = 0.1
# A step that gains less than this share of what its LP promised shrinks the radius by that factor.
_TRUSTED = 0.25
# Well below the finest bracket that is worth asking of totals.
_SETTLED = 1e-8


def evaluate(margins: Margins, baseline_yz: FloatArray, work: Work) -> Fit:
    """Return the best fit of one baseline, or a rough one if the budget does not cover an LP."""
    rough = margins.fit(baseline_yz)
    step = _step(margins, rough, 0, work)
    return min(rough, margins.fit(rough.baseline_yz, step[2]), key=lambda fit: fit.value) if step else rough


def descend(margins: Margins, baseline_yz: FloatArray, steps: int, work: Work) -> Fit:
    """Return a fit at least as good as this baseline's."""
    fit, radius = evaluate(margins, baseline_yz, work), _FIRST_RADIUS
    for _ in range(steps):
        step = _step(margins, fit, radius, work)
        if step is None or (promised := fit.value - step[0]) < _SETTLED:
            break
        moved = evaluate(margins, step[1], work)
        if fit.value - moved.value < _TRUSTED * promised:
            radius *= _TRUSTED
        fit = min(fit, moved, key=lambda fit: fit.value)
    return fit


def _step(margins: Margins, fit: Fit, radius: float, work: Work) -> tuple[float, FloatArray, FloatArray] | None:
    """Return the value, B and d that the problem's tangent at a fit leads to."""
    if not work.affords(programs.tangent_entries(margins)):
        return None
    solution = work.solve("tangent", programs.tangent(margins, fit.baseline_yz, fit.differing_gy, radius))
    return (solution.objective, *programs.point(margins, solution.values)) if solution else None
