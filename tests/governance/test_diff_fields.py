"""`diff` compares every field of a policy, and ranks each clause of the language."""

from dataclasses import dataclass, fields, replace

import pytest

import fairspec
from fairspec.diff.diff import diff
from fairspec.diff.meanings import parts
from fairspec.language import policy as model
from fairspec.language import settings
from fairspec.language.schema import Block

BASE = """fairspec 1
about { model = "Loans" }
data { path = "d.csv", outcome = y, prediction = yes if s >= percentile(90) else no, time = t }
favourable = [yes, maybe]
column reason { values = [fraud, income] }
group sex { reference = m }
group race { recode = { hispanic = ethnic == 1, multiple = parts > 1 } }
group age
group guess { probabilities = "r_{value}" }
protect sex
evidence { min_size = 30, confidence = 95%, max_age = 90 }
waivers { max_days = 180, owners = [Risk, Legal] }
repair { sees = [income] }
candidate rival { scores = "q_{label}" }
require plain: impact_ratio >= 80% across race
require against: impact_ratio >= 80% across sex against reference given product
require timely: selection_gap <= 5% across sex per quarter last 4
waiver plain { across = race, limit = 70%, until = 2027-06-30, owner = Risk, reason = Data }
"""
SEARCH = "fairspec 1\nevidence { min_size = 30 }\nrequire deep: fpr_gap <= 5% across any 2 of [sex, race, age]\n"
NUMBER = "fairspec 1\nrequire price: smd(of = apr) <= 0.3 across sex\n"
WIDE = """fairspec 1
data { connection = hub, table = "risk.jan", join = { "risk.people" = id }, where = model == v7, time = day }
stages { screen = seen == yes, test = score >= 70 }
group sex { reference = m }
group band { column = pay, quantiles = 4 }
evidence { exclude_below = 1% }
require pay: mean_gap(of = wage) < 100 across sex against reference
require funnel: impact_ratio >= 90% across sex, band per stage, job
report shown: selection_rate across band
waiver funnel { exclude_below = 3%, until = 2027-03-31, owner = HR, reason = Few }
repair { sees = [debt, tenure], rising = [tenure], wording = { debt = "Too much debt" } }
alternatives { favourable_share = current }
wording { title = "Pay audit", rules = { pay = "Equal pay" } }
"""
UNTIL = "until = 2027-03-31, owner = HR, reason = Few"

