"""Reasons that a lender can use, calibrated scores, and codes for a missing value."""

import numpy as np
import pandas as pd
import pytest

import fairspec
from fairspec.repair.file import sealed
from support import run, write

WORDING = 'wording = { income = "Income too low", debt = "Debts too high", loans = "Debts too high" }'


def applicants(rows=3000, seed=0):
    random = np.random.default_rng(seed)
    is_b = random.random(rows) < 0.5
    score = 1 / (1 + np.exp(0.6 * is_b - 1.5 * random.normal(size=rows)))
    frame = pd.DataFrame({"id": np.arange(rows) + seed * rows, "g": np.where(is_b, "b", "a"), "p": score})
    for name in ("income", "debt", "loans"):
        frame[name] = random.normal(40 + 6 * is_b, 6).round()
    for code in range(1, 5):
        frame[f"code_{code}"] = np.where(random.random(rows) < 0.8, 10 * code + random.integers(9, size=rows), np.nan)
    return frame.assign(y=np.where(random.random(rows) < score**1.5, "yes", "no"))


def text(settings, outcome="outcome = y,"):
    data = f"data {{ {outcome} scores = {{ yes = p }}, id = id }}\nlabels = [no, yes]\nfavourable = yes"
    return f"fairspec 1\n{data}\ngroup g\nrequire r: selection_gap <= 9% across g\nrepair {{ folds = 0, {settings} }}\n"


def fit(settings, **more):
    return fairspec.fit(fairspec.parse(text(settings, **more)), applicants())


NEW = applicants(600, seed=1)
SEES, CODES = "sees = [income, debt, loans]", "reasons = [code_1, code_2, code_3, code_4]"


@pytest.fixture(scope="module")
def plain():
    return fit(SEES)


@pytest.fixture(scope="module")
def worded():
    return fit(f"{SEES}, {CODES}, {WORDING}")


def test_a_refusal_has_the_policys_words_and_the_models_codes_where_the_score_stood(plain, worded):
    words = {"income": "Income too low", "debt": "Debts too high", "loans": "Debts too high"}
    passed_on = 0
    for row in NEW.to_dict("records"):
        expected = plain.reasons(row)
        if worded.decide(row) == "no":
            expected = list(dict.fromkeys(words.get(reason.split(":")[0], reason) for reason in expected))
            codes = [f"{row[name]:.0f}" for name in row if name.startswith("code") and not np.isnan(row[name])]
            if "scores" in expected and codes:
                at, passed_on = expected.index("scores"), passed_on + 1
                expected[at : at + 1] = codes[: 5 - len(expected)]
        assert worded.reasons(row) == expected
    assert passed_on > 100


def test_a_frame_a_file_and_one_row_give_the_same_reasons(worded):
    write("new.csv", NEW.convert_dtypes().to_csv(index=False))
    worded.save("r.json")
    assert run("apply", "r.json", "new.csv", "-o", "out.csv", "--reasons").code == 0
    alone = ["; ".join(worded.reasons(row)) for row in NEW.to_dict("records")]
    assert list(worded.apply(NEW, reasons=True).decision_reasons) == alone
    assert list(pd.read_csv("out.csv", dtype=str).decision_reasons) == alone


def test_a_cut_off_passes_the_models_codes_through():
    decided = fit(f'sees = [], {CODES}, wording = {{ scores = "Low score" }}, margin = 0').apply(NEW, reasons=True)
    for row in decided.query("decision == 'no'").itertuples():
        codes = [f"{code:.0f}" for code in (row.code_1, row.code_2, row.code_3, row.code_4) if not np.isnan(code)]
        assert row.decision_reasons == ("; ".join(codes) or "Low score")


def test_the_codes_are_needed_only_for_reasons(worded):
    bare = NEW.drop(columns="code_2")
    assert worded.decide(bare.iloc[0].to_dict()) == worded.apply(bare).decision[0]
    for attempt in (lambda: worded.apply(bare, reasons=True), lambda: worded.reasons(bare.iloc[0].to_dict())):
        with pytest.raises(fairspec.InputError, match="no column `code_2`"):
            attempt()


def test_calibrated_scores_match_the_outcomes_where_the_models_do_not(plain):
    decided = plain.apply(applicants(20_000, seed=2), calibrated=True)
    assert (decided.decision_calibrated_yes + decided.decision_calibrated_no).to_numpy() == pytest.approx(1)
    assert (decided.decision_calibrated_yes - decided.p**1.5).abs().mean() < 0.02 < (decided.p - decided.p**1.5).mean()
    with pytest.raises(fairspec.InputError, match="calibrates none"):
        fit(SEES, outcome="").apply(NEW, calibrated=True)


