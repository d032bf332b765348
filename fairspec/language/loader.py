"""Policy files and their imports -> an Analysis; and `load` and `parse`, which raise its diagnostics."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from fairspec import registry
from fairspec.core import limits
from fairspec.diagnostics import Diagnostic, InputError, Span, error, suggest
from fairspec.language.aliases import alias_faults, resolve_aliases
from fairspec.language.analysis import Analysis
from fairspec.language.blocks import with_home
from fairspec.language.builder import Builder
from fairspec.language.consistency import inconsistencies
from fairspec.language.files import Reader, read_file, read_policy, refuse_if_large
from fairspec.language.idle import idle_evidence, idle_limits
from fairspec.language.methods import method_faults
from fairspec.language.policy import Policy, PolicyFile
from fairspec.language.rules import with_declared_splits
from fairspec.language.schema import validate
from fairspec.language.settings import Evidence
from fairspec.language.slips import slips
from fairspec.language.syntax import Statement, statements
from fairspec.language.words import Word

_MOST_DIAGNOSTICS = 50

_Chain = list[tuple[Path, str]]
"""The real path and the name of each file on the way to an import."""


def load(path: str | os.PathLike[str], read: Reader = read_file) -> Policy:
    """Read a `.fair` file and its imports. `read` supplies the bytes of each file, except packs."""
    return analyse(path, read).valid_policy()


def parse(text: str) -> Policy:
    """Read a policy from text. Its paths are relative to the current folder."""
    loader = _Loader(read_file)
    loader.add_text(text, text.encode(errors="replace"), Path("<policy>"), "<policy>", [])
    return loader.finish().valid_policy()


def analyse(path: str | os.PathLike[str], read: Reader = read_file) -> Analysis:
    """Read as much of a file and its imports as can be read. No mistake in them raises an error."""
    loader = _Loader(read)
    try:
        loader.add_file(Path(path), os.fspath(path), [], None)
    except InputError as fault:
        return Analysis(Policy(), fault.diagnostics, whole=False)
    return loader.finish()


class _Loader:
    def __init__(self, read: Reader) -> None:
        self.read = read
        self.builder = Builder()
        self.faults: list[Diagnostic] = []
        self.statements: list[Statement] = []
        self.imports: list[tuple[Word, str]] = []
        self.names: dict[Path, str] = {}
        self.size = 0
        self.saw_every_name = True

    def finish(self) -> Analysis:
        policy = self.builder.policy
        policy.rules = [with_declared_splits(rule, self.builder.declared) for rule in policy.rules]
        resolve_aliases(policy, self.builder.aliases)
        faults = [*self.faults, *inconsistencies(policy, set(self.builder.declared) if self.saw_every_name else None)]
        if not self.faults:
            faults += alias_faults(self.builder.aliases, self.builder.wanted, self.builder.declared)
        faults += idle_evidence(self.statements if self.saw_every_name else ())
        faults += method_faults(policy.repair)
        warnings = (
            *idle_limits(policy),
            *dict.fromkeys(slip for rule in policy.rules for slip in slips(policy, rule)),
        )
        order = {file.name: position for position, file in enumerate(policy.files)}
        faults.sort(key=lambda f: (order[f.span.file], f.span.line, f.span.column) if f.span else (-1, 0, 0))
        diagnostics = tuple(dict.fromkeys(faults))[:_MOST_DIAGNOSTICS]
        return Analysis(policy, diagnostics, not self.faults, warnings, tuple(self.statements), tuple(self.imports))

    def add_file(self, path: Path, name: str, chain: _Chain, span: Span | None) -> None:
        content, text = read_policy(path, name, read_file if name.startswith("pack:") else self.read, span)
        self.add_text(text, content, path, name, chain)

    def add_text(self, text: str, content: bytes, path: Path, name: str, chain: _Chain) -> None:
        self.size += len(content)
        refuse_if_large(self.size, name)
        real = _real(path)
        self.names[real] = name
        self.builder.policy.files.append(PolicyFile(name, hashlib.sha256(content).hexdigest(), path))
        found, unread = _parsed(text, name)
        self.statements += found
        self.faults += unread
        self.saw_every_name &= all(fault.code == "version" for fault in unread)
        evidence = Evidence.model_construct()
        for statement in sorted(found, key=_turn):
            with self._collecting(statement):
                if statement.is_section("evidence"):
                    self.builder.declare(statement.span, "`evidence`", name)
                    evidence = validate(Evidence, statement.parts[1], "`evidence`", statement.span)
                elif statement.kind == "include":
                    self._import(statement.parts[0], path, [*chain, (real, name)])
                else:
                    self.builder.add(statement, path, evidence)

    @contextmanager
    def _collecting(self, statement: Statement) -> Iterator[None]:
        try:
            yield
        except InputError as fault:
            self.saw_every_name &= statement.kind != "include"
            found = fault.diagnostics if statement.kind == "rule" else map(with_home, fault.diagnostics)
            self.faults += [replace(one, span=one.span or statement.span) for one in found]
        except ValueError as fault:
            self.faults.append(Diagnostic("bad-value", str(fault), statement.span))

    def _import(self, target: Word, importer: Path, chain: _Chain) -> None:
        path, name = _pack(target) if target.startswith("pack:") else _beside(importer, target)
        real = _real(path)
        if any(real == link for link, _ in chain):
            cycle = " -> ".join([*(link for _, link in chain), name])
            raise error("import-cycle", f"these imports form a cycle: {cycle}", target.span)
        if len(chain) > limits.IMPORT_DEPTH or len(self.names) >= limits.POLICY_FILES:
            message = f"imports may be {limits.IMPORT_DEPTH} deep and {limits.POLICY_FILES} files in all"
            raise error("too-deep", message, target.span)
        self.imports.append((target, self.names.get(real, name)))
        if real not in self.names:
            self.add_file(path, name, chain, target.span)


def _turn(statement: Statement) -> int:
    """Wherever they stand, `evidence` holds for all of its file, and `wording` replaces that of the file's imports."""
    if statement.is_section("evidence"):
        return 0
    return 2 if statement.is_section("wording") else 1


@lru_cache(maxsize=limits.POLICY_FILES)
def _parsed(text: str, name: str) -> tuple[tuple[Statement, ...], tuple[Diagnostic, ...]]:
    """Return a file's statements and its faults of syntax. A file that many policies import is parsed once."""
    found, faults = [], []
    for position, item in enumerate(statements(text, name)):
        if isinstance(item, Diagnostic):
            faults.append(item)
        else:
            found.append(item)
            if (item.kind == "version") != (position == 0):
                faults.append(Diagnostic("version", "a policy starts with `fairspec 1`, once", item.span))
        if len(faults) >= _MOST_DIAGNOSTICS:
            break
    return tuple(found), tuple(faults)


def _pack(target: Word) -> tuple[Path, str]:
    name, packs = target.removeprefix("pack:"), registry.supplied("packs")
    if name not in packs:
        raise error("unknown-pack", f"no pack is named `{name}`", target.span, suggest(name, packs))
    return Path(packs[name][1]), str(target)


def _beside(importer: Path, target: Word) -> tuple[Path, str]:
    path = Path(os.path.normpath(importer.parent / target.replace("\\", "/")))
    # Diagnostics quote lines, so a policy must not be able to open any other kind of file.
    if "://" in target or target.startswith(("//", "\\")) or _real(path).suffix.lower() != ".fair":
        raise error("bad-import", "only a local `.fair` file or a `pack:` can be imported", target.span)
    return path, str(path)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
