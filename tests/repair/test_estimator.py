import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import fairspec

POLICY = "fairspec 1\ngroup sex\nrequire fair: tpr_gap <= 5% across sex\nrepair { folds = 0 }\n"


def applicants(rows, seed):
    random = np.random.default_rng(seed)
    sex = random.choice(["f", "m"], rows)
    X = random.normal(size=(rows, 2)) + (sex == "m")[:, None]
    return X, np.where(X.sum(axis=1) + random.logistic(size=rows) > 1, "hire", "pass"), sex


def gap(y, decided, sex):
    return max(np.ptp([(decided[(y == label) & (sex == s)] == label).mean() for s in "fm"]) for label in set(y))


@pytest.mark.parametrize("inner", [LogisticRegression(), DecisionTreeClassifier(max_depth=2)])
def test_it_closes_the_gap_on_new_people(inner):
    (X, y, sex), (new_X, new_y, new_sex) = applicants(20_000, 0), applicants(40_000, 1)
    plain = inner.fit(X, y)
    assert gap(new_y, plain.predict(new_X), new_sex) > 0.2
    for estimator in (inner, FrozenEstimator(plain)):
        fair = fairspec.FairClassifier(estimator, POLICY).fit(X, y, sensitive_features=sex)
        assert gap(new_y, fair.predict(new_X, sensitive_features=new_sex), new_sex) < 0.06
    assert np.allclose(fair.decision_probabilities(new_X, sensitive_features=new_sex).sum(axis=1), 1)


def test_groups_are_routed_through_a_pipeline_and_cross_validation():
    X, y, sex = applicants(6000, 0)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(
            StandardScaler(), fairspec.FairClassifier(LogisticRegression(), fairspec.parse(POLICY))
        )
        scores = cross_val_score(pipeline, X, y, cv=3, params={"sensitive_features": sex}, error_score="raise")
        decided = pipeline.fit(X, y, sensitive_features=sex).predict(X, sensitive_features=sex)
    assert scores.min() > 0.65
    assert gap(y, decided, sex) < 0.06


def test_groups_come_from_a_frame_and_are_never_guessed():
    X, y, sex = applicants(3000, 0)
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(sex=(sex == "m").astype(int))
    assert fairspec.FairClassifier(LogisticRegression(), POLICY).fit(frame, y).score(frame, y) > 0.65
    with pytest.raises(fairspec.InputError, match="no column `sex`"):
        fairspec.FairClassifier(LogisticRegression(), POLICY).fit(X, y)


@parametrize_with_checks(
    [
        fairspec.FairClassifier(
            LogisticRegression(),
            "fairspec 1\nfavourable = 1\nrequire any: selection_rate <= 100%\nrepair { folds = 0, min_utility = 0 }\n",
        )
    ],
    expected_failed_checks=lambda estimator: {"check_classifiers_classes": "it renames the labels that a policy names"},
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)
