"""Which policies of a folder are checked, and whether each imports what it must."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fairspec import registry
from fairspec.language.files import read_policy
from fairspec.language.policy import Policy


def models(policies: Sequence[Policy]) -> list[Policy]:
    """Leave out the policies that are checked through another of these, which imports them."""
    importers: dict[str, list[Policy]] = defaultdict(list)
    for policy in policies:
        for imported in imports(policy):
            importers[imported].append(policy)
    return [
        policy
        for policy in policies
        if not any(_stands_for(importer, policy) for importer in importers[os.path.realpath(policy.files[0].path)])
    ]


def _stands_for(importer: Policy, imported: Policy) -> bool:
    """An importer may waive a model's rules and add others. If it could change what they measure, it hides nothing."""
    if imported.data is None:
        return True
    from fairspec.diff.diff import diff, whereabouts  # few checks need it

    if whereabouts(imported) != whereabouts(importer):  # a file that is linked into two folders reads two tables
        return False
    return not any(change.loosens for change in diff(imported, replace(importer, waivers=imported.waivers)))


def imports(policy: Policy) -> dict[str, str]:
    """Return the name of each file that a policy imports, directly or not, by its real path."""
    return {os.path.realpath(file.path): file.name for file in policy.files[1:]}


def find_import(name: str) -> str:
    """Return the real path of a file or a `pack:`, which must exist."""
    path = Path(registry.find("packs", name.removeprefix("pack:")) if name.startswith("pack:") else name)
    read_policy(path, name)
    return os.path.realpath(path)
