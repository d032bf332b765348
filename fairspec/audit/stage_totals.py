"""Rounds a stage's account, since its total minus the shown groups is how many hidden people passed the stage before.

To round the true total is not enough: one person more can tip it to the next step. So what is rounded is the sum of
what the groups show and, for the hidden ones, the middle of a wide range. Suffix c is the cell.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairspec.audit.accounts import count_people
from fairspec.audit.coverage import withdrawals
from fairspec.audit.hidden_stages import stage_scopes
from fairspec.audit.report import Finding, LeftOut, RoundedAccount
from fairspec.audit.rounding import SIZE_STEP, round_steps
from fairspec.audit.scopes import REJECTED, WITHDRAWN, Scope
from fairspec.core.tables import FloatArray

_LEFT_EARLIER = f"{REJECTED}, or withdrawing"


@dataclass(frozen=True)
class _Hidden:
    """The groups that earlier stages hide. `most` is their rows and people, each at the stage that first hid it."""

    groups: frozenset[str]
    most: FloatArray


def with_round_totals(findings: Sequence[Finding], scopes: Sequence[Scope]) -> list[Finding]:
    """Round the account of each stage that follows one with a hidden or a rounded figure."""
    found = list(findings)
    if not any(rate.hidden for finding in findings for rate in finding.rates):
        return found
    for stages in stage_scopes(findings, scopes):
        hidden = _Hidden(frozenset(), np.zeros(2))
        is_protected = False
        for at, scope in stages:
            finding = findings[at]
            if is_protected:
                found[at] = replace(finding, rows=_account(finding, scope.alone(), hidden))
            if newly := {rate.group for rate in finding.rates if rate.hidden} - hidden.groups:
                hidden = _Hidden(hidden.groups | newly, hidden.most + _size(scope.alone(), newly))
            is_protected |= any(rate.hidden or rate.rounded_to for rate in finding.rates)
    protected = {(finding.rule, finding.across) for finding in found if isinstance(finding.rows, RoundedAccount)}
    return [_uncounted(finding) if (finding.rule, finding.across) in protected else finding for finding in found]


def _uncounted(finding: Finding) -> Finding:
    """Those who withdrew, less the shown groups' own, would be how many of a hidden group did."""
    exact = next((note for note in finding.remarks if note.code == "withdrawals"), None)
    if exact is None:
        return finding
    vague = withdrawals("their number is hidden")
    remarks = tuple(vague if note is exact else note for note in finding.remarks)
    explanation = tuple(vague.message if text == exact.message else text for text in finding.explanation)
    return replace(finding, remarks=remarks, explanation=explanation)


def _size(scope: Scope, groups: Collection[str]) -> FloatArray:
    """Return how many rows and how many people some groups have."""
    own_c = scope.counted_c & np.isin(scope.group_c, [g for g, group in enumerate(scope.groups) if group in groups])
    return np.array([scope.cells.rows_c[own_c].sum(), count_people(scope.question.binder, scope.cells, own_c)])


def _account(finding: Finding, scope: Scope, hidden: _Hidden) -> RoundedAccount:
    """Those who left earlier, for either reason, make up the difference. Pairs of numbers are rows and people."""
    exact = finding.rows
    step = int(next(round_steps(max(SIZE_STEP, 2 * finding.hide_below))))
    used = np.array([exact.used, exact.people])
    gone = [part for part in exact.left_out if part.reason in (REJECTED, WITHDRAWN)]
    everyone = used + np.sum([(part.rows, part.people) for part in gone], axis=0)

    hidden_size = _size(scope, hidden.groups)
    estimate = used - hidden_size + _middle(hidden_size, hidden.most, step)
    for group in sorted({rate.group for rate in finding.rates if rate.rounded_to} - hidden.groups):
        size = _size(scope, [group])
        estimate += np.round(size / SIZE_STEP) * SIZE_STEP - size
    shown = np.minimum(np.maximum(np.round(estimate / step), 1) * step, everyone)

    left_out = [part for part in exact.left_out if part not in gone]
    if (rest := everyone - shown).any():
        left_out.append(LeftOut(_LEFT_EARLIER, int(rest[0]), float(rest[1])))
    return RoundedAccount(exact.read, int(shown[0]), float(shown[1]), tuple(left_out), step)


def _middle(size: FloatArray, most: FloatArray, step: int) -> FloatArray:
    """Cut 0 to `most` into equal ranges, each a step wide or more, and return the middle of the one that has `size`.

    Under two steps there is one range, so the answer tells nothing of `size`.
    """
    ranges = np.maximum(most // step, 1)
    place = np.minimum(size * ranges // np.maximum(most, 1), ranges - 1)
    return (place + 0.5) * most / ranges
