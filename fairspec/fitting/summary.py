"""The figures of a fit: the object that `fit --format json` prints."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from fairspec.audit.accounts import account, kept_step
from fairspec.audit.coverage import sentences
from fairspec.audit.decisions import Shared
from fairspec.audit.scopes import Scope
from fairspec.core.tables import FloatArray
from fairspec.core.text import fold
from fairspec.fitting.effects import effects
from fairspec.fitting.fitted import Fitted
from fairspec.fitting.judge import can_judge
from fairspec.fitting.notes import measure_of, notes
from fairspec.fitting.obstacles import split
from fairspec.fitting.problem import Problem
from fairspec.fitting.trainer import Trainer
from fairspec.fitting.trials import Trial, favourable, mean_and_error, utility
from fairspec.measure.expected import Shortfall

SCHEMA = 1
_SOLVE_ERROR = 1e-6
_OF_THE_VALUE = {"interval", "at-limit", "noise-floor"}
"""The judge's concerns that other decisions could settle."""


@dataclass(frozen=True)
class Summary:
    trainer: Trainer
    fitted: Fitted
    trials: Sequence[Trial]
    proxies: Sequence[dict[str, Any]]
    copies: Mapping[str, str]

    @property
    def problem(self) -> Problem:
        return self.trainer.problem

    def to_dict(self) -> dict[str, Any]:
        problem, solved, margin = self.problem, self.fitted.solved, self.problem.policy.repair.margin
        rules = list(map(self._rule, problem.rules.scopes))
        has_outcomes = problem.labelled.outcome_c is not None
        doubts = [rule[key] for rule in rules for key in ("shortfalls", "overfitted", "unmeasured", "selective")]
        suffices = solved.plan.met and solved.caution == 1 and not any([*doubts, self.fitted.unmet])
        steps = [kept_step(problem.binder, problem.cells), ("of unknown outcome or no weight", problem.strata.among_c)]
        tried = self.fitted.trial
        gained = self._utility(tried.after, tried.scored_after_syz)
        figures = {
            "schema": SCHEMA,
            "method": problem.method.name,
            "utility": gained,
            "utility_before": self._utility(tried.before, tried.scored_before_syz),
            "shares": {"before": self._shares(tried.before), "after": self._shares(tried.after)},
            "utility_bound": max(solved.bound, gained) if np.isfinite(solved.bound) and not has_outcomes else None,
            "utility_ignoring_scores": _finite(solved.blind),
            "is_accuracy": bool((problem.utility_y == 1).all()),
            "uses_outcomes": has_outcomes,
            "calibrated": problem.calibrated,
            "margin": margin if margin == "auto" else float(margin),
            "data_suffices": suffices if problem.calibrated and margin == "auto" else None,
            "randomised": self.fitted.decider.randomised,
            "reads": problem.view.sight.read,
            "reads_groups": self._groups_read(),
            "copies": dict(self.copies),
            "favourable": [problem.labels[z] for z in favourable(problem)],
            "before": "the highest score" if problem.labelled.before_c is None else "the policy's prediction",
            "rows": asdict(account(problem.binder, problem.cells, steps)),
            "rules": rules,
            "not_enforced": list(dict.fromkeys(rule["rule"] for rule in rules if rule["obstacle"])),
            "unmet": list(dict.fromkeys(scope.question.rule.name for scope in self.fitted.unmet)),
            "groups": list(effects(tried)),
            "proxies": list(self.proxies),
            "held_out": self._held_out() if self.trials else None,
        }
        return figures | {"notes": list(notes(problem, solved, figures))}

    def _shares(self, decisions: Shared) -> dict[str, float]:
        weight_z = decisions.weight_cz.sum(axis=0)
        return dict(zip(self.problem.labels, (weight_z / weight_z.sum()).round(3)))  # coarse, to reveal no small group

    def _utility(self, decisions: Shared, scored_syz: FloatArray | None) -> float:
        """Return the utility by true outcomes or, if there are none, by the scores."""
        if (gained := utility(self.problem, decisions)) is not None:
            return gained
        assert scored_syz is not None
        return self.trainer.utility(scored_syz)

    def _groups_read(self) -> list[str]:
        policy, header = self.problem.policy, self.problem.binder.source.columns
        read = set(map(fold, self.problem.view.sight.read))
        read |= set(map(fold, self.copies))
        return [name for name in policy.groups if read.intersection(policy.columns_behind(name, header))]

    def _rule(self, scope: Scope) -> dict[str, Any]:
        problem, question, standing = self.problem, scope.question, self.fitted.standings[scope]
        rule = question.rule
        held_out = None
        if self.trials and _follows_the_repair(scope):
            befores = [problem.judge.value(scope, trial.before) for trial in self.trials]
            held_out = _pair(befores, [problem.judge.value(scope, trial.after) for trial in self.trials])
        concerns = standing.finding.concerns if standing.finding else ()
        entry: dict[str, Any] = {
            "rule": rule.name,
            "severity": rule.severity,
            "criterion": rule.criterion_name,
            "label": question.label,
            "across": question.grouping,
            "reference": scope.reference,
            "given": rule.given,
            "per": " × ".join(scope.values.values()) or None,
            "per_name": " × ".join(per.name for per in rule.splits) or None,
            "side": rule.side,
            "adjusting": list(map(str, rule.adjusting)),
            "paired_by": rule.paired_by,
            "measure": measure_of(problem.policy, rule),
            "depth": rule.depth,
            "where": str(rule.where) if rule.where else None,
            "unit": rule.criterion.unit,
            "direction": rule.direction,
            "strict": rule.strict,
            "limit": problem.judge.limit_of(scope),
            "enforced": scope in problem.rules.requirements,
            "obstacle": problem.rules.obstacles.get(scope),
            "met": standing.is_met if rule.severity == "require" and standing.verdict else None,
            "verdict": standing.verdict,
            "concerns": [asdict(note) for note in concerns],
            "fitted": self._on_fitted_rows(scope),
            "held_out": held_out,
            **{"price": None, "shortfalls": [], "overfitted": False, "unmeasured": None, "selective": False},
        }
        return entry | self._enforced(scope) if scope in problem.rules.requirements else entry

    def _on_fitted_rows(self, scope: Scope) -> dict[str, Any] | None:
        """Return the figures of the repair that is written, as `check --repair` gives them on these rows."""
        standing, tried = self.fitted.standings[scope], self.fitted.trial
        finding, requirement = standing.finding, self.problem.rules.requirements.get(scope)
        if finding is None and requirement is None:
            return None
        before = None
        if finding is None:
            assert requirement
            assert tried.scored_before_syz is not None
            before = self.trainer.value(requirement, tried.scored_before_syz)
        elif _follows_the_repair(scope):
            before = self.problem.judge.finding(scope, tried.before, brief=True).value
        elif not scope.searched:
            before = standing.value
        pair = finding.pair if finding else None
        return {
            "before": _finite(before),
            "after": _finite(standing.value),
            "misses": (finding.observed if finding else standing.verdict) == "fail",
            "interval": list(map(_finite, finding.interval)) if finding else None,
            "pair": pair and {"of": pair.of, "group": pair.group, "against": pair.against},
        }

    def _enforced(self, scope: Scope) -> dict[str, Any]:
        at = list(self.problem.rules.requirements).index(scope)
        shortfalls = _largest(self.fitted.solved.shortfalls[at]) if self.problem.calibrated else []
        price = self.fitted.solved.prices[at]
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
        whole_margin = problem.calibrated and problem.policy.repair.margin == "auto" and self.fitted.solved.caution == 1
        if not (self.trials and whole_margin) or requirement.criterion.iterative:
            return False
        pooled = problem.judge.value(scope, Trial.pooled(self.trials).after)
        return pooled is not None and requirement.excess(pooled) > _SOLVE_ERROR

    def _unmeasured(self, scope: Scope) -> str | None:
        """Say why the rule's evidence would keep `check` from passing even a coin toss on data like this."""
        if self.fitted.standings[scope].is_met or not can_judge(scope):
            return None
        after = self.fitted.trial.after
        toss = Shared(after.labels, _evenly(after.weight_cz), {t: _evenly(s) for t, s in after.exact.items()})
        concerns = [note for note in self.problem.judge.finding(scope, toss).concerns if note.code not in _OF_THE_VALUE]
        return " ".join(sentences(concerns)) or None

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


def _follows_the_repair(scope: Scope) -> bool:
    """Whether a rule's value can be read from a trial's decisions for each cell."""
    question = scope.question
    return question.needs_decisions and question.judges_model and can_judge(scope) and not question.searched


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
