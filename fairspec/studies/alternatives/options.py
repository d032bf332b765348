"""What a search tries. Suffixes: i is the row, and y a label.

Every option is a `prediction` on some panel, so that the audit layer measures each as it would any model.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np
import pyarrow as pa

from fairspec.audit.candidates import CURRENT, carried_over
from fairspec.core.linear_programs import SolverError
from fairspec.core.tables import FloatArray
from fairspec.core.text import fold
from fairspec.core.wording import named
from fairspec.data.binder import names_in
from fairspec.data.scores import Scores
from fairspec.diagnostics import InputError, NoRepairError, error, listing
from fairspec.fitting.fit import fit, fit_at_share
from fairspec.language.conditions import ORDERINGS, Argmax, Chain, Comparison, comparisons
from fairspec.language.settings import Candidate
from fairspec.language.words import Word, spell
from fairspec.repair.bound import REPAIR_GUARDS
from fairspec.repair.file import sealed
from fairspec.repair.repair import Repair
from fairspec.sources import open_source
from fairspec.studies.alternatives.objections import objections
from fairspec.studies.alternatives.panel import Kind, Option, Panel, Prediction, values
from fairspec.studies.alternatives.thresholds import Threshold

_MOST_THRESHOLDS = 3  # of one chain are moved, one at a time
_BLENDS = 0.25, 0.5, 0.75
_DECIDED = Word("fairspec decision")


@dataclass(frozen=True)
class Options:
    """`labels` are those of the current decisions. `notes` gathers what a reader must know of the options.

    Each option but a candidate as it stands gives the labels `held` to this `share` of the people who choose. With no
    share, every cut-off of a grid is tried.
    """

    panel: Panel
    labels: Sequence[str]
    held: Sequence[str]
    share: float | None
    today: date
    progress: Callable[[str], None]
    notes: list[str] = field(default_factory=list)

    def beside(self, current: Option) -> Iterator[Option]:
        candidates = [self._candidate(name, one, current) for name, one in self.panel.policy.candidates.items()]
        candidates = [one for one in candidates if self._is_allowed(one)]
        yield from candidates
        if not self.labels:
            self.notes.append("Cut-offs, blends and repairs were not tried: no rule judges a label.")
            return
        changeable = [current] if self._is_allowed(current) else []
        blends = [blend for one in changeable for candidate in candidates for blend in self._blends(one, candidate)]
        for model in (*changeable, *candidates, *blends):
            cut = list(self._cut_offs(model))
            yield from [model] if model.kind == "blend" and not cut else cut
        for model in (*changeable, *candidates):
            yield from self._repairs(model)

    def _candidate(self, name: Word, candidate: Candidate, current: Option) -> Option:
        """One with scores alone is cut as the current scores are."""
        if fold(name) == CURRENT:
            raise error(
                "bad-name", f"a candidate cannot be named `{name}`", name.span, "that is the policy's own model"
            )
        panel = self.panel.reading(scores=candidate.scores, prediction=candidate.prediction)
        prediction = candidate.prediction or carried_over(current.panel.binder, panel.binder)
        return Option(
            str(name), "candidate", _worded(prediction, panel), panel.reading(prediction=prediction), prediction
        )

    def _is_allowed(self, model: Option) -> bool:
        scores = _scores(model.panel)
        read = [*names_in(model.prediction), *(column.name for column in (scores.columns if scores else ()))]
        if why := next(objections(model.panel, model.prediction, read), None):
            what = "Changes to the current model were" if model.kind == "current" else f"`{model.name}` was"
            self.notes.append(f"{what} not tried: the model {why}.")
        return not why

    def _cut_offs(self, model: Option) -> Iterator[Option]:
        chain = model.prediction if isinstance(model.prediction, Chain) else self._chain_on_score(model)
        tests = [test for condition in (chain.conditions if chain else ()) for test in comparisons(condition)]
        thresholds = [test for test in tests if test.operator in ORDERINGS and test.values[0].kind != "date"]
        if not (chain and thresholds):
            if model.kind != "blend":
                why = "they need a threshold in its `prediction`, or `scores` for its two labels"
                self.notes.append(f"No other cut-offs of `{model.name}` were tried: {why}.")
            return
        for test in list(dict.fromkeys(thresholds))[:_MOST_THRESHOLDS]:
            threshold = Threshold.of(model.panel, chain, test)
            for cut_off in threshold.grid() if self.share is None else threshold.at_share(self.held, self.share):
                place = cut_off if len(thresholds) == 1 else threshold.moved(cut_off)
                kind: Kind = "blend" if model.kind == "blend" else "cut-off"
                prediction = threshold.chain_at(cut_off)
                decision = _worded(prediction, model.panel)
                yield Option(f"{model.name}, cut at {place}", kind, decision, model.panel, prediction)

    def _chain_on_score(self, model: Option) -> Chain | None:
        """Return a chain that cuts the score of one of two labels: the favourable one, if it has a score."""
        scores = _scores(model.panel)
        if scores is None or len(self.labels) != 2 or not set(map(fold, scores.labels)) <= set(map(fold, self.labels)):
            return None
        favourable = set(map(fold, self.panel.policy.favourable))
        label, column = max(zip(scores.labels, scores.columns), key=lambda pair: fold(pair[0]) in favourable)
        (other,) = (one for one in self.labels if fold(one) != fold(label))
        return Chain((_word(label), _word(other)), (Comparison(_word(column.name), ">=", (Word("0.5", "number"),)),))

    def _blends(self, current: Option, candidate: Option) -> Iterator[Option]:
        ours, theirs = _scores(current.panel), _scores(candidate.panel)
        if not (ours and theirs):
            return
        own, other = _probabilities(current.panel, ours), _probabilities(candidate.panel, theirs)
        labels = [label for label in own if label in other]
        if len(labels) != min(len(own), len(other)) or not labels:
            why = "both need probabilities of the same labels"
            self.notes.append(f"No blends with `{candidate.name}` were tried: {why}.")
            return
        for share in _BLENDS:
            columns, blended = {}, {}
            for label in labels:
                (name, own_i), (other_name, other_i) = own[label], other[label]
                column = columns[Word(label)] = Word(f"({1 - share:g} × {name} + {share:g} × {other_name})")
                blended[column] = pa.array((1 - share) * own_i + share * other_i, from_pandas=True)
            panel = self.panel.adding(blended).reading(scores=columns, prediction=None)
            prediction = carried_over(current.panel.binder, panel.binder)
            name = f"{1 - share:.0%} {CURRENT} + {share:.0%} {candidate.name}"
            yield Option(name, "blend", _worded(prediction, panel), panel.reading(prediction=prediction), prediction)

    def _repairs(self, model: Option) -> Iterator[Option]:
        """Fit on the people who choose. A repair here reads no group that `sees` does not list, and uses no chance."""
        policy = model.panel.policy
        if _scores(model.panel) is None:
            self.notes.append(f"No repair of `{model.name}` was tried: it has no `scores`.")
            return
        if model.kind == "current" and not policy.repair.sees:
            self.notes.append("No repair that sees other columns was tried: list them in `repair { sees = [...] }`.")
        every: list[tuple[Word, ...]] = [] if len(self.labels) == 2 else [()]  # with two labels, that is a cut-off
        for sees in [*every, *filter(None, [policy.repair.sees])]:
            name = f"{model.name}, {'repaired with points' if sees else 'repaired from the scores alone'}"
            self.progress(f"fitting {name}")
            try:
                repair = self._fit(model.panel, sees)
                if model.kind == "candidate":
                    repair = _of_a_candidate(repair, model.name)
                kept_i = model.panel.kept_i
                decided = repair.apply(model.panel.table.filter(kept_i), column=_DECIDED, accept=REPAIR_GUARDS)[
                    _DECIDED
                ]
            except (NoRepairError, SolverError, InputError) as fault:
                self.notes.append(f"`{name}` could not be fitted: {_cause(fault)}.")
                continue
            if sees and (proxy := max(repair.summary["proxies"], key=lambda one: one["auc"], default=None)):
                self.notes.append(
                    f"What `{name}` sees predicts `{proxy['group']}` with an AUC of {proxy['auc']:.2f}, "
                    f"most of all through {proxy['strongest']}."
                )
            column = decided.take(pa.array(np.cumsum(kept_i) - 1, mask=~kept_i))
            whose = "the current model" if model.kind == "current" else f"the candidate model {named(model.name)}"
            decision = f"adding points for {listing(sees)} to" if sees else "one rule on"
            decision += f" the scores of {whose}"
            yield Option(name, "repair", decision, model.panel.adding({_DECIDED: column}), _DECIDED, repair)

    def _fit(self, panel: Panel, sees: tuple[Word, ...]) -> Repair:
        settings = panel.policy.repair
        changes: dict[str, object] = {"sees": sees, "chance": False, "folds": 0}
        if settings.sees is None:
            changes |= {"method": Word("points"), "arguments": {}}
        if not sees:
            changes |= {"rising": (), "falling": (), "wording": {}}
        policy = replace(panel.policy, repair=settings.model_copy(update=changes))
        chosen = open_source(panel.table.filter(panel.choosing_i))
        chosen.name = f"half of {panel.name}"
        if self.share is None:
            return fit(policy, chosen, where=panel.where, today=self.today)
        return fit_at_share(policy, chosen, self.held, self.share, where=panel.where, today=self.today)


def _of_a_candidate(repair: Repair, name: str) -> Repair:
    """Its figures from before are the candidate's, and not those of the policy's own prediction."""
    summary = repair.summary | {"before": f"the candidate {named(name)} as it stands, and not the current model"}
    return Repair(sealed(repair.file.model_dump(exclude={"sha256"}) | {"summary": summary}))


def current_option(panel: Panel) -> Option:
    """A policy with scores and no `prediction` is taken to give the label with the highest."""
    data = panel.policy.data
    assert data
    prediction = data.prediction or Argmax()
    return Option(CURRENT, "current", _worded(prediction, panel), panel.reading(prediction=prediction), prediction)


def _scores(panel: Panel) -> Scores | None:
    binder = panel.binder
    return binder.scores() if binder.data.scores else None


def _probabilities(panel: Panel, scores: Scores) -> dict[str, tuple[str, FloatArray]]:
    """Return each label's column and scores, by its folded name; none, if they are on another scale."""
    score_yi = values(panel.binder.source, scores.numbers)
    if len(score_yi) == 1 and (np.nanmin(score_yi) < 0 or np.nanmax(score_yi) > 1):
        return {}
    return {fold(y): (column.name, score_i) for y, column, score_i in zip(scores.labels, scores.columns, score_yi)}


def _word(text: str) -> Word:
    return Word(text, "name" if spell(text) == text else "string")


def _worded(prediction: Prediction, panel: Panel) -> str:
    if isinstance(prediction, Argmax):
        scores = _scores(panel)
        if scores and len(scores.columns) == 1:
            return f"giving {named(scores.labels[0])} where {named(scores.columns[0].name)} is above 0.5"
        return f"the highest of {listing(column.name for column in scores.columns)}" if scores else str(prediction)
    return f"the column {named(prediction)}" if isinstance(prediction, str) else named(prediction)


def _cause(fault: Exception) -> str:
    return fault.diagnostics[0].message if isinstance(fault, InputError) else str(fault)
