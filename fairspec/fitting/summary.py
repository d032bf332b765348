"""What a fit says about its repair: the object that `fit --format json` prints."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from fairspec.audit.findings import account
from fairspec.data.slices import Slice
from fairspec.diagnostics import listing
from fairspec.fitting.heldout import Trial, mean_and_error, rule_value, utility
from fairspec.fitting.problem import Problem
from fairspec.fitting.training import RISK, Solved
from fairspec.sdk.criteria import Context
from fairspec.sdk.expected import Shortfall

SCHEMA = 1
_MOST_SHORTFALLS_WORDED = 6
_CLEAR_GAIN = 2  # standard errors


@dataclass(frozen=True)
class Outcome:
    """The finished repair on the fitted rows: its utility, and each requirement's value as the fit counts it."""

    utility: float
    before: list[float | None]
    after: list[float | None]


def summarise(
    problem: Problem, solved: Solved, outcome: Outcome, trials: Sequence[Trial], context: Context
) -> dict[str, Any]:
    places = {part: at for at, part in enumerate(problem.requirements)}
    rules = [_rule(problem, part, places.get(part), solved, outcome, trials, context) for part in problem.slices]
    margin = problem.policy.repair.margin
    suffices = None
    if problem.use_outcomes and margin == "auto":
        suffices = solved.caution == 1 and not any(rule["shortfalls"] or rule["overfitted"] for rule in rules)
    summary = {
        "schema": SCHEMA,
        "utility": outcome.utility,
        "utility_bound": max(solved.bound, outcome.utility) if np.isfinite(solved.bound) else None,
        "utility_ignoring_scores": solved.blind if np.isfinite(solved.blind) else None,
        "uses_outcomes": problem.use_outcomes,
        "margin": margin if margin == "auto" else float(margin),
        "data_suffices": suffices,
        "randomised": any(mixture.randomised for mixture in solved.mixtures),
        "rows": asdict(account(problem.dataset, [("of unknown outcome or no weight", problem.among_c)])),
        "rules": rules,
        "not_enforced": list(dict.fromkeys(rule["rule"] for rule in rules if rule["obstacle"])),
        "held_out": _held_out(problem, trials) if trials else None,
    }
    return summary | {"notes": list(_notes(problem, solved, summary))}


def _pair(before: Sequence[float | None], after: Sequence[float | None]) -> dict[str, float | None]:
    mean, error = mean_and_error(after)
    return {"before": mean_and_error(before)[0], "after": mean, "error": error}


def _rule(
    problem: Problem,
    part: Slice,
    at: int | None,
    solved: Solved,
    outcome: Outcome,
    trials: Sequence[Trial],
    context: Context,
) -> dict[str, Any]:
    rule, limit = part.rule, problem.policy.limit_of(part.rule, part.grouping, problem.today)
    shortfalls = _largest(solved.shortfalls[at]) if at is not None and problem.use_outcomes else []
    held_out, overfitted = None, False
    if trials:
        before, after = zip(
            *((rule_value(problem, part, cz, context) for cz in (t.before_cz, t.after_cz)) for t in trials)
        )
        held_out = _pair(before, after)
        # Sampling error cancels when the folds are pooled, which leaves only a fit's own bias.
        if at is not None and limit is not None and not shortfalls and not rule.criterion.iterative:
            pooled = rule_value(
                problem, part, sum((trial.after_cz for trial in trials[1:]), trials[0].after_cz), context
            )
            overfitted = pooled is not None and (pooled > limit if rule.direction == "<=" else pooled < limit)
    return {
        "rule": rule.name,
        "severity": rule.severity,
        "criterion": rule.criterion_name,
        "label": problem.policy.label_of(rule),
        "across": part.grouping,
        "where": rule.where and str(rule.where),
        "direction": rule.direction,
        "limit": None if limit is None else float(limit),
        "enforced": at is not None,
        "obstacle": problem.enforcement.obstacles.get(part),
        "price": None if at is None else solved.prices[at] / 100,
        "fitted": None if at is None else {"before": outcome.before[at], "after": outcome.after[at]},
        "held_out": held_out,
        "shortfalls": [asdict(shortfall) for shortfall in shortfalls],
        "overfitted": overfitted and problem.policy.repair.margin == "auto",
    }


