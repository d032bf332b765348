import os
from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import click

import fairspec
from fairspec.cli import common
from fairspec.cli.common import PATH, Exit
from fairspec.cli.validate import analyse_all, errors_by_policy
from fairspec.cli.workers import spread
from fairspec.core.brackets import worst
from fairspec.core.files import refuse_overwrite, save_text
from fairspec.diagnostics import Diagnostic, InputError, Span, error, listing
from fairspec.diff.models import find_import, imports, models
from fairspec.language.policy import Policy
from fairspec.language.words import quote
from fairspec.reports.formats import format_for, format_named, installed
from fairspec.sdk.formats import Format
from fairspec.sources import start_engine

_EXITS = {"pass": Exit.OK, "fail": Exit.FAILED, "undecided": Exit.UNDECIDED}


class _Command(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """The formats are listed only when help is asked for, as that loads the plugins."""
        with formatter.section("Formats"):
            formatter.write_dl([(" ".join([name, *one.suffixes]), one.summary) for name, one in installed().items()])


@click.command("check", cls=_Command)
@click.argument("paths", metavar="POLICY...", nargs=-1, required=True, type=PATH)
@common.data_option
@common.where_option
@click.option("--repair", type=PATH, help="Judge this repair's expected decisions.")
@click.option("--format", "formats", multiple=True, metavar="NAME", help="One of the formats below.")
@click.option("-o", "--output", "outputs", multiple=True, type=PATH, help="Write a report here. Repeat for several.")
@click.option("--must-import", multiple=True, metavar="FILE", help="Fail each policy that does not import this.")
@common.today_option
@common.backend_option
def command(
    paths: Sequence[Path],
    data: Path | None,
    where: str | None,
    repair: Path | None,
    formats: Sequence[str],
    outputs: Sequence[Path],
    must_import: Sequence[str],
    today: date | None,
    backend: str | None,
) -> Exit:
    """Judge data against policies, or folders of them.

    The first --format goes to the first -o, and so on. An -o with no --format takes it from its suffix.
    A --format with no -o goes to standard output, as text does by default.
    """
    start_engine()
    destinations = _destinations(formats, outputs)
    required = {name: find_import(name) for name in must_import}
    analyses = analyse_all(paths)
    faults = errors_by_policy(analyses)
    policies = models([analysis.policy for analysis in analyses.values() if not analysis.diagnostics])
    if data:
        _refuse_one_file_for_several_models(policies)
    inputs = [path for analysis in analyses.values() for path in analysis.policy.inputs(data)]
    for output in outputs:
        refuse_overwrite(output, [*inputs, *filter(None, [repair])])
    loaded = fairspec.Repair.load(repair) if repair else None
    judge = partial(_judged, data=data, where=where, repair=loaded, today=today, backend=backend)
    with common.progress() as show:
        results = spread(judge, policies, inputs) or [judge(policy, progress=show) for policy in policies]
    reports = [report | _imports_verdict(policy, required) for policy, (report, _) in zip(policies, results) if report]
    faults |= {policy.name: list(found) for policy, (_, found) in zip(policies, results)}
    if reports:
        unchecked = [_not_checked(name, found, reports[0]) for name, found in faults.items() if found]
        _write([*reports, *unchecked], destinations)
    common.raise_by_policy(faults)
    return _EXITS[worst(report["verdict"] for report in reports)]


def _refuse_one_file_for_several_models(policies: Sequence[Policy]) -> None:
    """Policies that name different data are of different models, and none may pass on the data of another."""
    owners: dict[object, str] = {}
    for policy in policies:
        terms = policy.data
        if terms and (terms.path or terms.table):
            is_file = terms.path and not terms.connection
            place = os.path.realpath(policy.locate(terms.path)) if terms.path and is_file else terms.path
            owners.setdefault((terms.connection, place, terms.table), policy.name)
    if len(owners) > 1:
        message = f"--data would replace the different data of {listing(owners.values())}, so one model would be "
        message += "judged on the data of another"
        raise error("usage", message, hint="check one policy at a time, or leave out --data")


def _not_checked(name: str, faults: Sequence[Diagnostic], sound: Mapping[str, Any]) -> dict[str, Any]:
    """Return the report of a broken policy. It has every key of a `sound` one, so that any format can show it."""
    errors = [
        {"code": fault.code, "message": fault.message, "hint": fault.hint, "place": fault.span and str(fault.span)}
        for fault in faults
    ]
    return {
        **{key: sound[key] for key in ("schema", "where", "today", "repair", "versions")},
        **{key: {} for key in ("medians", "about", "derivation", "wording")},
        "verdict": "undecided",
        "errors": errors,
        "findings": [],
        "accepted": [],
        "rows": {"read": 0, "used": 0, "people": 0, "left_out": []},
        "policy": {"name": name, "sha256": None, "imports": []},
        "data": {"name": "", "sha256": None, "counts_sha256": None},
    }


def _write(reports: Sequence[Mapping[str, Any]], destinations: Sequence[tuple[Format, Path | None]]) -> None:
    for chosen, path in destinations:
        if path is None:
            click.echo((chosen.brief or chosen.render)(reports), nl=False)
        else:
            save_text(path, chosen.render(reports))


def _judged(policy: Policy, **options: Any) -> tuple[dict[str, Any] | None, Sequence[Diagnostic]]:
    """Return a policy's report, or else its faults."""
    try:
        return fairspec.check(policy, **options).to_dict(), ()
    except InputError as fault:
        return None, fault.diagnostics


def _imports_verdict(policy: Policy, required: Mapping[str, str]) -> dict[str, Any]:
    """Return what a report gains if its policy lacks an import. `required` maps names to real paths."""
    present = {os.path.realpath(policy.files[0].path), *imports(policy)}
    missing = [name for name, path in required.items() if path not in present]
    for name in missing:
        target = (
            name if name.startswith("pack:") else Path(os.path.relpath(name, policy.files[0].path.parent)).as_posix()
        )
        message, hint = f"this policy does not import {name}", f"add `import {quote(target)}`"
        click.echo(Diagnostic("must-import", message, Span(policy.name, 1, 1, 1), hint), err=True)
    return {"verdict": "fail", "missing_imports": missing} if missing else {}


def _destinations(formats: Sequence[str], outputs: Sequence[Path]) -> list[tuple[Format, Path | None]]:
    if len(formats) > len(outputs) + 1:
        raise error("usage", "only one format can go to standard output", hint="give each other format an -o")
    if len({output.resolve() for output in outputs}) < len(outputs):
        raise error("usage", "two reports would be written to one file")
    by_suffix = [format_for(output, "choose with --format") for output in outputs[len(formats) :]]
    chosen = [*map(format_named, formats), *by_suffix, format_named("text")]
    return list(zip(chosen, [*outputs, None]))
