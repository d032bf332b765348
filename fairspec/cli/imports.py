"""Starting a command that fits, most of whose time on a small file is imports."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from types import ModuleType

from fairspec.sources import start_engine

# Pyomo and SciPy import these on sight, and a fit never uses them. They make a small fit over a quarter slower.
_UNUSED = ("numpy.testing", "numpy.f2py", "scipy.stats", "scipy.integrate", "scipy.spatial")


def prepare_to_fit() -> None:
    """Import what a fit needs while DuckDB starts. Hiding modules is safe only in the command's own process."""
    start_engine()
    with ExitStack() as stack:
        for name in _UNUSED:
            if name not in sys.modules:
                stack.enter_context(_hidden(name))
        import_module("scipy.sparse")
        import_module("pyomo.core")


@contextmanager
def _hidden(name: str) -> Iterator[None]:
    """Let an empty module stand in for a while. Whoever asks it for anything is led to the real one."""
    package, _, part = name.rpartition(".")
    parent = vars(import_module(package))
    sys.modules[name] = parent[part] = stand_in = ModuleType(name)

    def reveal() -> None:
        if sys.modules.get(name) is stand_in:
            del sys.modules[name], parent[part]

    def forward(attribute: str) -> object:
        reveal()
        return getattr(import_module(name), attribute)

    vars(stand_in)["__getattr__"] = forward
    try:
        yield
    finally:
        reveal()
