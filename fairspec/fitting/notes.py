"""What a fit must tell its user, in sentences."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from fairspec.audit.scopes import Scope
from fairspec.core.wording import figure, named, people
from fairspec.diagnostics import listing
from fairspec.fitting.problem import Problem
from fairspec.fitting.trainer import RISK, Solved
from fairspec.language.policy import Policy, Rule
from fairspec.repair.inputs import OTHER_BIN, CategoryInput, GroupsInput

_MOST_SHORTFALLS_WORDED = 6
_CLEAR_GAIN = 2  # standard errors


def measure_of(policy: Policy, rule: Rule) -> str:
    """Return what a rule limits, such as "gap in true positive rate"."""
    if own := policy.wording.statistic(rule.criterion_name):
        return own
    if not (term := rule.criterion.term):
        return named(rule.criterion_name)
    return {"gap": f"gap in {term}", "ratio": f"{term} ratio"}.get(rule.criterion.comparison or "", term)


def notes(problem: Problem, solved: Solved, figures: Mapping[str, Any]) -> Iterator[str]:
    """Yield how sure the repair is, what stands in its way, and then how it decides."""
    yield from _on_evidence(figures)
    for name, obstacle in dict.fromkeys((r["rule"], r["obstacle"]) for r in figures["rules"] if r["obstacle"]):
        yield f"{named(name)} is NOT enforced: {obstacle}. `check` still judges it."
    yield from dict.fromkeys(note for rule in figures["rules"] for note in _on_rule(rule, problem, solved))
    yield from _on_margin(problem, solved, figures)
    yield from _on_shortfalls(figures["rules"])
    requirements = problem.rules.requirements
    if waived := _names(s for s, one in requirements.items() if one.limit != float(s.question.rule.limit or 0)):
        yield f"The repair meets the waived limit of {waived}. Fit again when the waiver ends."
    if local := _names(scope for scope, one in requirements.items() if one.criterion.iterative):
        yield f"For {local} the optimum is local: another repair might meet the rules with more utility."
    gained = figures["held_out"] and figures["held_out"]["utility"]
    if gained and gained["after"] is not None:
        surely = gained["after"] - _CLEAR_GAIN * (gained["error"] or 0)
        if surely <= solved.blind:
            yield (
                "On held-out people the repair does not clearly beat ignoring the scores, "
                f"which has a utility of {solved.blind:.4f}."
            )
    unknown_c = problem.strata.among_c & ~problem.labelled.known_c
    if unknown := problem.binder.amounts.people_c(problem.cells)[unknown_c].sum():
        yield f"{people(unknown)} people have no outcome. They still count in the rules that need none."
    if problem.policy.priors and not problem.strata.stratified:
        yield "This repair never ignores the scores, so it does not use the `prior`."
    yield from _on_means(problem, figures)


def _on_margin(problem: Problem, solved: Solved, figures: Mapping[str, Any]) -> Iterator[str]:
    if not solved.plan.met:
        more = "" if problem.policy.repair.sees is None else ", or add columns to `sees`"
        yield (
            f"The method `{problem.method.name}` could not show that it meets every rule, and this is the nearest it "
            f"came. Loosen a rule{more}."
        )
    elif figures["margin"] and solved.caution < 1:
        kept = "half of it" if solved.caution else "none"
        if solved.costly:
            yield f"A full safety margin would leave no repair worth having, so this repair keeps {kept}."
        else:
            yield f"The limits leave no room for a full safety margin on this sample, so this repair keeps {kept}."


def _names(scopes: Iterable[Scope]) -> str:
    names = dict.fromkeys(scope.question.rule.name for scope in scopes)
    return listing(names) if names else ""


def _on_means(problem: Problem, figures: Mapping[str, Any]) -> Iterator[str]:
    """Say whether a decision depends on a person's group, or on chance."""
    if figures["reads_groups"]:
        yield (
            f"This repair reads each person's {listing(figures['reads_groups'])} to decide, which the law may forbid. "
            "To keep a group out, list only other columns in `repair { sees = [...] }`."
        )
    for group, column in figures["copies"].items():
        yield f"`{column}` is taken for a copy of `{group}`."
    if figures["randomised"]:
        yield "This repair leaves some decisions to chance. To leave none, add `repair { chance = false }`."
        if problem.binder.data.id is None:
            yield "Name an `id` in `data`, or `apply` can give only probabilities."
    for entry in problem.view.entries:
        if isinstance(entry, GroupsInput):
            seen = {tuple(one.values) for one in entry.bins}
            if unseen := math.prod(len(set(values)) for values in zip(*seen)) - len(seen):
                groups = listing(entry.groups)
                yield f"Nobody here is in {unseen:,} combinations of {groups}, so the repair will refuse such people."
        elif isinstance(entry, CategoryInput) and entry.shares[-2] > sum(entry.shares[:-2]):
            yield (
                f"Most values of `{entry.column}` are too rare for a line of their own, and share `{OTHER_BIN}`. "
                "Give a date or an amount as a plain number, and merge rare codes."
            )


