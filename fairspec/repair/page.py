"""A repair as a page: what it does to each rule and each group, what its inputs give away, and how it decides."""

from collections.abc import Iterator

from fairspec.core.text import fold
from fairspec.core.wording import capital, named, people, percent
from fairspec.diagnostics import listing
from fairspec.documents.model import Block, Bullets, Cell, Document, Facts, Paragraph, Section, Status, Table
from fairspec.repair import headings
from fairspec.repair.costs import LEAST_PART
from fairspec.repair.file import RepairFile
from fairspec.repair.scorecard import cut_off_sentence, how_it_decides, idle_inputs, remarks
from fairspec.reports.accounts import rows_sentences
from fairspec.reports.record import about_section, record_section
from fairspec.reports.terms import Json, Terms

_MOST_NAMED = 12
_MOST_IN_SUMMARY = 3

Row = dict[str, Cell | str]


def repair_page(file: RepairFile, sha256: str) -> Document:
    summary = file.summary
    terms = Terms.of(summary)
    # The summary of an earlier version has no `policy`, `data` or `today`.
    origin = {"policy": file.policy.model_dump(), **summary, "repair": {"sha256": sha256}}
    notes = [*remarks(file), *summary["notes"]]
    blocks: list[Block] = [Section("What to know", [Bullets(notes)])] if notes else []
    blocks.append(Section("Before and after", list(_effects(summary, terms))))
    if summary.get("groups"):
        blocks.append(Section("Who gains and who loses", [_groups(summary)]))
    if summary.get("proxies"):
        blocks.append(Section("What its inputs say about each group", list(_proxies(summary))))
    blocks += [*how_it_decides(file), *_reasons(file), *about_section(origin), record_section(origin)]
    data = f" on {named(origin['data']['name'])}, on {origin['today']}," if "data" in origin else ""
    return Document(
        title=f"Repair: {terms.wording.get('title') or file.policy.name}",
        subtitle=f"Fitted{data} by the method {_method(file)}.",
        status=_status(summary),
        summary=[*_opening(summary, terms), cut_off_sentence(file) or _means(file)],
        blocks=blocks,
    )


def _method(file: RepairFile) -> str:
    arguments = ", ".join(f"{name} = {value}" for name, value in file.method.arguments.items())
    return named(f"{file.method.name}({arguments})" if arguments else file.method.name)


def _status(summary: Json) -> Status:
    """It is never a pass, since the fitted rows cannot show that a repair holds."""
    unmet = [rule for rule in summary["rules"] if rule.get("met") is False]
    if any(rule["fitted"] and rule["fitted"].get("misses") for rule in unmet):
        return "fail"
    return "undecided" if unmet else "report"


def _opening(summary: Json, terms: Terms) -> Iterator[str]:
    """Say what becomes of the required rules, starting with those that are not met and those that were missed."""
    if unmet := summary.get("unmet"):
        yield f"This repair is not shown to meet {listing(unmet)}, even on the people it was fitted on."
    rules = [rule for rule in summary["rules"] if rule["severity"] == "require" and rule["fitted"]]
    rules.sort(key=lambda rule: (rule.get("met") is not False, not _missed_before(rule)))
    for rule in rules[:_MOST_IN_SUMMARY]:
        before, after = (headings.value(rule, rule["fitted"][when]) for when in ("before", "after"))
        sentence = f"The repair takes the {headings.subject(rule, terms)} from {before} to {after}"
        if (pair := rule["fitted"].get("pair")) and pair["against"]:
            sentence += f" ({named(pair['group'])} against {named(pair['against'])})"
        yield f"{sentence}. It must be {headings.limit(rule)}." if rule["limit"] is not None else f"{sentence}."
    if (shares := summary.get("shares")) and (favourable := summary["favourable"]):
        before, after = (percent(sum(shares[when][label] for label in favourable)) for when in ("before", "after"))
        yield f"The share of people who get {headings.either(favourable)} goes from {before} to {after}."
    if "utility_before" in summary:
        before, after = (_utility(summary, summary[key]) for key in ("utility_before", "utility"))
        yield f"{_utility_term(summary)} goes from {before} to {after}."
    if summary["data_suffices"]:
        sureness = "It keeps a safety margin, so the rules should hold for new people like them too."
    else:
        sureness = "They do not show that the rules hold for new people, so check it on others before it is used."
    yield f"These figures are of the people it was fitted on. {sureness}"


def _missed_before(rule: Json) -> bool:
    before, sign = rule["fitted"]["before"], 1 if rule["direction"] == "<=" else -1
    return before is not None and rule["limit"] is not None and sign * (before - rule["limit"]) > 0


def _means(file: RepairFile) -> str:
    """Say what a decision depends on."""
    summary = file.summary
    reads = summary.get("reads", list(file.groups))
    read_groups = summary.get("reads_groups", list(file.groups))
    audited = dict.fromkeys(name for group in summary.get("groups", ()) for name in group["across"])
    inputs = f"the model's score and from {listing(reads, _MOST_NAMED)}" if reads else "the model's score alone"
    if read_groups:
        groups = f"It uses each person's {listing(read_groups)}."
    else:
        groups = f"It does not use a person's {headings.either(list(audited)) or 'group'}."
    lottery = "Some decisions are made by lottery" if file.decider.restored.randomised else "No decision is random"
    return f"It decides from {inputs}. {groups} {lottery}."


def _utility_term(summary: Json) -> str:
    term = "Accuracy" if summary.get("is_accuracy") else "Utility"
    return term if summary["uses_outcomes"] else f"{term}, as the scores expect it,"


