"""Why a model is no alternative: it reads a protected group, under any name, or the outcome."""

from collections.abc import Iterable, Iterator

import numpy as np

from fairspec.core.text import fold
from fairspec.data.binder import names_in
from fairspec.data.names import BLANK
from fairspec.diagnostics import listing
from fairspec.fitting.copies import copied
from fairspec.language.conditions import Chain, comparisons
from fairspec.studies.alternatives.panel import Panel


def objections(panel: Panel, prediction: object, read: Iterable[str]) -> Iterator[str]:
    """Yield what follows "the model". `read` are the names that its prediction and its scores read."""
    policy, header = panel.policy, panel.table.column_names
    protected = policy.protected_columns(header)
    behind = {column for name in read for column in policy.columns_behind(name, header)}
    if groups := sorted({protected[column] for column in behind & protected.keys()}):
        yield f"reads {listing(groups)}, which is protected"
    if outcomes := [name for name in names_in(panel.binder.data.outcome) if fold(name) in behind]:
        yield f"reads {listing(outcomes)}, which gives the outcome"
    if isinstance(prediction, Chain):
        yield from _copies(panel, prediction)


def _copies(panel: Panel, chain: Chain) -> Iterator[str]:
    """Name each comparison that tells who is in a protected group."""
    policy, binder = panel.policy, panel.binder
    known = [name for name in policy.protected if (group := policy.group(name)) and not group.probabilities]
    tests = {str(one): binder.test(one) for condition in chain.conditions for one in comparisons(condition)}
    for name in known:
        variable = binder.group(name)
        answers = binder.cells([binder.query([*variable.keys, *test.keys]) for test in tests.values()])
        for (text, test), cells in zip(tests.items(), answers):
            named, holds_c = variable.peek(cells), test.bounds(cells)[0]
            people_c = binder.amounts.people_c(cells) * binder.kept_c(cells)
            known_c = named.code_c != BLANK
            people_bv = np.zeros((2, len(named.names)))
            np.add.at(people_bv, (holds_c[known_c].astype(int), named.code_c[known_c]), people_c[known_c])
            if (v := copied(people_bv)) is not None:
                yield f"asks `{text}`, which tells just who is `{named.names[v]}`, and `{name}` is protected"