def _on_evidence(figures: Mapping[str, Any]) -> Iterator[str]:
    if not figures["uses_outcomes"]:
        yield (
            "Not verified: with no outcomes, this repair is only as fair as the scores are calibrated within each "
            "group. Name an `outcome` in `data` to calibrate and verify it."
        )
    elif not figures["calibrated"]:
        yield "With `calibration = none` the repair was fitted on the scores alone. The figures are by true outcomes."
    if figures["data_suffices"]:
        yield f"The data suffices: with about {1 - RISK:.0%} confidence, the enforced rules hold for people like these."
    elif figures["data_suffices"] is False:
        yield "The data cannot support every limit. This is its best repair, but it may miss a limit on new people."
    elif figures["margin"] == 0:
        yield "With `margin = 0` a repair sits on its limits, so expect it to fail on new people half the time or more."


def _on_rule(rule: Mapping[str, Any], problem: Problem, solved: Solved) -> Iterator[str]:
    name = named(rule["rule"])
    if rule["unmeasured"]:
        yield f"On data like this, `check` cannot pass {name} for any repair. {rule['unmeasured']}"
    if rule["met"] is False and rule["fitted"] and rule["fitted"]["misses"]:
        blended = rule["enforced"] and problem.calibrated and solved.plan.met
        why = " Where few people have an outcome, the fit follows their scores more than their luck." * blended
        if rule["enforced"] and problem.labelled.outcome_c is not None and not problem.calibrated:
            why = " The scores are not calibrated within each group; leave out `calibration = none` to fit on outcomes."
        value = figure(rule["fitted"]["after"], rule["unit"], rule["limit"])
        yield f"On the fitted rows {name} is {value}, past its limit.{why}"
    elif rule["met"] is False and not rule["unmeasured"]:
        sentences = [sentence for note in rule["concerns"] for sentence in (note["message"], note["fix"]) if sentence]
        yield " ".join([f"The fitted rows cannot show that {name} is met.", *sentences])
    if rule["overfitted"]:
        yield f"On held-out rows the repair misses {name} by more than chance; try fewer groups."
    if rule["selective"]:
        yield (
            f"{name} reads no outcome, yet its `where` leaves out the people who have none, so it may not hold for "
            "everyone. Take that test out of its `where`."
        )


def _on_shortfalls(rules: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    wanting = [(rule["rule"], need) for rule in rules for need in rule["shortfalls"]]
    for name, need in wanting[:_MOST_SHORTFALLS_WORDED]:
        whom = "" if need["group"] is None else f" in {named(need['group'])}"
        if need["more_rows"]:
            wanted = f"about {need['more_rows']:,} more people{whom}"
            yield f"To show {named(name)} with confidence, the data needs {wanted}."
        else:
            yield f"No number of people{whom} could show a limit as tight as that of {named(name)}."
    if more := len(wanting[_MOST_SHORTFALLS_WORDED:]):
        yield f"{more:,} more groups are short of data; the JSON output lists them."
