"""A policy and a dataset -> what a fit has to solve. Axes: c is the cell, s the stratum, y or z a label."""

import itertools
from datetime import date

import numpy as np

from fairspec import limits
from fairspec.audit.measuring import with_label
from fairspec.data.dataset import open_dataset, source_columns
from fairspec.data.groups import refuse_too_many
from fairspec.data.names import BLANK
from fairspec.data.rows import RowReader
from fairspec.data.slices import Decisions, Slice
from fairspec.diagnostics import Diagnostic, InputError, NoRepairError, error, listing, suggest
from fairspec.language.conditions import Argmax
from fairspec.language.consistency import no_favourable
from fairspec.language.policy import Policy
from fairspec.language.words import span_of
from fairspec.lp.model import Requirement
from fairspec.repair.strata import read_strata
from fairspec.sdk.tables import FloatArray
from fairspec.text import fold


class Problem:
    """`slices` has every rule across every grouping, and `requirements` those that the repair enforces."""

    def __init__(
        self, policy: Policy, source: object, where: str | None, today: date, use_outcomes: bool = True
    ) -> None:
        if not any(rule.severity == "require" for rule in policy.rules):
            raise error("no-rule", f"{policy.name} has no `require` rule, so there is nothing to repair")
        self.policy, self.today = policy, today
        self.dataset = dataset = open_dataset(policy, source, where, optional={"prediction"})
        data, scan = dataset.data, dataset.scan
        self.scores, self.rows = dataset.scores, RowReader(dataset, dataset.scores, data.id)
        self.outcomes = dataset.labeller(data.outcome) if data.outcome else None
        readable = all(dataset.column_name(name) in scan.columns for name in source_columns(data.prediction))
        own = (
            data.prediction
            if readable and self.outcomes and not isinstance(data.prediction, Argmax)
            else None
        )
        predictions = dataset.labeller(own) if own else None
        self.slices = [Slice(dataset, rule, grouping) for rule in policy.rules for grouping in rule.groupings]
        self.obstacles = {
            part: self._obstacle(part) for part in self.slices if part.rule.severity == "require"
        }
        enforced = [part for part, obstacle in self.obstacles.items() if obstacle is None]
        self.groups = list(
            {fold(reader.name): reader for part in enforced for reader in part.readers}.values()
        )
        self.conditions = list(
            {str(part.where.condition): part.where for part in enforced if part.where}.values()
        )
        prior_tests = [prior.where and dataset.condition(prior.where) for prior in policy.priors]

        dataset.amounts.validate(dataset.kept_c)
        self.among_c = among_c = dataset.kept_c & dataset.amounts.occupied_c
        if not among_c.any():
            raise error(
                "no-rows", f"{dataset.table.name} has nobody to fit on" + f" where {where}" * bool(where)
            )
        truth = self.outcomes(among_c) if self.outcomes else None
        self.use_outcomes = use_outcomes and truth is not None
        self.probabilities = not self.use_outcomes or self.scores.are_probabilities(among_c)
        self.scores.validate(among_c, self.probabilities)
        self.rows.refuse_blank_ids(among_c)
        self.labels = self._labels(truth.among(among_c) if truth else ())
        self.outcome_c = truth.recoded(self.labels) if truth and self.use_outcomes else None
        if truth:
            column = scan.columns[data.outcome] if isinstance(data.outcome, str) else None
            stray_c = among_c & (truth.recoded(self.labels) == BLANK)
            problem = f"has outcomes with no score: {listing(truth.among(stray_c))}"
            scan.refuse(
                stray_c, "unknown-label", column, problem, f"the scores are for {listing(self.labels)}"
            )
        self.before_c = (
            predictions(among_c).recoded(self.labels) if predictions and policy.repair.folds else None
        )
        if self.before_c is not None and (self.before_c[among_c] == BLANK).any():
            self.before_c = None  # decisions in another vocabulary: compare with the highest score instead

        for part in enforced:
            if len(part.groups) < (2 if part.grouping else 1) or part.compared_g.sum() < min(
                2, len(part.groups)
            ):
                self.obstacles[part] = "it covers too few groups here to compare"
        self.stratum_c, self.strata = read_strata(self.groups, self.conditions, among_c)
        most = min(limits.REPAIR_GROUPS, limits.REPAIR_CELLS // len(self.labels) ** 2)
        refuse_too_many(len(self.strata), most, [reader.name for reader in self.groups], "groups to repair")
        self.requirements = {
            part: self._requirement(part) for part, obstacle in self.obstacles.items() if not obstacle
        }
        if not self.requirements:
            why = "; ".join(f"`{part.rule.name}`: {obstacle}" for part, obstacle in self.obstacles.items())
            raise NoRepairError(
                f"no `require` rule can be enforced ({why})", [part.rule.name for part in self.obstacles]
            )
        self.utility_y = np.ones(len(self.labels))
        for label, weight in policy.utility.items():
            self.utility_y[self._index(label)] = float(weight)
        self.prior_sz = self._priors([test.read(among_c) if test else None for test in prior_tests])

    @property
    def stratum_names(self) -> tuple[str, ...]:
        texts = [str(reader.condition) for reader in self.conditions]
        return tuple(key.name(texts) for key in self.strata)

    def by_stratum(self, amount_c: FloatArray) -> FloatArray:
        return np.bincount(self.stratum_c[self.among_c], amount_c[self.among_c])

    def _obstacle(self, part: Slice) -> str | None:
        if not part.rule.criterion.enforceable:
            return f"`{part.rule.criterion_name}` is not linear in the decisions"
        read = [*source_columns(part.rule.where), *(reader.group.column for reader in part.readers)]
        if set(map(fold, read)) & set(map(fold, source_columns(self.dataset.data.outcome))):
            return "it selects people by their outcome, which is not known when deciding"
        return None

    def _labels(self, outcomes: tuple[str, ...]) -> tuple[str, ...]:
        if self.policy.labels:
            return tuple(map(str, self.policy.labels))
        named = getattr(self.dataset.data.prediction, "labels", ())
        labels = self.scores.all_labels(outcomes or list(dict.fromkeys(named)))
        spelled = {fold(label): label for label in outcomes}
        return tuple(str(spelled.get(fold(label), label)) for label in labels)

    def _index(self, label: str) -> int:
        if fold(label) not in (known := [fold(name) for name in self.labels]):
            raise error(
                "unknown-label", f"no label is named `{label}`", span_of(label), suggest(label, self.labels)
            )
        return known.index(fold(label))

    def _requirement(self, part: Slice) -> Requirement:
        rule, label = part.rule, self.policy.label_of(part.rule)
        if label is not None:
            self._index(label)
        elif rule.criterion.favourable_by_default:
            raise InputError(no_favourable(rule, self.labels))
        criterion = with_label(rule.criterion, label, self.labels)
        if self.outcome_c is not None and criterion.reads_outcomes:
            self._refuse_unmeasurable(part, label)
        group_s = np.full(len(self.strata), -1)
        group_s[self.stratum_c[part.counted_c]] = np.where(
            part.compared_g, np.cumsum(part.compared_g) - 1, -1
        )[part.group_c[part.counted_c]]
        limit = self.policy.limit_of(rule, part.grouping, self.today)
        assert rule.direction and limit is not None
        name = f"{rule.name} across {' * '.join(part.grouping)}" if rule.groupings[1:] else str(rule.name)
        return Requirement(
            name,
            criterion,
            rule.direction,
            float(limit),
            tuple(itertools.compress(part.groups, part.compared_g)),
            group_s,
        )

    def _refuse_unmeasurable(self, part: Slice, label: str | None) -> None:
        """No repair can be shown to hold a rate among nobody."""
        even_cz = np.outer(self.dataset.amounts.weight_c, np.ones(len(self.labels)))
        counts = part.counts(self.outcomes, Decisions.expected(self.labels, even_cz), label).select(
            part.compared_g
        )
        if gaps := list(with_label(part.rule.criterion, label, counts.predictions).undefined(counts)):
            hint = "add data, merge groups, give the rule a `label`, or set `evidence { exclude_below = … }`"
            raise InputError(
                *(
                    Diagnostic("empty-cell", f"cannot fit `{part.rule.name}`: {gap}", part.rule.span, hint)
                    for gap in gaps[:5]
                )
            )

    def _priors(self, holds: list[np.ndarray | None]) -> FloatArray:
        prior_sz = np.full((len(self.strata), len(self.labels)), 1 / len(self.labels))
        set_s = np.zeros(len(self.strata), bool)
        cells_s = self.by_stratum(np.ones(len(self.among_c)))
        for prior, holds_c in sorted(zip(self.policy.priors, holds), key=lambda pair: pair[1] is not None):
            prior_z = (
                np.zeros(len(self.labels))
                if prior.weights
                else np.full(len(self.labels), 1 / len(self.labels))
            )
            for label, share in (prior.weights or {}).items():
                prior_z[self._index(label)] = float(share)
            held_s = cells_s if holds_c is None else self.by_stratum(holds_c.astype(float))
            chosen_s = held_s > 0
            for bad_s, problem in (
                (chosen_s & (held_s < cells_s), "holds for only some of"),
                (chosen_s & set_s & (prior_sz != prior_z).any(axis=1), "differs from an earlier one for"),
            ):
                if bad_s.any():
                    raise error(
                        "bad-prior",
                        f"this prior {problem} {listing(itertools.compress(self.stratum_names, bad_s))}",
                        prior.span,
                    )
            if not chosen_s.any():
                raise error("bad-prior", "this prior holds for nobody in the data", prior.span)
            prior_sz[chosen_s] = prior_z
            set_s |= chosen_s & (holds_c is not None)
        return prior_sz
