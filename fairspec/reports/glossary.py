"""What a report's own words mean. Only those that it uses are explained."""

from collections.abc import Sequence

from fairspec.core.wording import capital
from fairspec.documents.model import Facts, Section, Status
from fairspec.reports import names
from fairspec.reports.checks import Check

_STATUSES: dict[Status, str] = {
    "fail": "The value does not meet the limit that the policy sets.",
    "undecided": "The data cannot settle whether the limit is met, as when a group is too small. This is not a pass.",
    "warning": "An advisory rule is not met. That does not change the overall verdict.",
    "pass": "The value meets the limit that the policy sets. That is not a statement of legal compliance.",
    "not applicable": "There is nothing to compare, or a waiver sets the rule aside.",
    "report": "A figure that is shown for information, with no limit.",
}
_BY_FIELD = {
    "ratio": (
        "Ratio",
        "A group's figure divided by that of the group that it is compared with. Equal groups give 100%.",
    ),
    "difference": ("Gap", "A group's figure minus that of the group that it is compared with. Equal groups give 0."),
    "interval": (
        "Interval",
        "The range in which a figure could lie for other people like these, allowing for chance. In a plot it is the "
        "line through the dot.",
    ),
    "p_value": (
        "P-value",
        "How often chance alone would give so large a difference between that pair of groups. Below 0.05, a "
        "difference is usually called statistically significant.",
    ),
    "deviations": ("SE", "The same difference in standard errors, which courts call standard deviations."),
    "shortfall": (
        "Shortfall or excess",
        "How many fewer or more of a group got the decision than at the other's rate.",
    ),
    "odds_ratio": (
        "Odds ratio",
        "A group's odds of the decision, over those of similar people in the group that it is compared with. Equal "
        "groups give 1.",
    ),
    "hidden": ("Hidden", "So few people are behind the figure that it could tell of one of them."),
}
_STANDARDISED = (
    "Standard deviation (SD)",
    "How far a typical person's amount is from the mean. A gap that is measured in these is a standardised mean "
    "difference.",
)
_SEQUENTIAL = (
    "Sequential interval",
    "An interval that holds however often the growing data is checked. It is wider, and the p-values beside it are "
    "larger, for the same reason.",
)


def glossary(checks: Sequence[Check]) -> Section:
    statuses = {part.status for check in checks for part in check.parts}
    figures = [(rate, check.worst.is_selection(rate)) for check in checks for rate in check.worst.rates]
    entries = [(status.capitalize(), meaning) for status, meaning in _STATUSES.items() if status in statuses]
    rates = [rate if selects else {**rate, "shortfall": None} for rate, selects in figures]
    entries += [entry for key, entry in _BY_FIELD.items() if any(rate[key] for rate in rates)]
    if any(check.worst.finding["sequential"] for check in checks):
        entries.append(_SEQUENTIAL)
    if any(check.worst.is_standardised for check in checks):
        entries.append(_STANDARDISED)
    entries += {
        capital(names.term(check.worst)): names.meaning(check.worst) for check in checks if not check.worst.rates
    }.items()
    entries = [(term, meaning) for term, meaning in entries if meaning]
    return Section("How to read this report", [Facts(entries)], appendix=True)