def _largest(shortfalls: Sequence[Shortfall]) -> list[Shortfall]:
    """Keep each group's largest need, largest first."""
    ordered = sorted(shortfalls, key=lambda shortfall: shortfall.more_rows or np.inf)
    return sorted({s.group: s for s in ordered}.values(), key=lambda shortfall: -(shortfall.more_rows or np.inf))


def _held_out(problem: Problem, trials: Sequence[Trial]) -> dict[str, Any]:
    people_s, changed_s, randomised_s = (
        problem.by_stratum(np.sum(parts, axis=0))
        for parts in zip(*((trial.after_cz.sum(axis=1), trial.changed_c, trial.randomised_c) for trial in trials))
    )
    return {
        "folds": len(trials),
        "before": "the highest score" if problem.before_c is None else "the policy's prediction",
        "utility": _pair(
            [utility(problem, t.before_cz) for t in trials], [utility(problem, t.after_cz) for t in trials]
        ),
        "groups": [
            {"group": name, "changed": max(0, changed / people), "randomised": randomised / people}
            for name, people, changed, randomised in zip(problem.stratum_names, people_s, changed_s, randomised_s)
            if people
        ],
    }


def _notes(problem: Problem, solved: Solved, summary: dict[str, Any]) -> Iterator[str]:
    rules, margin = summary["rules"], summary["margin"]
    for name, obstacle in dict.fromkeys((rule["rule"], rule["obstacle"]) for rule in rules if rule["obstacle"]):
        yield f"`{name}` is NOT enforced: {obstacle}. `check` still judges it."
    if not problem.use_outcomes:
        yield (
            "Not verified: with no outcomes, this repair is only as fair as the scores are calibrated within each "
            "group. Name an `outcome` in `data` to calibrate and verify it."
        )
    if summary["data_suffices"]:
        yield f"The data suffices: with about {1 - RISK:.0%} confidence, the enforced rules hold for people like these."
    elif summary["data_suffices"] is False:
        yield "The data cannot support every limit. This is its best repair, and it may fail on new people."
    elif margin == 0:
        yield "With `margin = 0` a repair sits on its limits, so expect it to fail on new people half the time or more."
    wanting = [(rule, need) for rule in rules for need in rule["shortfalls"]]
    for rule, need in wanting[:_MOST_SHORTFALLS_WORDED]:
        rows = (
            "no number of rows can show a limit this tight"
            if need["more_rows"] is None
            else f"about {need['more_rows']:,} more rows"
        )
        yield f"`{rule['rule']}` needs more of `{need['group']}` for {need['what']}: {rows}."
    if wanting[_MOST_SHORTFALLS_WORDED:]:
        yield f"{len(wanting) - _MOST_SHORTFALLS_WORDED:,} more groups are short of data; the JSON output lists them."
    if overfitted := dict.fromkeys(rule["rule"] for rule in rules if rule["overfitted"]):
        yield f"On held-out rows the repair misses {listing(overfitted)} by more than chance; try fewer groups."
    if margin and solved.caution < 1:
        kept = "half of it" if solved.caution else "none"
        yield f"The whole margin left no useful repair, so {kept} was used."
    if waived := [
        part.rule.name
        for part in problem.requirements
        if problem.requirements[part].limit != float(part.rule.limit or 0)
    ]:
        yield f"The repair meets the waived limit of {listing(dict.fromkeys(waived))}; fit again when the waiver ends."
    if local := [part.rule.name for part in problem.requirements if part.rule.criterion.iterative]:
        yield f"For {listing(dict.fromkeys(local))} the optimum is local: a different start might give more utility."
    gained = summary["held_out"] and summary["held_out"]["utility"]
    if gained and gained["after"] - _CLEAR_GAIN * (gained["error"] or 0) <= solved.blind:
        yield f"On held-out rows the repair does not clearly beat ignoring the scores, which gives {solved.blind:.4f}."
    if summary["randomised"] and problem.dataset.data.id is None:
        yield "Some decisions are left to chance. Name an `id` in `data`, or `apply` can give only probabilities."
