"""`check`: judge data, or a repair's expected decisions on it, against a policy."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING

from fairspec import registry
from fairspec.audit import provenance
from fairspec.audit.accounts import account, kept_step
from fairspec.audit.decisions import Decisions
from fairspec.audit.plan import Question, bind, plan
from fairspec.audit.report import Report, derivation
from fairspec.audit.stages import with_shares
from fairspec.audit.summaries import summarised, wording_of
from fairspec.audit.suppression import suppress
from fairspec.audit.verdict import Decide, Plan, count, judged, observed, plan_of
from fairspec.core.tables import BoolArray
from fairspec.data.cells import Cells
from fairspec.diagnostics import error
from fairspec.guards import Concern
from fairspec.guards.table import FITTED_ROWS
from fairspec.language.loader import load
from fairspec.language.policy import Policy
from fairspec.measure.criteria import Context

if TYPE_CHECKING:
    from fairspec.repair.repair import Repair


def policy_of(policy: Policy | str | os.PathLike[str]) -> Policy:
    """A path serves wherever a policy does."""
    return policy if isinstance(policy, Policy) else load(policy)


def day_of(today: date | str | None) -> date:
    """Read the day on which a policy is judged, which may be written as `2027-06-30`."""
    try:
        return date.fromisoformat(str(today or date.today())[:10])
    except ValueError:
        raise error("bad-date", f"`today` is `{today}`, which is not a date", hint="write it as 2027-06-30") from None


def check(
    policy: Policy | str | os.PathLike[str],
    data: object = None,
    *,
    where: str | None = None,
    repair: Repair | None = None,
    today: date | str | None = None,
    backend: str | None = None,
    progress: Callable[[str], None] = lambda message: None,
) -> Report:
    """Judge `data`: a path, or a pandas, Polars, Arrow, DuckDB or Spark frame; by default the policy's `path`.

    `where` keeps some rows, in the policy language. With `repair`, its expected decisions are judged in place of
    the `prediction`. `today` is the day on which waivers and periods are judged. Bad input raises `InputError`.
    """
    policy = policy_of(policy)
    today = day_of(today)
    policy.refuse_long_waivers(today)
    context = Context(registry.find("backends", backend or policy.repair.backend), progress=progress)
    binder = bind(policy, data, where, optional={"prediction"} if repair else ())
    with closing(binder.source), provenance.hashing(binder.source.files) as hashed:
        questions = plan(policy, binder, today=today)
        if repair:
            counted, decide, concerns = _expected(repair, questions, context, today)
        else:
            counted, decide, concerns = count(questions, context, today), observed, []
        findings = []
        tables = hashlib.sha256()
        for one in judged(counted, decide, concerns):
            findings.append(one.finding)
            if one.table is not None:
                provenance.add_table(tables, one.table)
        shown = with_shares(suppress(findings, policy, counted.scopes))
        data_sha256 = hashed.result()
    cells = min(counted.scopes, key=lambda scope: bool(scope.question.case)).cells  # cases are not people
    wording, derived = wording_of(policy), derivation(policy)
    return Report(
        findings=tuple(summarised(finding, wording, derived) for finding in shown),
        rows=account(binder, cells, [kept_step(binder, cells)]),
        where=where,
        medians=binder.percentiles,
        today=today.isoformat(),
        about=dict(policy.about.items()),
        derivation=derived,
        wording=wording,
        accepted=binder.data.accept,
        policy=provenance.policy_record(policy),
        data={
            "name": binder.source.name,
            "sha256": data_sha256,
            "counts_sha256": tables.hexdigest(),
            **binder.source.record,
        },
        repair={"sha256": repair.sha256, "on_fitted_rows": bool(concerns)} if repair else None,
        versions=provenance.versions(),
    )


def _expected(
    repair: Repair, questions: list[Question], context: Context, today: date
) -> tuple[Plan, Decide, list[Concern]]:
    from fairspec.repair.expectation import expect

    found = expect(repair.file, questions, today)

    def decide(question: Question, cells: Cells, among_c: BoolArray) -> Decisions:
        return replace(found.decide(cells, among_c), rows=found.rows)

    fitted = FITTED_ROWS.found("the repair was fitted on these rows, so they cannot show that it holds")
    return plan_of(questions, found.answers, context, today), decide, [fitted] if found.on_fitted_rows else []