# Before, after, the effect, and the effect of undoing it.
EDITS = [
    ('"Loans"', '"Cars"', "neutral", "neutral"),
    ("percentile(90)", "percentile(80)", "unranked", "unranked"),
    ("time = t", "time = u", "unranked", "unranked"),
    ("time = t", 'time = t, zone = "Europe/Oslo"', "unranked", "unranked"),
    ("time = t", "time = t, columns = [y, s, t]", "unranked", "unranked"),
    ("time = t", "time = t, accept = [one-decision]", "looser", "stricter"),
    ("[yes, maybe]", "yes", "unranked", "unranked"),
    ("[fraud, income]", "[fraud, income, other]", "unranked", "unranked"),
    ("[fraud, income]", "[fraud, income], unknown = [NA]", "unranked", "unranked"),
    ("reference = m", "reference = f", "unranked", "unranked"),
    ("group age", "group age { reference = young }", "neutral", "neutral"),
    ("hispanic = ethnic == 1, multiple = parts > 1", "multiple = parts > 1, hispanic = ethnic == 1", *["unranked"] * 2),
    ('"r_{value}"', '"r_{value}", known = told', "unranked", "unranked"),
    ("protect sex", "group product { bins = [2] }\nprotect sex", "unranked", "looser"),
    ("protect sex", "group ethnic { column = other }\nprotect sex", "unranked", "looser"),
    ("protect sex", "protect sex, race", "stricter", "looser"),
    ("max_age = 90", "max_age = 30", "stricter", "looser"),
    (", max_age = 90", "", "looser", "stricter"),
    ("max_age = 90", "max_age = 90, sequential = true", "stricter", "looser"),
    ("max_age = 90", "max_age = 90, hide_below = 0", "looser", "stricter"),
    ("max_days = 180", "max_days = 181", "looser", "stricter"),
    ("max_days = 180, ", "", "looser", "stricter"),
    ("[Risk, Legal]", "[Risk]", "stricter", "looser"),
    ("[Risk, Legal]", "[Risk, Sales]", "looser", "looser"),
    (", owners = [Risk, Legal]", "", "looser", "stricter"),
    ("[income]", "[income, zip]", "unranked", "unranked"),
    ("[income]", "[income], chance = false", "unranked", "unranked"),
    ("[income]", "[income], calibration = none", "unranked", "unranked"),
    ('"q_{label}"', '"z_{label}"', "unranked", "unranked"),
    ('candidate rival { scores = "q_{label}" }', "", "looser", "neutral"),
    (" against reference", "", "unranked", "looser"),
    (" given product", "", "unranked", "unranked"),
    ("given product", "given product, band", "unranked", "unranked"),
    (" per quarter last 4", "", "unranked", "unranked"),
    ("per quarter", "per year", "unranked", "unranked"),
    ("per quarter last 4", 'per "quarter"', "unranked", "unranked"),
    ("last 4", "last 3", "looser", "stricter"),
    (" last 4", "", "unranked", "looser"),
    ("any 2", "any 3", "stricter", "looser"),
    ("[sex, race, age]", "[sex, race]", "looser", "stricter"),
    ("any 2 of [sex, race, age]", "sex * race * age", "unranked", "unranked"),
    ("min_size = 30 }", "min_size = 300 }", "unranked", "looser"),
    ("<= 0.3", "<= 0.4", "looser", "stricter"),
    ("of = apr", "of = fee", "unranked", "unranked"),
    ("< 100", "<= 100", "looser", "stricter"),
    ("< 100", "<= 99", "stricter", "looser"),
    ("hub", "lake", "neutral", "neutral"),
    ("risk.jan", "risk.feb", "neutral", "neutral"),
    ("risk.people", "risk.persons", "neutral", "neutral"),
    ("= id }", "= loan }", "unranked", "unranked"),
    ("= id }", '= id, "risk.more" = id }', "unranked", "unranked"),
    ("model == v7", "model == v8", "unranked", "unranked"),
    ("time = day", "time = day, outcome_delay = 90", "unranked", "unranked"),
    ("time = day", 'time = day, time_format = "%d/%m/%Y"', "unranked", "unranked"),
    ("score >= 70", "score >= 60", "unranked", "unranked"),
    ("screen = seen == yes, test = score >= 70", "test = score >= 70, screen = seen == yes", *["unranked"] * 2),
    ("stages {", "group seen { column = other }\nstages {", "unranked", "looser"),
    ("per stage, job", "per stage", "unranked", "unranked"),
    ("per stage", 'per "stage"', "unranked", "unranked"),
    ("quantiles = 4", "quantiles = 2", "unranked", "unranked"),
    ("exclude_below = 1%", "exclude_below = 1%, census = true", "unranked", "unranked"),
    ("exclude_below = 3%", "exclude_below = 4%", "looser", "stricter"),
    ("exclude_below = 3%", "exclude_below = 3%, max_unknown = 40%", "looser", "stricter"),
    ("exclude_below = 3%", "applies = false", "looser", "stricter"),
    ("exclude_below = 3%", "exclude_below = 3%, across = sex", "stricter", "looser"),
    ("exclude_below = 3%", "exclude_below = 3%, across = sex, limit = 85%", "looser", "looser"),
    ("2027-03-31", "2027-04-01", "looser", "stricter"),
    ("waiver funnel", f"waiver pay {{ applies = false, {UNTIL} }}\nwaiver funnel", "looser", "stricter"),
    ("waiver funnel", f"waiver shown {{ applies = false, {UNTIL} }}\nwaiver funnel", "looser", "stricter"),
    ("rising = [tenure]", "falling = [tenure]", "unranked", "unranked"),
    ("rising = [tenure]", "rising = [tenure], reasons = [why]", "unranked", "unranked"),
    ("Too much debt", "Debt too high", "neutral", "neutral"),
    ("= current", "= any", "unranked", "unranked"),
    ("Pay audit", "Pay report", "neutral", "neutral"),
    ("Equal pay", "Fair pay", "neutral", "neutral"),
]


def worst(old, new):
    return next((change.effect for change in diff(old, new)), None)


def pair(before, after):
    text = next(text for text in (BASE, SEARCH, NUMBER, WIDE) if before in text)
    return fairspec.parse(text), fairspec.parse(text.replace(before, after, 1))


