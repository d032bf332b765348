"""A lender's three tables, and policies that read them."""

import datetime

import numpy as np
import pandas as pd

import fairspec

TODAY = datetime.date(2027, 1, 4)
COLUMNS = "outcome = repaid, prediction = yes if score >= 0.5 else no, id = applicant, time = day"
RULES = """
group sex { reference = male }
group age { bins = [30, 50] }
report selection: impact_ratio across sex
report opportunity: tpr_gap across age where repaid != blank
report price: mean_gap(of = apr) across sex against reference where apr != blank
report monthly: selection_gap across sex per month
report alike: selection_gap across sex given age where apr > median
"""


def tables(loans=3000, seed=0):
    """Some applicants have several loans, and some loans have no outcome yet."""
    random = np.random.default_rng(seed)
    applicants = loans // 2
    people = pd.DataFrame(
        {
            "applicant": np.arange(applicants),
            "sex": random.choice(["female", "male"], applicants),
            "age": random.integers(18, 80, applicants),
        }
    )
    score = random.random(loans)
    predictions = pd.DataFrame(
        {
            "loan": [f"L{at}" for at in range(loans)],
            "applicant": random.integers(0, applicants, loans),
            "model": random.choice(["auto", "card"], loans),
            "score": score,
            "apr": random.normal(7, 1, loans).round(2),
            "day": [datetime.date(2026, 9, 1) + datetime.timedelta(int(at)) for at in random.integers(0, 90, loans)],
        }
    )
    outcomes = pd.DataFrame({"loan": predictions.loan, "repaid": np.where(random.random(loans) < score, "yes", "no")})
    return {"predictions": predictions, "people": people, "outcomes": outcomes.sample(frac=0.9, random_state=seed)}


TABLES = tables()


def merged(parts=TABLES, model="auto"):
    """What a user would have made by hand."""
    whole = parts["predictions"].merge(parts["people"], "left", "applicant").merge(parts["outcomes"], "left", "loan")
    return whole[whole.model == model]


def text(place="", rules=RULES):
    return f"fairspec 1\nfavourable = yes\ndata {{ {COLUMNS}\n{place} }}\n{rules}"


def joined(first, pattern="{}"):
    """The keys of `data` for the model `auto`. `pattern` makes a table's name."""
    names = {name: f'"{pattern.format(name)}"' for name in TABLES}
    join = f"join = {{ {names['people']} = applicant, {names['outcomes']} = loan }}"
    return f"{first} = {names['predictions']}\n{join}\nwhere = model == auto"


def check(place="", data=None, rules=RULES):
    return fairspec.check(fairspec.parse(text(place, rules)), data, today=TODAY).to_dict()


def figures(value):
    """Return some JSON with its floats rounded, since sums in another order differ in their last digits."""
    if isinstance(value, dict):
        return {key: figures(inner) for key, inner in value.items() if key not in ("span", "line", "location")}
    if isinstance(value, list):
        return list(map(figures, value))
    return float(f"{value:.7g}") if isinstance(value, float) else value


def assert_as_by_hand(report, rules=RULES):
    expected = check("\n" * 4, merged(), rules)
    assert figures(report["findings"]) == figures(expected["findings"])
    assert report["rows"] == expected["rows"]
    unmatched = [join["unmatched"] for join in report["data"]["joins"]]
    assert unmatched == [0, merged().repaid.isna().sum()]
    assert report["data"]["other_rows"] == len(merged(model="card"))
