"""What a report's own words mean. Only those that it uses are explained."""

from collections.abc import Iterator, Sequence

from fairspec.core.wording import capital
from fairspec.documents.model import Facts, Section, Status
from fairspec.reports import names
from fairspec.reports.certainty import sureness
from fairspec.reports.checks import Check

_Entry = tuple[str, str]

_POLICY = (
    "Policy",
    "The file of rules that this report checks the data against. Its limits are its authors' choice. A check is one "
    "rule, applied to one way of grouping people. The required checks are those that decide the overall verdict.",
)
_STATUSES: dict[Status, str] = {
    "fail": "The measured value does not meet the limit that the policy sets. One failed check fails the report.",
    "undecided": "The data cannot settle whether the limit is met, as when a group is too small. This is not a pass.",
    "warning": "An advisory rule is not met. That does not change the overall verdict.",
    "pass": "The measured value meets the limit that the policy sets. That is not a statement of legal compliance.",
    "not applicable": "There is nothing to compare, or a waiver sets the rule aside.",
    "report": "A figure that is shown for information, with no limit.",
}
_SURENESS = (
    "Clear or uncertain",
    "A failure is clear if at least one group is past the limit by more than chance would explain. A pass is clear if "
    "every group is within it by that much. Any other is uncertain, but counts all the same.",
)
_WAIVER = ("Waiver", "An exception to a rule, which the policy records with an owner, a reason and an end date.")
_REFERENCE = ("Reference", "The group that the policy chooses to compare the others with.")
_BY_FIELD = {
    "ratio": (
        "Ratio between groups",
        "A group's figure divided by that of the group that it is compared with. Equal groups give 100%, and a group "
        "with the higher figure gives more. For the rate of a favourable decision, this is called the impact ratio.",
    ),
    "difference": (
        "Gap",
        "A group's figure minus that of the group that it is compared with. Equal groups give 0. A gap between two "
        "percentages is in percentage points: 60% against 80% is 20 points lower.",
    ),
    "interval": (
        "Confidence interval",
        "The people in the data are taken as a sample, so a figure could differ by chance for other people like them. "
        "The interval is the range in which the true figure probably lies. In a plot it is the line through the dot.",
    ),
    "p_value": (
        "P-value",
        "How often chance alone would give so large a difference between that pair of groups, if they were truly "
        "equal. Below 0.05, a difference is usually called statistically significant. That is evidence that the groups "
        "differ, and not that they differ by more than the limit.",
    ),
    "deviations": (
        "SE (standard errors)",
        "The same difference, divided by the size that chance alone typically gives. More than about 2 is unusual.",
    ),
    "shortfall": (
        "Shortfall or excess",
        "How many people the difference comes to. “10 fewer” means that 10 fewer of the group got the decision than "
        "would have at the rate that the group is compared with.",
    ),
    "odds_ratio": (
        "Odds ratio",
        "Odds are the chance of getting the decision, divided by the chance of not getting it. The odds ratio compares "
        "two individuals who are alike in every factor: one of the group, and one of the reference group. Equal "
        "treatment gives 1. Actual and Expected are averages over many unlike people, so the odds ratio cannot be "
        "calculated from those columns. Examiners often ask for it, but no limit applies to it.",
    ),
}
_HIDDEN = ("Hidden", "So few people are behind the figure that it could tell of one of them.")
_STANDARDISED = (
    "Standard deviation (SD)",
    "How far a typical person's amount is from the mean. A gap that is measured in these is a standardised mean "
    "difference.",
)
_SEQUENTIAL = (
    "Sequential p-value",
    "Data that is checked again and again has many chances to mislead. So these p-values are made larger, up to 1, and "
    "the intervals wider. However often the check is repeated, chance then rarely gives a clear failure, though it "
    "can give an uncertain one.",
)
_RELATIVE_GAP = (
    "Gap in per cent",
    "How much lower a group's amount is, as a share of the other group's: 92 against 100 is a gap of 8%. As is usual "
    "for pay, it is positive where the group's amount is the lower, and so has the opposite sign to other gaps.",
)
_STAGE = (
    "Stage",
    "One step of a selection. Each stage is judged on those who passed the stages before it, so the stages' "
    "shortfalls do not add up to the overall one.",
)
_ABOUT = (
    "About",
    "The figure is rounded on purpose, so that subtracting it from others cannot give the exact figure of a few "
    "people, who may be in another row or table. The smaller its group, the rougher it is. Unlike other gaps and "
    "ratios, one with this mark is worked out from the rounded figures, and is a range where they leave it vague. "
    "Verdicts rest on the exact figures.",
)
_ROUNDING = ("Rounding", "Figures are worked out exactly and then rounded, so a sum can be off in its last digit.")


def glossary(checks: Sequence[Check]) -> Section:
    return Section("How to read this report", [Facts(list(_entries(checks)))], appendix=True)


def _entries(checks: Sequence[Check]) -> Iterator[_Entry]:
    views = [check.worst for check in checks]
    statuses = {part.status for check in checks for part in check.parts}
    yield _POLICY
    yield from ((status.capitalize(), meaning) for status, meaning in _STATUSES.items() if status in statuses)
    rates = [rate if view.is_selection(rate) else {**rate, "shortfall": None} for view in views for rate in view.rates]
    of_every_part = [rate for check in checks for part in check.parts for rate in part.rates]
    used = {
        _SURENESS: any(map(sureness, views)),
        _WAIVER: "fail" in statuses or any(view.finding["waiver"] for view in views),
        _REFERENCE: any(view.finding["reference"] for view in views),
        **{entry: any(rate[key] for rate in rates) for key, entry in _BY_FIELD.items()},
        _HIDDEN: any(rate["hidden"] for rate in of_every_part),
        _ABOUT: any(rate["rounded_to"] for rate in of_every_part),
        _RELATIVE_GAP: any(view.is_relative_gap for view in views),
        _STAGE: any(view.is_stage for view in views),
        _SEQUENTIAL: any(view.finding["sequential"] for view in views),
        _STANDARDISED: any(view.is_standardised for view in views),
    }
    yield from (entry for entry, is_used in used.items() if is_used)
    untabulated = {
        capital(names.term(view)): f"{names.meaning(view)} {names.how_to_read(view)}".strip()
        for view in views
        if not view.rates
    }
    yield from ((term, meaning) for term, meaning in untabulated.items() if meaning)
    yield _ROUNDING
