"""The classifier itself."""

import os
import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import accuracy_score
from sklearn.model_selection import GroupShuffleSplit, StratifiedShuffleSplit
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fairspec.core.text import fold
from fairspec.diagnostics import error, listing
from fairspec.estimator.columns import content_ids, header_of, read_columns, refuse_misaligned, shuffled
from fairspec.fitting.fit import fit
from fairspec.language.loader import load, parse
from fairspec.language.policy import Policy
from fairspec.language.settings import Data
from fairspec.language.words import Word, span_of

_OUTCOME, _ID, _SCORE = Word("fairspec outcome"), Word("fairspec id"), "fairspec score "
_OWN_DATA = "other-scores", "other-inputs"  # the scores are the estimator's own, and it validates `X`
_KEPT_DATA = "weight", "where", "time", "time_format", "zone", "outcome_delay", "accept"
_FEW_ROWS = 50  # up to here, deciding one row at a time is quicker than starting a query
# Rows that are alike share a draw, unless they come in one batch. This many alike pairs, or rows, shift a rate by 1%.
_ALIKE_PAIRS, _LARGE_BATCH = 1 / 2_500, 2_500


class FairClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Fits `estimator`, and repairs its scores to meet `policy`: a `Policy`, a path, or policy text.

    A repair holds only for the very model whose scores it saw, on rows that the model did not learn from.
    So a `holdout` share of the rows is kept for the repair; with a `FrozenEstimator`, all of them are.
    The columns that the policy reads come from `sensitive_features`, or else from `X`. With `sees`, only `fit`
    needs the groups.
    A decision that is left to chance is drawn from `ids`, or else from the content of the row.
    """

    __metadata_request__fit = __metadata_request__predict = __metadata_request__score = {  # noqa: RUF012
        "sensitive_features": True,
        "ids": True,
    }

    def __init__(
        self, estimator: Any, policy: Policy | str | os.PathLike[str], *, holdout: float = 0.5, random_state: Any = 0
    ) -> None:
        self.estimator, self.policy, self.holdout, self.random_state = (estimator, policy, holdout, random_state)

    def fit(self, X: Any, y: Any, *, sensitive_features: Any = None, ids: Any = None, **params: Any) -> Self:
        if not hasattr(self.estimator, "predict_proba"):
            hint = "wrap it in `sklearn.calibration.CalibratedClassifierCV`"
            raise error(
                "no-scores", f"a repair needs probabilities, and {type(self.estimator).__name__} gives none", hint=hint
            )
        refuse_misaligned(X, y=y, sensitive_features=sensitive_features, ids=ids)
        y = validate_data(self, y=y)
        check_classification_targets(y)
        validate_data(self, X, skip_check_array=True)
        routed = process_routing(self, "fit", **params).estimator.fit if params else {}
        held = trained = np.arange(len(y))
        if not isinstance(self.estimator, FrozenEstimator):
            repeated = ids is not None and len(np.unique(ids)) < len(y)  # then a person's rows stay on one side
            splitter = (GroupShuffleSplit if repeated else StratifiedShuffleSplit)(
                1, test_size=self.holdout, random_state=self.random_state
            )
            trained, held = map(np.sort, next(splitter.split(X, y, ids if repeated else None)))
        (rows,) = indexable(X)
        own = {name: _safe_indexing(v, trained) if np.shape(v)[:1] == y.shape else v for name, v in routed.items()}
        self.estimator_ = clone(self.estimator).fit(_safe_indexing(rows, trained), y[trained], **own)
        self.classes_ = self.estimator_.classes_
        policy = self.policy
        if not isinstance(policy, Policy):
            policy = parse(policy) if isinstance(policy, str) and "\n" in policy else load(policy)
        labels = tuple(Word(str(label)) for label in self.classes_)
        scores = {label: Word(f"{_SCORE}{label}") for label in labels}
        kept = {key: getattr(policy.data, key) for key in _KEPT_DATA if policy.data}
        data = Data.model_construct(outcome=_OUTCOME, scores=scores, id=_ID, **kept)
        self.policy_ = replace(policy, data=data, labels=policy.labels or labels)
        self._refuse_protected(X)
        own_ids, self.alike_ = content_ids(X)
        table = self._table(X, sensitive_features, own_ids if ids is None else ids)
        _require_groups(policy, table.column_names)
        self.repair_ = fit(self.policy_, table.append_column(_OUTCOME, pa.array(y.astype(str))).take(held))
        if self.repair_.unmet:
            warnings.warn(f"the repair does not meet {listing(self.repair_.unmet)} on the fitted rows", stacklevel=2)
        return self

    def predict(self, X: Any, *, sensitive_features: Any = None, ids: Any = None) -> Any:
        check_is_fitted(self, "repair_")
        drawn = self.repair_.summary["randomised"]
        table = self._table(X, sensitive_features, content_ids(X)[0] if drawn and ids is None else ids)
        if drawn and ids is None and self.alike_ > _ALIKE_PAIRS and len(table) < _LARGE_BATCH:
            message = "this repair draws some decisions by chance, and people with equal inputs would share one draw"
            raise error("no-id", message, hint="pass `ids`, or fit with `repair { chance = false }`")
        if len(table) <= _FEW_ROWS:
            decided = np.array([self.repair_.decide(row, accept=_OWN_DATA) for row in table.to_pylist()])
        else:
            (decided,) = self._added(table)
        names, index_i = np.unique(decided.astype(str), return_inverse=True)
        classes = [fold(str(label)) for label in self.classes_]
        return self.classes_[[classes.index(fold(name)) for name in names]][index_i]

    def decision_probabilities(self, X: Any, *, sensitive_features: Any = None) -> Any:
        """Return the chance of each decision, in the order of `classes_`. These are not estimates of outcomes."""
        check_is_fitted(self, "repair_")
        labels = [fold(label) for label in self.repair_.file.labels]
        columns = self._added(self._table(X, sensitive_features, None), probabilities=True)[-len(labels) :]
        return np.column_stack([columns[labels.index(fold(str(label)))] for label in self.classes_])

    def decision_reasons(self, X: Any) -> Any:
        """Return the inputs that moved each decision of a repair with `sees`."""
        check_is_fitted(self, "repair_")
        return self._added(self._table(X, None, None), reasons=True)[-1]

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, sensitive_features: Any = None, ids: Any = None
    ) -> float:
        return accuracy_score(
            y, self.predict(X, sensitive_features=sensitive_features, ids=ids), sample_weight=sample_weight
        )

    def get_metadata_routing(self) -> Any:
        router = MetadataRouter(owner=self).add_self_request(self)
        return router.add(estimator=self.estimator, method_mapping=MethodMapping().add(caller="fit", callee="fit"))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags

    def _refuse_protected(self, X: Any) -> None:
        """`X` may carry a protected column for the audit, if the estimator's scores do not depend on it."""
        header = header_of(X)
        protected = self.policy_.protected_columns(header)
        for at, name in enumerate(header):
            group = protected.get(fold(name))
            if group and not np.allclose(*map(self.estimator_.predict_proba, (X, shuffled(X, at)))):
                message = f"the estimator's scores depend on the column `{name}`, and `{group}` is protected"
                hint = "drop it from `X`, and pass it as `sensitive_features`"
                raise error("protected", message, span_of(group), hint)

    def _added(self, table: pa.Table, **wanted: bool) -> list[Any]:
        decided = self.repair_.apply(table, column="fairspec decision", accept=_OWN_DATA, **wanted)
        return [column.to_numpy() for column in decided.columns[table.num_columns :]]

    def _table(self, X: Any, sensitive_features: Any, ids: Any) -> pa.Table:
        score_iy = np.asarray(self.estimator_.predict_proba(X), float)
        refuse_misaligned(X, sensitive_features=sensitive_features, ids=ids)
        columns = read_columns(self.policy_, X, sensitive_features)
        columns |= {f"{_SCORE}{label}": score_i for label, score_i in zip(self.classes_, score_iy.T)}
        return pa.table(columns if ids is None else columns | {_ID: pa.array(np.asarray(ids))})


def _require_groups(policy: Policy, header: list[str]) -> None:
    for name in (name for rule in policy.rules for grouping in rule.groupings for name in grouping):
        group = policy.group(name)
        if group and not (group.probabilities or group.recode) and fold(group.column) not in map(fold, header):
            message = f"there is no column `{group.column}` in `X` or `sensitive_features`"
            raise error("unknown-column", message, span_of(name), "pass each person's group as `sensitive_features`")
