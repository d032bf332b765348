"""Reasons that a lender can use, calibrated scores, and codes for a missing value."""

import numpy as np
import pandas as pd
import pytest

import fairspec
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
