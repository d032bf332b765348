"""What a report calls a finding's statistic, its comparison and the finding itself."""

import re

from fairspec.core.text import fold
from fairspec.core.wording import capital, named
from fairspec.reports.terms import Json, joined, with_article
from fairspec.reports.views import View

_RATE = re.compile(r"rate of (?P<of>.*?)(?: among people with (?P<among>.*))?", re.DOTALL)
_FORM_NAMES = {"impact_ratio": "impact ratio", "smd": "standardised mean difference"}
_POSITIVE_LABELS = ("yes", "true", "1")
_NEGATIVE_LABELS = ("no", "false", "0")


def term(view: View, rate: Json | None = None) -> str:
    """What each group's figure is called, such as "approval rate" or "true positive rate of `high`"."""
    finding = view.finding
    statistic = view.statistic
    label = rate["label"] if rate else finding["label"]
    if statistic == "selection_rate" and label is not None and not _is_wanted(view, label):
        return f"share {view.terms.verb(label) or f'given {named(label)}'}"
    words = view.terms.own("statistics", statistic) or view.terms.reworded(finding["term"])
    if column := finding["arguments"].get("of"):
        return re.sub(r"^(mean|median) of ", r"\1 ", words).replace(named(column), amount(view)) or statistic
    if rate is None:
        return words or statistic.replace("_", " ")
    if view.is_stage and view.is_selection(rate):
        return "pass rate"
    if not words or sum(rates[0]["label"] == label for rates in view.series) > 1:
        return definition(view, rate) or str(rate["of"])
    return words if label is None or _goes_without_saying(view, rate, label) else f"{words} of {named(label)}"


def _goes_without_saying(view: View, rate: Json, label: str) -> bool:
    """The false positive rate of a favourable `0` is what most people call the false negative rate, so that is said."""
    if fold(label) in _NEGATIVE_LABELS and not view.is_selection(rate):
        return False
    return fold(label) in _POSITIVE_LABELS or _is_wanted(view, label)


def amount(view: View) -> str:
    """What the column is called, for a statistic that is `of` one."""
    column = view.finding["arguments"].get("of")
    return view.terms.own("columns", column) or (named(column) if column else "amount")


def is_of_the_other_label(view: View, rate: Json) -> bool:
    """Whether a rule with no `label` is worst for one that is not favourable, where the field's term would mislead."""
    is_unasked = view.finding["label"] is None and rate["label"] is not None
    return is_unasked and "favourable" in view.terms.derivation and not _is_wanted(view, rate["label"])


def _is_wanted(view: View, label: str) -> bool:
    """Whether to get this label is to be selected. With no `favourable`, a label such as `yes` is taken to be."""
    if "favourable" in view.terms.derivation:
        return view.is_stage or view.terms.is_favourable(label)
    return view.is_stage or fold(label) in _POSITIVE_LABELS


def meaning(view: View) -> str:
    """What the statistic means, in the words of its author. A rate, a mean or a median needs no such words."""
    if "of" in view.finding["arguments"] or (view.rates and counted_among(view, view.rates[0])):
        return ""
    first_line = ((view.statistic_class and view.statistic_class.__doc__) or "").partition("\n")[0]
    return view.terms.reworded(re.sub(r": for everyone.*", ".", first_line))


def how_to_read(view: View) -> str:
    return view.terms.reworded(getattr(view.statistic_class, "how_to_read", ""))


def counted_among(view: View, rate: Json) -> tuple[str, str] | None:
    """Return whom a rate counts and among whom, such as "with decision `yes`". The second is empty for all."""
    if not (found := _RATE.fullmatch(rate["of"])):
        return None
    return _having(view, found["of"], rate), _having(view, found["among"], rate) if found["among"] else ""


def definition(view: View, rate: Json) -> str:
    """Return a rate's definition, such as "share approved among applicants with outcome `repaid`"."""
    if not (counts := counted_among(view, rate)):
        return ""
    return f"share {counts[0]} among {view.terms.noun('person')} {counts[1]}".rstrip()


def _having(view: View, words: str, rate: Json) -> str:
    label = named(rate["label"])
    verb = view.terms.verb(rate["label"])
    event = view.terms.wording.get("event") if fold(rate["label"] or "") in _POSITIVE_LABELS else None
    plainer = {
        f"prediction {label}": "who passed" if view.is_stage else verb,
        f"prediction other than {label}": verb and f"not {verb}",
        f"outcome {label}": event and f"with {with_article(event)}",
        f"outcome other than {label}": event and f"without {with_article(event)}",
    }
    if words.startswith("prediction") and not verb and not view.is_stage:
        return words.replace("prediction other than", "not prediction").replace("prediction", "given the decision")
    return plainer.get(words) or f"with {words.replace('prediction', 'decision')}"


def form_name(view: View) -> str:
    """What a group's gap or ratio is called, such as "impact ratio"."""
    criterion = view.finding["criterion"]
    own = view.terms.own("statistics", criterion) if view.form in ("gap", "ratio") else None
    return own or _FORM_NAMES.get(criterion) or ("gap" if view.is_relative_gap else view.form or "value")


def measure(view: View) -> str:
    """What the value is called, such as "impact ratio" or "gap in sensitivity"."""
    statistic = term(view, view.rates[0] if view.rates and view.finding["label"] else None)
    if view.form not in ("gap", "ratio"):
        return statistic
    form = form_name(view)
    if form == "gap":
        return f"gap in {statistic}"
    if form == "ratio":
        return f"{statistic} ratio" if statistic.endswith(" rate") else f"ratio of the {statistic}"
    return f"{form} in {amount(view)}" if "of" in view.finding["arguments"] else form


def controls(view: View) -> str:
    """The columns that are held equal, with no word of how they enter."""
    names = dict.fromkeys([*view.finding["given"], *_adjusted_for(view)])
    return joined([view.terms.column(name) for name in names], most=12)


def _adjusted_for(view: View) -> list[str]:
    return [re.sub(r"^(?:log|square)\((.*)\)$", r"\1", name).strip('"') for name in view.finding["adjusting"]]


def restriction(view: View) -> str:
    """The rule's `where` in words. One that only leaves out those whom the rule could not measure needs none."""
    finding = view.finding
    read = [*finding["arguments"].values(), *finding["across"], *finding["parts"], *finding["given"]]
    needed = {f"{name} != blank" for name in [*read, *_adjusted_for(view)]}
    where = finding["where"]
    return "" if not where or needed.issuperset(where.split(" and ")) else view.terms.condition(where)


def title(view: View, *, has_other_groupings: bool) -> str:
    """Name the rule and its grouping, such as "Impact ratio by race, for each month"."""
    finding = view.finding
    own = view.terms.own("rules", finding["rule"])
    groups = joined([view.terms.column(name) for name in finding["across"]])
    by = f" in subgroups of {groups}" if finding["depth"] else f" by {groups}"
    clauses = [(own or capital(measure(view))) + (by if groups and (has_other_groupings or not own) else "")]
    if view.is_adjusted and not own:
        clauses.append(f"adjusted for {controls(view)}")
    if finding["per_name"] and not own:
        clauses.append(f"for each {joined([view.terms.column(name) for name in finding['per_name'].split(' × ')])}")
    if restriction(view) and not own:
        clauses.append(f"where {restriction(view)}")
    return ", ".join(clauses)