@pytest.mark.parametrize(("before", "after", "effect", "undone"), EDITS)
def test_each_clause_is_ranked_both_ways(before, after, effect, undone):
    old, new = pair(before, after)
    assert (worst(old, new), worst(new, old)) == (effect, undone)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[yes, maybe]", "[Maybe, yes]"),
        ("percentile(90)", "percentile(90%)"),
        ("[Risk, Legal]", "[legal, Risk]"),
        ("[sex, race, age]", "[age, sex, race]"),
        ("given product", "given Product"),
        ("per stage, job", "per Job, stage"),
        ("alternatives { favourable_share = current }", ""),
        ("time = t", 'time = t, zone = "UTC"'),
        ("max_age = 90", "max_age = 90, sequential = false"),
    ],
)
def test_another_spelling_of_a_clause_is_no_change(before, after):
    assert diff(*pair(before, after)) == []


def test_the_order_of_a_headerless_files_columns_counts():
    old, new = (pair("time = t", f"time = t, columns = {names}")[1] for names in ("[y, s]", "[s, y]"))
    assert worst(old, new) == "unranked"


def test_a_limit_that_is_no_share_is_not_shown_in_per_cent():
    assert diff(*pair("<= 0.3", "<= 0.4"))[0].message == "the limit was <= 0.3 and is now <= 0.4"


def with_field(thing, value):
    """Return a copy, of a subclass with one more field: what the next version of the language would hold."""
    if isinstance(thing, Block):
        wider = type("Wider", (type(thing),), {"__annotations__": {"novel": object}, "novel": None})
        return wider.model_construct(**dict(thing), novel=value)
    wider = type("Wider", (type(thing),), {"__annotations__": {"novel": object}, "novel": None})
    wider = dataclass(frozen=type(thing).__dataclass_params__.frozen)(wider)
    return wider(**{field.name: getattr(thing, field.name) for field in fields(thing)}, novel=value)


def changed(thing, kind, change):
    """Return a copy in which `change` has been applied to everything of this kind."""
    if type(thing) is kind:
        return change(thing)
    if type(thing) in (list, tuple):
        return type(thing)(changed(item, kind, change) for item in thing)
    if type(thing) is settings.Data:
        return thing.model_copy(update={"join": changed(thing.join, kind, change)})
    if type(thing) is dict:
        return {key: changed(item, kind, change) for key, item in thing.items()}
    if type(thing).__module__ == model.__name__:
        return replace(thing, **{name: changed(item, kind, change) for name, item in parts(thing).items()})
    return thing


KINDS = [
    kind
    for module in (model, settings)
    for name, kind in vars(module).items()
    if isinstance(kind, type) and kind.__module__ == module.__name__
    # A policy holds a `ColumnEntry` as `ColumnTerms` and as the names in its rules.
    if name not in ("PolicyFile", "ColumnEntry") and not name.startswith("_")
]
FULL = BASE.replace("time = t", 'time = t, join = { "o.csv" = id }') + "prior { yes = 1 }\n"


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
@pytest.mark.parametrize(("before", "after"), [(None, 1), ("a", "A"), (("a", "b"), ("b", "a"))])
def test_a_field_that_diff_has_never_heard_of_is_unranked(kind, before, after):
    policy = fairspec.parse(FULL)
    old, new = (changed(policy, kind, lambda thing, v=value: with_field(thing, v)) for value in (before, after))
    assert (worst(old, old), worst(old, new)) == (None, "unranked")


def test_every_field_is_compared_or_is_known_to_mean_nothing():
    """Fields are read through `parts` or by name; one that is left out of both shows here."""
    policy, unread = fairspec.parse(FULL), set()
    for kind in KINDS:
        for name in kind.model_fields if issubclass(kind, Block) else [f.name for f in fields(kind)]:

            def spoil(thing, name=name):
                update = {name: object()}
                return thing.model_copy(update=update) if isinstance(thing, Block) else replace(thing, **update)

            try:
                noticed = diff(policy, changed(policy, kind, spoil))
            except (TypeError, AttributeError, ValueError):  # it was read, and was not what such a field holds
                noticed = True
            unread |= set() if noticed else {name}
    assert unread <= {"files", "written_limit"}
