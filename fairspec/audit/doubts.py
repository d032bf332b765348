"""The guards' sentences, for a judge that has no `Case` yet."""

from dataclasses import replace
from typing import Any

from fairspec.audit.case import Case
from fairspec.audit.guards import concerns_of
from fairspec.audit.measuring import measure
from fairspec.audit.tables import table_of


def doubts(scope: Any, table: Any, decisions: Any, context: Any, today: Any, searched: Any) -> list[str]:
    def remeasure(kept_c: Any) -> Any:
        rest = scope.narrowed(kept_c)
        return measure(rest, table_of(rest, decisions), replace(context, brief=True), decisions, None)

    found = measure(scope, table, context, decisions, None)
    return list(map(str, concerns_of(Case(scope, table, decisions, context, today, found, remeasure))))
