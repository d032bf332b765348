"""`alternatives`: search for a less discriminatory way of deciding, and record what was found."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import date
from fractions import Fraction

import numpy as np

from fairspec import registry
from fairspec.audit.plan import bind
from fairspec.audit.report import Finding
from fairspec.audit.summaries import wording_of
from fairspec.checking import check, day_of, policy_of
from fairspec.core.brackets import ROUNDING
from fairspec.core.wording import percent
from fairspec.data.binder import Binder, names_in
from fairspec.diagnostics import error, listing
from fairspec.language.conditions import Argmax
from fairspec.language.policy import Policy, Rule
from fairspec.measure.criteria import Context
from fairspec.studies.alternatives.first_half import Chooser, Gauge, Key, Screened, key_of
from fairspec.studies.alternatives.groups import share_rule
from fairspec.studies.alternatives.options import Options, current_option
from fairspec.studies.alternatives.panel import BLOCK, BLOCKS, Option, Panel
from fairspec.studies.alternatives.record import Alternative, Record
from fairspec.studies.alternatives.second_half import RISK, Comparer, Measured, by_chance, with_frontiers
from fairspec.studies.alternatives.standard import Standard
from fairspec.studies.alternatives.terms import SearchTerms
from fairspec.studies.alternatives.trials import CHOOSING_B, EVERY_B, MEASURING_B, Bench, CountedOption, Sums

_LEAST_BLOCKS = 3 * BLOCKS // 2  # of all, that must have somebody in them


def find_alternatives(
    policy: Policy | str | os.PathLike[str],
    data: object = None,
    *,
    where: str | None = None,
    today: date | str | None = None,
    backend: str | None = None,
    progress: Callable[[str], None] = lambda message: None,
) -> Record:
    """Search for a less discriminatory alternative to the policy's model. The arguments are those of `check`.

    Half of the people choose among the options, and the other half measure those that are put forward. To find none
    is a result. Bad input raises `InputError`.
    """
    written, today = policy_of(policy), day_of(today)
    policy = _deciding(written, backend)
    binder = bind(policy, data, where)
    with closing(binder.source):
        _require_columns(policy, binder)
        panel = Panel.of(policy, binder, where)
        # A check of the source itself names the user's own rows in its errors.
        whole = check(policy, binder.source, where=where, today=today, progress=progress)
    _require_people(panel)
    standard = Standard.of(policy, panel.binder)
    bench = Bench(standard, Context(registry.find("backends", policy.repair.backend), progress=progress), today)
    terms = SearchTerms.of(policy, standard.labels)

    model = current_option(panel)
    (current,) = bench.trials([model], policy.rules, by_block=False)
    findings = current.findings(EVERY_B, [rule.name for rule in policy.rules])
    gauges = _gauges(policy, findings)
    sought = _sought(findings, gauges)
    maker = Options(panel, standard.labels, terms.labels, terms.target(current.sums, CHOOSING_B), today, progress)
    trials = bench.trials(list(maker.beside(model)), policy.rules, by_block=False)
    tried = [trial for trial in trials if trial.option.kind == "candidate" or _differs(trial.sums)]
    chosen, shortlist = _first_half(current, tried, sought, terms)

    shown = [share_rule(policy)] if standard.labels else []
    trials = bench.trials([model, *shortlist], [*policy.rules, *shown], by_block=True)
    before, *measured = (Measured.of(trial, gauges) for trial in trials)
    chance = [one for one in findings if gauges[key_of(one)].compares and by_chance(one)]
    comparer = Comparer(before, gauges, sought, set(map(key_of, chance)), terms, bool(policy.favourable))
    first, *alternatives = with_frontiers([comparer.entry(before, RISK), *_entries(comparer, measured, chosen)], gauges)

    utilities = {trial.option.name: trial.sums.utility(CHOOSING_B) for trial in tried}
    favourite = chosen.name if chosen else None
    found = min(
        (one for one in alternatives if one.less_discriminatory),
        key=lambda one: (one.verdict != "pass", *_preference(one, favourite), -utilities[one.name]),
        default=None,
    )
    sums = before.trial.sums
    return Record(
        found=found.name if found else None,
        chosen=favourite,
        current=first,
        alternatives=tuple(sorted(alternatives, key=lambda one: -one.utility)),
        tried=dict(Counter(trial.option.kind for trial in tried)),
        notes=(*_limits(written, standard, sums), *maker.notes),
        basis=standard.basis,
        utility_weights={str(label): float(weight) for label, weight in policy.utility.items()},
        utility_floor=terms.floor(sums, MEASURING_B),
        favourable_share=float(terms.share) if isinstance(terms.share, Fraction) else terms.share,
        share_labels=terms.labels,
        by_chance=tuple(
            {"rule": one.rule, "across": one.across, "per": one.per, "p_value": one.p_value} for one in chance
        ),
        wording=wording_of(policy),
        people={
            "choosing": float(sums.people_b[CHOOSING_B].sum()),
            "measuring": float(sums.people_b[MEASURING_B].sum()),
        },
        rows=whole.rows,
        where=where,
        seed=policy.repair.seed,
        today=whole.today,
        about=whole.about,
        policy=whole.policy,
        data=whole.data,
        versions=whole.versions,
        repair=next((option.repair for option in shortlist if found and option.name == found.name), None),
    )


def _deciding(policy: Policy, backend: str | None) -> Policy:
    """Return the policy with its `prediction` and its backend settled, and only the rules that an option can change."""
    data = policy.data
    if data and (data.is_totals or isinstance(data.count, dict)):
        message = "a search compares decisions person by person, and this data has only each group's totals"
        raise error("totals", message, hint="give a row for each person, or for each combination with a `count`")
    rules = [
        replace(rule, splits=tuple(per for per in rule.splits if per.kind != "candidate"))
        for rule in policy.rules
        if not _is_of_stages(rule)
    ]
    if not any(grouping for rule in rules for grouping in rule.groupings):
        raise error("no-rule", f"no rule of {policy.name} compares groups, so nothing can be less discriminatory")
    if data and data.scores and not data.prediction:
        data = data.model_copy(update={"prediction": Argmax()})
    repair = policy.repair.model_copy(update={"backend": backend or policy.repair.backend})
    return replace(policy, data=data, rules=rules, repair=repair)


def _is_of_stages(rule: Rule) -> bool:
    return any(per.kind == "stage" for per in rule.splits)


def _require_columns(policy: Policy, binder: Binder) -> None:
    binder.require(
        [
            *(policy.repair.sees or ()),
            *(name for one in policy.candidates.values() for name in names_in(one.prediction)),
        ]
    )
    for candidate in policy.candidates.values():
        if candidate.scores:
            binder.scores(candidate.scores)


def _require_people(panel: Panel) -> None:
    if len(np.unique(panel.table[BLOCK].to_numpy()[panel.kept_i])) < _LEAST_BLOCKS:
        hint = "a search needs a hundred different people at the very least, and thousands to show much"
        raise error("too-few", f"{panel.name} has too few people to choose on some and measure on others", hint=hint)


def _gauges(policy: Policy, findings: Sequence[Finding]) -> dict[Key, Gauge]:
    """A `report` rule has no direction, so its criterion says which way is fairer."""
    usual = {str(rule.name): rule.criterion.directions[0] for rule in policy.rules}
    return {key_of(one): Gauge.of(one, one.direction or usual[one.rule]) for one in findings}


def _sought(findings: Sequence[Finding], gauges: Mapping[Key, Gauge]) -> dict[Key, Gauge]:
    """A search is about the required findings or, if none of them compares groups, about all."""
    required = {key_of(one): gauges[key_of(one)] for one in findings if one.severity == "require"}
    return required if any(gauge.compares for gauge in required.values()) else dict(gauges)


def _differs(sums: Sums) -> bool:
    return sums.changed(CHOOSING_B) > 0


def _first_half(
    current: CountedOption, tried: Sequence[CountedOption], sought: Mapping[Key, Gauge], terms: SearchTerms
) -> tuple[Option | None, list[Option]]:
    """Return the chosen option, and all that go on to be measured. Every candidate and repair does."""

    def screened(trial: CountedOption) -> Screened:
        trial.context.progress(f"trying {trial.option.name}")
        findings = trial.findings(CHOOSING_B, {rule for rule, _, _ in sought})
        return Screened(trial, trial.sums.utility(CHOOSING_B), {key_of(one): one for one in findings})

    able = [trial for trial in tried if not any(terms.breaches(trial.sums, current.sums, CHOOSING_B, CHOOSING_B))]
    chooser = Chooser(screened(current), list(map(screened, able)), sought)
    chosen = chooser.chosen()
    forward = {one.trial.option for one in [*filter(None, [chosen]), *chooser.frontiers()]}
    options = [trial.option for trial in tried]
    # At one share a model has a single cut-off, which is then its fair comparison with the current model.
    always = ("candidate", "repair") if terms.share == "any" else ("candidate", "repair", "cut-off")
    return chosen.trial.option if chosen else None, [one for one in options if one in forward or one.kind in always]


def _entries(comparer: Comparer, measured: Sequence[Measured], chosen: Option | None) -> Iterator[Alternative]:
    """The chosen option has half of the risk, and the others share the rest."""
    others = len(measured) - bool(chosen)
    for one in measured:
        if one.trial.option is chosen:
            yield comparer.entry(one, RISK / 2 if others else RISK)
        else:
            yield comparer.entry(one, (RISK / 2 if chosen else RISK) / others)


def _preference(entry: Alternative, favourite: str | None) -> tuple[bool, ...]:
    """Prefer what costs no clear utility; then a candidate as it stands, the simplest to adopt; then the choice."""
    costs = entry.utility_change is None or entry.utility_change.interval[1] < 0
    return costs, entry.kind != "candidate", entry.name != favourite


def _limits(policy: Policy, standard: Standard, current: Sums) -> Iterator[str]:
    if staged := [rule.name for rule in policy.rules if _is_of_stages(rule)]:
        yield f"The search leaves out {listing(staged)}, since no option changes a stage."
    known = current.known_b.sum() / current.weight_b.sum()
    if known < 1 - ROUNDING:
        yield f"Utility is among the {percent(known)} of people whose outcome is known, who may not be like the rest."
    if standard.data.outcome and standard.basis in ("scores", "agreement"):
        yield "The outcomes were not used for utility: they share no label with the decisions. Match them with a chain."
    if len(standard.labels) > 2 and not policy.favourable:
        yield "The policy names no `favourable` decision, so the options were not held to the current share of one."
    if standard.data.id is None and standard.data.count is None:
        yield "The policy names no `id`, so each row was taken for a person."