def test_a_code_for_a_missing_value_is_refused_everywhere_until_it_is_accepted(plain):
    coded = NEW.assign(income=np.where(NEW.index == 500, -999, NEW.income))
    row, policy = coded.iloc[500].to_dict(), fairspec.parse(text(SEES))
    for attempt in (
        lambda: plain.apply(coded),
        lambda: plain.decide(row),
        lambda: fairspec.check(policy, coded, repair=plain),
    ):
        with pytest.raises(fairspec.InputError, match=r"(?s)missing-code.*`income`.*-999.*accept"):
            attempt()
    accept = ["missing-code"]
    assert plain.apply(coded, accept=accept).decision[500] == plain.decide(row, accept=accept)
    assert fairspec.check(fairspec.parse(text(SEES, "accept = [missing-code],")), coded, repair=plain).findings


def test_a_check_refuses_an_input_in_other_units_as_apply_does(plain):
    with pytest.raises(fairspec.InputError, match=r"(?s)`income` is unlike.*accept = \[other-inputs\]"):
        fairspec.check(fairspec.parse(text(SEES)), NEW.assign(income=NEW.income * 12.5), repair=plain)


def with_points(repair, points, base):
    """Return the repair with other points for `yes`, and a score that is worth 1,000 times its probability."""
    labels = repair.file.labels
    content = repair.file.model_dump(exclude={"sha256"}) | {"calibration": None, "mean_scores": [0.2, 0.8]}
    lines = [[[0, each] for each in own(len(seen.bins))] for own, seen in zip(points, repair.file.seen)]
    content["decider"]["content"] = {"scores": [[0, 0], [0, 1000]], "base": [0, base], "points": lines}
    assert labels == ["no", "yes"]
    return fairspec.Repair(sealed(content))


def test_a_reason_is_what_another_value_or_an_average_score_would_have_changed(plain):
    def flat(bins):
        return [-90] * (bins - 1) + [163]

    def lowest_costs(points):
        return lambda bins: [-points] + [0] * (bins - 1)

    repair = with_points(plain, [flat, lowest_costs(100), lowest_costs(10)], base=-400)
    row = {"p": 0.5, "income": 40, "debt": 0, "loans": 0}  # 500 − 400 − 90 − 100 − 10; the score is 300 under average
    assert repair.decide(row) == "no"
    assert [reason.split(":")[0] for reason in repair.reasons(row)] == ["scores", "debt"]
    assert repair.reasons(row | {"p": 0.45, "debt": 40, "loans": 40}) == ["scores"]
    strict = with_points(plain, [lowest_costs(0)] * 3, base=-950)
    assert strict.reasons(row | {"p": 0.9}) == ["scores"]  # above average in everything, and still refused
    assert "Every value of `income` gets the same points" in str(repair)


def test_a_protected_column_cannot_be_a_reason_code(plain):
    protected = fairspec.parse(text(f"{SEES}, reasons = [g]") + "protect g\n")
    with pytest.raises(fairspec.InputError, match=r"(?s)`g` is protected.*`reasons`"):
        fairspec.fit(protected, applicants())
    with pytest.raises(fairspec.InputError, match="`g` is protected"):
        fairspec.check(protected, NEW, repair=fit(f"{SEES}, reasons = [g]"))


def test_a_blank_never_beats_the_best_value_of_a_monotone_input():
    frame = applicants()
    frame["debt"] = frame.debt.mask((frame.g == "b") & (frame.id % 3 == 0))
    repair = fairspec.fit(fairspec.parse(text(f"{SEES}, falling = [debt]")), frame)
    points_bz = repair.file.decider.restored.scorecard()[1]
    *values, blank = points_bz[:, 1] - points_bz[:, 0]
    assert blank <= max(values)


def test_a_category_with_a_new_name_is_refused():
    def with_kind(frame, third):
        return frame.assign(kind=np.where(frame.id % 7 == 0, third, np.where(frame.id % 2, "car", "home")))

    repair = fairspec.fit(fairspec.parse(text("sees = [income, kind]")), with_kind(applicants(), "fha_insured"))
    assert len(repair.apply(with_kind(NEW, "car"))) == len(NEW)
    with pytest.raises(fairspec.InputError, match="nobody has `fha_insured`"):
        repair.apply(with_kind(NEW, "FHA"))


def test_a_repair_says_how_many_it_approves_and_whether_the_scores_are_reversed(plain):
    share = (plain.apply(applicants()).decision == "yes").mean()
    assert f"The share of people who get `yes` goes from {(applicants().p > 0.5).mean():.1%} to {share:.1%}" in str(
        plain
    )
    assert "reversed" not in str(plain)
    swapped = fairspec.fit(fairspec.parse(text(SEES).replace("yes = p", "no = p")), applicants())
    assert "The scores seem to be reversed" in str(swapped)
