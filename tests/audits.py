"""Audits of the Adult census excerpt in `examples/`: some sound, and some with one ordinary slip in their data.

The groups, scores and outcomes are real. Prices, dates, weights and stages are made up from them.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from support import ROOT

_CENSUS = pd.read_csv(ROOT / "examples" / "adult" / "marital.csv").head(1500)
_RANDOM = np.random.default_rng(0)
_ROWS = len(_CENSUS)
_IS_WOMAN = _CENSUS.sex == "female"
_SCORE = _CENSUS.p_married.round(2)  # so that many lie on a threshold or a bin's edge

PEOPLE = pd.DataFrame(
    {
        "person": _CENSUS.id,
        "sex": _CENSUS.sex,
        "race": np.where(_CENSUS.race == "white", "white", "other"),
        "score": _SCORE,
        "truth": np.where(_CENSUS.status == "married", "yes", "no"),
        "decision": np.where(_SCORE >= 0.4, "yes", "no"),
        "price": (6 + 0.5 * _IS_WOMAN - _SCORE + _RANDOM.normal(0, 0.6, _ROWS)).round(2),
        "grade": _RANDOM.choice(["a", "b", "c"], _ROWS),
        "survey": _RANDOM.uniform(0.5, 3, _ROWS).round(1),
        "seen": (pd.Timestamp("2026-01-01") + pd.to_timedelta(_RANDOM.integers(90, size=_ROWS), "D")).astype(str),
    }
)
COUNTS = PEOPLE.groupby(["sex", "grade", "race", "decision"]).size().reset_index(name="tally")
PAIRS = PEOPLE.assign(person=PEOPLE.groupby("sex").cumcount()).query("person < 400").reset_index(drop=True)


@dataclass(frozen=True, eq=False)
class Audit:
    """Each column is named in the text as `{name}`, and braces of the language are doubled."""

    data: str
    rule: str
    table: pd.DataFrame
    verdict: str

    def text(self, names, more_data=""):
        groups = "group sex {{ column = {sex}, reference = male }}\n"
        groups += "group race {{ column = {race} }}\n" * ("race" in self.rule)
        template = f"fairspec 1\ndata {{{{ {more_data} {self.data} }}}}\nfavourable = yes\n{groups}{self.rule}\n"
        return template.format(**names)


def _changed(column, rows, value):
    return PEOPLE.assign(**{column: PEOPLE[column].mask(rows, value)})


_DECIDED = "prediction = {decision}"
_JUDGED = f"{_DECIDED}, outcome = {{truth}}"
_SCORED = "outcome = {truth}, scores = {{ yes = {score} }}"
_RATIO = "require r: impact_ratio >= 80% across sex"
_SMD = "require r: smd(of = {price}) <= 0.3 across sex"
_PLACE = np.arange(_ROWS)

SOUND = {
    "a threshold": Audit("prediction = yes if {score} >= 0.7 else no", _RATIO, PEOPLE, "fail"),
    "weights": Audit(f"{_JUDGED}, weight = {{survey}}", "require r: odds_gap <= 5% across sex * race", PEOPLE, "fail"),
    "strata": Audit(_DECIDED, f"{_RATIO} against reference given {{grade}}", PEOPLE, "fail"),
    "months": Audit(f"{_DECIDED}, time = {{seen}}", f"{_RATIO} per month", PEOPLE, "fail"),
    "a search": Audit(_DECIDED, "require r: selection_gap <= 10% across any 2 of [sex, race]", PEOPLE, "fail"),
    "a median cut": Audit("prediction = yes if {price} < median else no", _RATIO, PEOPLE, "fail"),
    "prices": Audit("id = {person}", _SMD, PEOPLE, "fail"),
    "a price ratio": Audit(
        "id = {person}", "require r: mean_ratio(of = {price}) <= 1.3 across sex above reference", PEOPLE, "pass"
    ),
    "auc": Audit(_SCORED, "require r: auc_gap <= 20% across sex", PEOPLE, "pass"),
    "calibration": Audit(_SCORED, "require r: calibration_error <= 20% across sex", PEOPLE, "pass"),
    "several rows for a person": Audit(
        f"{_DECIDED}, id = {{person}}", _RATIO, pd.concat([PEOPLE, PEOPLE.tail(400)], ignore_index=True), "fail"
    ),
    "an adjusted price": Audit(
        "id = {person}",
        "require r: mean_gap(of = {price}) < 0.1 across sex above reference adjusting for {score}, {grade}",
        PEOPLE,
        "fail",
    ),
    "an adjusted rate": Audit(
        f"{_DECIDED}, weight = {{survey}}",
        f"{_RATIO} below reference adjusting for {{price}}, {{grade}}",
        PEOPLE,
        "fail",
    ),
    "medians": Audit(
        "id = {person}",
        "require r: median_ratio(of = {price}) <= 1.05 across sex above reference per {grade}",
        PEOPLE,
        "fail",
    ),
    "stages": Audit(
        "id = {person}",
        f"{_RATIO} per stage\nstages {{{{ first = {{score}} >= 0.3, last = {{truth}} == yes }}}}",
        PEOPLE,
        "fail",
    ),
    "candidates": Audit(
        _DECIDED,
        f"{_RATIO} per candidate\ncandidate low {{{{ prediction = yes if {{score}} >= 0.1 else no }}}}",
        PEOPLE,
        "fail",
    ),
    "pairs": Audit(_DECIDED, "require r: flip_rate <= 2% across sex paired by {person}", PAIRS, "fail"),
    "counts": Audit(f"{_DECIDED}, count = {{tally}}", _RATIO, COUNTS, "fail"),
}
SLIPS = {
    "counts read as rows": Audit(_DECIDED, _RATIO, COUNTS, "refused"),
    "a code for no price": Audit("id = {person}", _SMD, _changed("price", _PLACE % 8 == 0, -999), "stopped"),
    "no price for the refused": Audit("id = {person}", _SMD, _changed("price", _PLACE % 3 == 0, 0), "stopped"),
    "two mistyped prices": Audit("id = {person}", _SMD, _changed("price", _PLACE < 2, 625), "stopped"),
    "a floor on a price": Audit(
        "id = {person}", "require r: mean_ratio(of = {price}) >= 95% across sex against reference", PEOPLE, "stopped"
    ),
    "a stray decision": Audit(
        "prediction = no if {decision} == no else yes",
        _RATIO,
        _changed("decision", _IS_WOMAN & (PEOPLE.decision == "no") & (_PLACE % 2 == 0), "declined"),
        "stopped",
    ),
    "outcomes that one group lacks": Audit(
        _JUDGED,
        "require r: accuracy_gap <= 20% across sex where {truth} != blank",
        _changed("truth", _IS_WOMAN & (_PLACE % 10 > 1), None),
        "stopped",
    ),
    "one id for many rows": Audit(f"{_DECIDED}, id = {{person}}", _RATIO, _changed("person", _IS_WOMAN, 0), "stopped"),
}
"""A slip is `stopped` if it fails, is undecided or is refused."""
