"""Fairness policy as code.

    policy = fairspec.load("loans.fair")
    report = fairspec.check(policy, frame)
    repair = fairspec.fit(policy, frame)

Each name is imported when it is first used, so that a command loads only what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fairspec.audit.report import Finding as Finding
    from fairspec.audit.report import Report as Report
    from fairspec.cases.table import find_cases as find_cases
    from fairspec.checking import check as check
    from fairspec.diagnostics import FairspecError as FairspecError
    from fairspec.diagnostics import InputError as InputError
    from fairspec.diagnostics import NoRepairError as NoRepairError
    from fairspec.estimator.classifier import FairClassifier as FairClassifier
    from fairspec.fitting.fit import fit as fit
    from fairspec.language.loader import load as load
    from fairspec.language.loader import parse as parse
    from fairspec.language.policy import Policy as Policy
    from fairspec.repair.repair import Repair as Repair
    from fairspec.studies.alternatives.search import find_alternatives as find_alternatives
    from fairspec.studies.regions.pictures import draw_regions as draw_regions
    from fairspec.studies.regions.search import find_regions as find_regions
    from fairspec.studies.sweep.sweep import sweep as sweep

_HOMES = {
    "audit.report": ["Finding", "Report"],
    "cases.table": ["find_cases"],
    "checking": ["check"],
    "diagnostics": ["FairspecError", "InputError", "NoRepairError"],
    "studies.alternatives.search": ["find_alternatives"],
    "estimator.classifier": ["FairClassifier"],
    "fitting.fit": ["fit"],
    "studies.sweep.sweep": ["sweep"],
    "language.loader": ["load", "parse"],
    "language.policy": ["Policy"],
    "repair.repair": ["Repair"],
    "studies.regions.pictures": ["draw_regions"],
    "studies.regions.search": ["find_regions"],
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"fairspec.{module}"), name)
    raise AttributeError(f"module 'fairspec' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(name for names in _HOMES.values() for name in names)