def _utility(summary: Json, amount: float | None) -> str:
    if amount is None:
        return ""
    return percent(amount) if summary.get("is_accuracy") else f"{amount:.4f}"


def _effects(summary: Json, terms: Terms) -> Iterator[Block]:
    held_out = summary["held_out"]
    rows = [_rule_row(rule, terms) | {"Price": _price(summary, rule["price"])} for rule in summary["rules"]]
    folds = held_out["utility"] if held_out else {}
    rows.append(
        {
            "Figure": _utility_term(summary).rstrip(","),
            "Before": _utility(summary, summary.get("utility_before")),
            "This repair": _utility(summary, summary["utility"]),
            "Held out, before": _utility(summary, folds.get("before")),
            "Held out, after": _utility(summary, folds.get("after")),
        }
    )
    account = summary["rows"]
    yield Paragraph(
        f"“This repair” gives the saved repair's own figures, on the {account['used']:,} rows that it was fitted on. "
        f"“Before” is {summary.get('before', 'the highest score')}."
    )
    if held_out:
        yield Paragraph(
            f"The held-out figures estimate how new people will fare. They are the mean of {held_out['folds']} other "
            "repairs, each fitted without the people it was measured on. Those are fewer, so chance widens their gaps."
        )
    priced = any(rule["price"] is not None for rule in summary["rules"])
    gain = "percentage points of accuracy" if summary.get("is_accuracy") else "utility"
    note = (
        f"A rule's price is the {gain} that loosening its limit by one percentage point would gain." if priced else ""
    )
    yield Table.of("", rows, text=("Limit", "On the fitted rows"), note=note)
    if (bound := summary["utility_bound"]) is not None:
        yield Paragraph(f"No repair that meets the rules has a utility above {bound:.6f}.")
    if account["left_out"]:
        yield Paragraph(" ".join(rows_sentences(account, terms)), "note")


def _rule_row(rule: Json, terms: Terms) -> Row:
    title = terms.own("rules", rule["rule"]) or f"rule {rule['rule']}"
    row: Row = {"Figure": Cell(capital(headings.subject(rule, terms)), title), "Limit": headings.limit(rule)}
    for heads, figures in (
        (("Before", "This repair"), rule["fitted"]),
        (("Held out, before", "Held out, after"), rule["held_out"]),
    ):
        for head, when in zip(heads, ("before", "after")):
            row[head] = headings.value(rule, figures[when]) if figures else ""
    verdict: Status | None = rule.get("verdict") or ("fail" if rule.get("met") is False else None)
    status: Status | None = "warning" if verdict == "fail" and rule["severity"] == "warn" else verdict
    row["On the fitted rows"] = Cell(status=status, note="" if rule["enforced"] or not status else "not enforced")
    return row


def _price(summary: Json, price: float | None) -> str:
    if price is None:
        return ""
    return f"{100 * price:.3f}" if summary.get("is_accuracy") else f"{price:.5f}"


def _groups(summary: Json) -> Table:
    favourable, rows = summary["favourable"], []
    for group in summary["groups"]:
        name = f"{' × '.join(group['across'])}: {group['group']}" if group["across"] else "Everyone"
        row: Row = {"Group": name, "People": people(round(group["people"]))}
        for labels in [favourable] if favourable else [[label] for label in group["after"]]:
            for when in ("before", "after"):
                row[f"{headings.either(labels)} {when}"] = percent(sum(group[when][label] for label in labels))
        shares = {"Gain it": "gained", "Lose it": "lost", "Changed": "changed"}
        row |= {head: percent(group[key]) for head, key in shares.items() if group[key] is not None}
        rows.append(row | {"Left to chance": percent(group["randomised"]) if group["randomised"] else ""})
    return Table.of("", rows, note="Each figure is a share of the group, under this repair, on the fitted rows.")


def _proxies(summary: Json) -> Iterator[Block]:
    yield Paragraph(
        "A repair that does not read a group works through inputs that are related to it. The AUC is how well they "
        "tell a group from everyone else, on people who were held out: 0.5 is a guess, and 1 gives the group away. An "
        "input that nearly gives it away may count in law as the group itself."
    )
    rows = [
        {
            "Group": f"{proxy['group']}: {proxy['value']}",
            "AUC": f"{proxy['auc']:.2f}",
            "Best single input": proxy["strongest"],
            "Its AUC": f"{proxy['strongest_auc']:.2f}",
        }
        for proxy in sorted(summary["proxies"], key=lambda one: -one["auc"])
    ]
    yield Table.of("", rows, text=("Best single input",))


def _reasons(file: RepairFile) -> Iterator[Section]:
    if file.decider.restored.scorecard() is None:
        return
    if file.reasons:
        scores = (
            f"Where the score is a reason, the model's own codes in {listing(file.reasons)} are given in its place."
        )
    else:
        scores = (
            "Where the score is a reason, the repair cannot say what lowered it. To pass on the model's own reason "
            "codes, name their columns in `repair { reasons = [...] }`."
        )
    beside = "beside the average person's, or " if file.mean_scores else ""
    opening = (
        "A refusal has up to four reasons, ranked by the points that they cost. An input costs its points below the "
        "average person's, but no more than another real value would gain. The score costs its shortfall "
        f"{beside}from the score that someone with average inputs needs{', whichever is more' if beside else ''}. "
        f"Whatever costs under {LEAST_PART:.0%} of the strongest reason is left out."
    )
    blocks: list[Block] = [Paragraph(f"{opening} {scores}" if file.inputs else scores)]
    idle = set(map(fold, idle_inputs(file)))
    if wordings := [(name, text) for name, text in file.wording.items() if fold(name) not in idle]:
        blocks.append(Facts(wordings))
    yield Section("The reasons that are given", blocks)
