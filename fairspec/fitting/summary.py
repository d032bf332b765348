"""The figures of a fit: the object that `fit --format json` prints."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from fairspec.audit.decisions import Shared
from fairspec.audit.scopes import Scope, account, kept_step
from fairspec.core.tables import FloatArray
from fairspec.core.text import fold
from fairspec.fitting.effects import effects
from fairspec.fitting.fitted import Fitted
from fairspec.fitting.judge import misses
from fairspec.fitting.notes import notes
from fairspec.fitting.obstacles import split
from fairspec.fitting.problem import Problem
from fairspec.fitting.trainer import Solved
from fairspec.fitting.trials import Trial, favourable, mean_and_error, utility
from fairspec.measure.expected import Shortfall
from fairspec.methods.deciders import Decider

SCHEMA = 1
_BRIEF_PRECISION = 2e-3


@dataclass(frozen=True)
class Summary:
    problem: Problem
    solved: Solved
    decider: Decider
    fitted: Fitted
    trials: Sequence[Trial]
    proxies: Sequence[dict[str, Any]]
    copies: Mapping[str, str]

    def to_dict(self) -> dict[str, Any]:
        problem, solved, margin = self.problem, self.solved, self.problem.policy.repair.margin
        rules, judged = list(map(self._rule, problem.rules.scopes)), problem.labelled.outcome_c is not None
        doubts = [rule[key] for rule in rules for key in ("shortfalls", "overfitted", "unmeasured", "selective")]
        suffices = solved.plan.met and solved.caution == 1 and not any([*doubts, self.fitted.unmet])
        steps = [kept_step(problem.binder, problem.cells), ("of unknown outcome or no weight", problem.strata.among_c)]
        figures = {
            "schema": SCHEMA,
            "method": problem.method.name,
            "utility": self.fitted.utility,
            "utility_bound": max(solved.bound, self.fitted.utility)
            if np.isfinite(solved.bound) and not judged
            else None,
            "utility_ignoring_scores": solved.blind if np.isfinite(solved.blind) else None,
            "uses_outcomes": judged,
            "calibrated": problem.calibrated,
            "margin": margin if margin == "auto" else float(margin),
            "data_suffices": suffices if problem.calibrated and margin == "auto" else None,
            "randomised": self.decider.randomised,
            "reads": problem.view.sight.read,
            "reads_groups": self._groups_read(),
            "copies": dict(self.copies),
            "favourable": [problem.labels[z] for z in favourable(problem)],
            "before": "the highest score" if problem.labelled.before_c is None else "the policy's prediction",
            "rows": asdict(account(problem.binder, problem.cells, steps)),
            "rules": rules,
            "not_enforced": list(dict.fromkeys(rule["rule"] for rule in rules if rule["obstacle"])),
            "unmet": list(dict.fromkeys(scope.question.rule.name for scope in self.fitted.unmet)),
            "groups": list(effects(self.fitted.trial)),
            "proxies": list(self.proxies),
            "held_out": self._held_out() if self.trials else None,
        }
        return figures | {"notes": list(notes(problem, solved, figures))}

    def _groups_read(self) -> list[str]:
        policy, header = self.problem.policy, self.problem.binder.source.columns
        read = set(map(fold, self.problem.view.sight.read))
        read |= set(map(fold, self.copies))
        return [name for name in policy.groups if read.intersection(policy.columns_behind(name, header))]

    def _rule(self, scope: Scope) -> dict[str, Any]:
        problem, question, auditor = self.problem, scope.question, self.problem.auditor
        rule, limit = question.rule, auditor.limit_of(scope)
        fitted = held_out = None
        if scope in self.fitted.values:
            before, after = map(_finite, self.fitted.values[scope])
            missed = rule.direction is not None and misses(rule.direction, limit, after)
            fitted = {"before": before, "after": after, "misses": missed}
        if self.trials and rule.criterion.needs.decision and auditor.can_measure(scope):
            befores = [auditor.value(scope, trial.before) for trial in self.trials]
            held_out = _pair(befores, [auditor.value(scope, trial.after) for trial in self.trials])
        entry: dict[str, Any] = {
            "rule": rule.name,
            "severity": rule.severity,
            "criterion": rule.criterion_name,
            "label": question.label,
            "across": question.grouping,
            "reference": scope.reference,
            "given": rule.given,
            "per": scope.part.name,
            "per_name": rule.per.name if rule.per else None,
            "depth": rule.depth,
            "where": str(rule.where) if rule.where else None,
            "unit": rule.criterion.unit,
            "direction": rule.direction,
            "limit": limit,
            "enforced": scope in problem.rules.requirements,
            "obstacle": problem.rules.obstacles.get(scope),
            "met": scope not in self.fitted.unmet if rule.severity == "require" else None,
            "fitted": fitted,
            "held_out": held_out,
            **{"price": None, "shortfalls": [], "overfitted": False, "unmeasured": None, "selective": False},
        }
        return entry | self._enforced(scope) if scope in problem.rules.requirements else entry

    def _enforced(self, scope: Scope) -> dict[str, Any]:
        at = list(self.problem.rules.requirements).index(scope)
        shortfalls, price = (
            _largest(self.solved.shortfalls[at]) if self.problem.calibrated else [],
            self.solved.prices[at],
        )
        return {
            "price": None if price is None else price / 100,
            "shortfalls": [asdict(shortfall) for shortfall in shortfalls],
            "overfitted": not shortfalls and self._overfitted(scope),
            "unmeasured": self._unmeasured(scope),
            "selective": self._selective(scope),
        }

    def _overfitted(self, scope: Scope) -> bool:
        """Sampling error cancels when the folds are pooled, which leaves only a fit's own bias."""
        problem, requirement = self.problem, self.problem.rules.requirements[scope]
        whole_margin = problem.calibrated and problem.policy.repair.margin == "auto" and self.solved.caution == 1
        if not (self.trials and whole_margin) or requirement.criterion.iterative:
            return False
        pooled = problem.auditor.value(scope, Trial.pooled(self.trials).after)
        return misses(requirement.direction, requirement.limit, pooled)

    def _unmeasured(self, scope: Scope) -> str | None:
        """Say why the rule's evidence would keep `check` from passing even a coin toss on data like this."""
        auditor = self.problem.auditor
        if not auditor.can_measure(scope):
            return None
        after = self.fitted.trial.after
        toss = Shared(after.labels, _evenly(after.weight_cz), {t: _evenly(s) for t, s in after.exact.items()})
        rough = auditor.measure(scope, toss, brief=True)
        found = auditor.doubt(scope, toss) if rough.upper - rough.lower > _BRIEF_PRECISION else None
        return (
            " ".join(found.explanation[1:2] if scope.question.inferred else found.explanation[-1:]) if found else None
        )

    def _selective(self, scope: Scope) -> bool:
        """Whether a rule that reads no outcome leaves out the people who have none."""
        problem, rule = self.problem, scope.question.rule
        if rule.criterion.needs.outcome or split(problem.policy, rule.where)[0] is None:
            return False
        return bool((problem.binder.kept_c(problem.cells) & ~problem.labelled.known_c).any())

    def _held_out(self) -> dict[str, Any]:
        problem, trials = self.problem, self.trials
        before = [utility(problem, trial.before) for trial in trials]
        return {
            "folds": len(trials),
            "before": "the highest score" if problem.labelled.before_c is None else "the policy's prediction",
            "utility": _pair(before, [utility(problem, trial.after) for trial in trials]),
            "groups": list(effects(Trial.pooled(trials))),
        }


def _evenly(sum_cz: FloatArray) -> FloatArray:
    return np.broadcast_to(sum_cz.mean(axis=1, keepdims=True), sum_cz.shape)


def _finite(value: float | None) -> float | None:
    return value if value is not None and np.isfinite(value) else None


def _pair(before: Sequence[float | None], after: Sequence[float | None]) -> dict[str, float | None]:
    mean, error = mean_and_error(after)
    return {"before": mean_and_error(before)[0], "after": mean, "error": error}


def _largest(shortfalls: Sequence[Shortfall]) -> list[Shortfall]:
    """Keep each group's largest need, largest first."""
    ordered = sorted(shortfalls, key=lambda shortfall: shortfall.more_rows or np.inf)
    return sorted({s.group: s for s in ordered}.values(), key=lambda shortfall: -(shortfall.more_rows or np.inf))
