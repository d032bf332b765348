"""The row-level LP, with a variable for each row and label, in a file for any solver."""

from pathlib import Path
from typing import Any

from pyomo.core import ConstraintList, Objective, Var, quicksum

from fairspec.core.files import replacing
from fairspec.diagnostics import error
from fairspec.fitting.lp.model import Model

_FORMATS = {".lp": "lp", ".mps": "mps"}


def format_of(path: Path) -> str:
    if path.suffix.lower() not in _FORMATS:
        raise error("unknown-format", f"{path} is not a kind of model file", hint="end its name with .lp or .mps")
    return _FORMATS[path.suffix.lower()]


def write_full(model: Model, counting: Any, path: Path) -> None:
    """`counting[s · y, i]`, a CSR array, is what row i adds to a count. `decision[i, z]` is a probability."""
    import pyomo.environ  # noqa: F401 (registers the writers)

    model.add_objective()
    full, labels = model.pyomo, range(model.shape[2])
    rows = range(counting.shape[1])
    full.decision = Var(rows, labels, bounds=(0, 1))
    full.one_decision = ConstraintList()
    for i in rows:
        full.one_decision.add(quicksum(full.decision[i, z] for z in labels) == 1)
    full.counting = ConstraintList()
    for (s, y, z), count in full.expected.items():
        own = counting[[s * model.shape[1] + y]]
        terms = (part * full.decision[i, z] for i, part in zip(own.indices.tolist(), own.data.tolist()) if part)
        full.counting.add(quicksum(terms) == count)
    options = {"symbolic_solver_labels": True}
    if format_of(path) == "mps":  # the format has no standard way to maximise, and GLPK reads none
        full.utility.deactivate()
        full.loss = Objective(expr=-full.utility.expr)
        options["skip_objective_sense"] = True
    with replacing(path) as scratch:
        full.write(str(scratch), format=format_of(path), io_options=options)
