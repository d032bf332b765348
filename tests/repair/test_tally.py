"""A fit depends on the set of rows alone, and one of two labels loses nothing by working from a tally."""

import numpy as np
import pytest

import fairspec
from fairspec.fitting.fit import fit_at_share
from fairspec.fitting.levels import MOST_LEVELS
from fairspec.fitting.people import people_of
from fairspec.fitting.problem import pose
from fairspec.repair.rounding import Rounding
from populations import people, policy, policy_text

RULE = "require r: selection_gap(label = 1) <= 5% across g"


def with_scores(shape, rows=12_000):
    """The same people, with their one score on some scale."""
    frame = people(rows, labels=2, miscalibrated=True).to_pandas()
    logit = np.log(frame.p_1 / frame.p_0)
    shapes = {
        "plain": frame.p_1,
        "rare": 1 / (1 + np.exp(7 - logit / 2)),
        "near one": 1 / (1 + np.exp(-7 - logit / 2)),
        "near a half": 0.5 + logit / 5000,
        "credit score": 600 + 20 * logit,
        "around zero": logit,
    }
    return frame.drop(columns="p_0").assign(p_1=shapes[shape])


@pytest.mark.parametrize("shape", ["plain", "rare", "near one", "near a half", "credit score", "around zero"])
def test_the_tally_gives_the_figures_of_the_rows_and_the_utility_of_the_best_thresholds(shape):
    frame = with_scores(shape)
    written = policy(RULE, "outcome = y", "margin = 0, folds = 0")
    repair = fairspec.fit(written, frame)
    assert repair.file.calibration.digits < 23
    chance = repair.apply(frame, probabilities=True).decision_p_1
    assert np.ptp(chance.groupby(frame.g).mean()) == pytest.approx(
        repair.summary["rules"][0]["fitted"]["after"], abs=1e-9
    )
    assert np.where(frame.y == 1, chance, 1 - chance).mean() == pytest.approx(repair.utility, abs=1e-9)

    rates, rights = [], []
    for _, group in frame.sort_values("p_1", ascending=False).groupby("g"):
        rights.append((np.cumsum(2 * group.y.to_numpy() - 1) + (group.y == 0).sum())[::10])
        rates.append(np.arange(1, len(group) + 1)[::10] / len(group))
    best = np.add.outer(*rights)[np.abs(np.subtract.outer(*rates)) <= 0.05].max() / len(frame)
    assert repair.utility > best - 0.003  # the best thresholds also fit these people's luck


def test_the_tally_does_not_grow_with_the_rows_or_depend_on_their_batches(monkeypatch):
    def entries():
        held = people_of(pose(policy(RULE, "outcome = y"), table)).rows
        rows = (zip(piece.cell_i, piece.fold_i, piece.score_ki[1], piece.count_i) for piece in held.pieces)
        return sorted(entry for piece in rows for entry in piece)

    table = people(100_000, labels=2)
    whole = entries()
    assert len(whole) <= 2 * 2 * 3 * MOST_LEVELS
    assert sum(count for *_, count in whole) == len(table)
    monkeypatch.setattr("fairspec.repair.batches._BATCH_VALUES", 6000)
    assert entries() == whole


@pytest.mark.parametrize("probabilities", [True, False])
def test_a_rounding_is_the_finest_that_leaves_few_enough_levels(probabilities):
    random = np.random.default_rng(0)
    score_ki = random.random((1, 3000)) if probabilities else np.r_[0.0, -0.0, random.normal(size=3000)][None]
    rounding = Rounding(probabilities).leaving(400, Rounding(probabilities).levels(score_ki))
    finer = Rounding(probabilities, rounding.digits + 1)
    assert len(np.unique(rounding(score_ki))) <= 400 < len(np.unique(finer(score_ki)))
    assert np.diff(rounding(np.sort(score_ki))).min() >= 0


@pytest.mark.parametrize(
    ("labels", "data", "repair"),
    [
        (2, "", ""),
        (2, ", weight = w", ""),
        (2, ", count = n", ""),
        (3, "", ""),
        (3, ", count = n", ""),
        (2, "", "sees = [x, c]"),
    ],
)
def test_with_no_id_any_order_of_the_rows_gives_one_repair(labels, data, repair, monkeypatch):
    monkeypatch.setattr("fairspec.fitting.people.SAMPLE_ROWS", 1000)
    monkeypatch.setattr("fairspec.fitting.people._LEAST_STRATUM_SAMPLE", 100)
    random = np.random.default_rng(0)
    frame = people(5000, labels).to_pandas().drop(columns="id").round(2)  # so that many rows are alike
    frame = frame.assign(
        w=random.integers(1, 4, 5000),
        n=random.integers(1, 9, 5000),
        x=(random.normal(size=5000) + (frame.g == "g0")).round(),
        c=random.choice(list("abc"), 5000),
    )
    text = policy_text(RULE.replace("5%", "10%"), f"outcome = y{data}", repair).replace("id = id,", "")
    first, second = (fairspec.fit(fairspec.parse(text), rows) for rows in (frame, frame.sample(frac=1, random_state=1)))
    assert first.file == second.file


def test_rows_that_are_alike_are_spread_over_the_folds():
    frame = people(3000).to_pandas().drop(columns="id").assign(p_0=0.2, p_1=0.3, p_2=0.5)
    written = fairspec.parse(policy_text(RULE, "outcome = y").replace("id = id,", ""))
    for piece in people_of(pose(written, frame)).rows.pieces:
        for cell in np.unique(piece.cell_i):
            assert np.bincount(piece.fold_i[piece.cell_i == cell]).min() > (piece.cell_i == cell).sum() / 4


class TestSeenColumns:
    @staticmethod
    def fitted(x, data=""):
        frame = people(2000, labels=2).to_pandas().assign(x=np.resize(x, 2000))
        return fairspec.fit(policy(RULE.replace("5%", "40%"), f"outcome = y{data}", "sees = [x], folds = 0"), frame)

    def test_a_code_for_a_missing_value_is_refused_and_the_hint_works(self):
        with pytest.raises(fairspec.InputError, match=r"missing-code(.|\n)*accept = \[missing-code\]"):
            self.fitted([20, 35, 40, -999])
        assert self.fitted([20, 35, 40, -999], ", accept = [missing-code]").file.inputs[0].codes == []

    def test_the_file_lists_the_codes_that_new_rows_may_not_have(self):
        codes = self.fitted([20, 35, 40, 99] * 10 + [60]).file.inputs[0].codes
        assert {-999, 999} <= set(codes)
        assert 99 not in codes

    @pytest.mark.parametrize(
        ("texts", "kind"),
        [(["1", "2.5", "", "1e+05"], "number"), (["10"] * 1990 + ["007"] * 10, "category"), (["1", "a"], "category")],
    )
    def test_all_the_rows_tell_whether_text_holds_numbers(self, texts, kind):
        assert self.fitted(texts).file.inputs[0].kind == kind


@pytest.mark.parametrize("repair", ["", "sees = [x]"])
def test_a_fit_can_hold_the_share_of_favourable_decisions(repair):
    frame = people(6000, labels=2).to_pandas()
    frame["x"] = np.random.default_rng(0).normal(size=6000) + 2 * (frame.g == "g0")
    fitted = fit_at_share(policy(RULE.replace("5%", "10%"), "outcome = y", repair), frame, ["1"], 0.7)
    assert fitted.apply(frame, probabilities=True).decision_p_1.mean() == pytest.approx(0.7, abs=0.0026)
    assert fitted.unmet == []
