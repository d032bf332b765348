"""The sections that tie a page to what it judged: what the policy says of itself, the hashes and the versions."""

from fairspec.core.wording import capital
from fairspec.documents.model import Facts, Paragraph, Section
from fairspec.reports.terms import Json

NOT_STATED = "NOT STATED"
_HOW_TO_CHECK = (
    "A SHA-256 hash is a fingerprint of a file: any change to the file changes it. To confirm that a file is the "
    "one that was checked, type `sha256sum` and its name in a terminal, and compare what that prints with the hash "
    "here. For data in several files, it is the hash of their hashes, joined in order of name."
)
_OF_VERSIONS = (
    "The program that made this report is called fairspec, and its plugins are its installed parts, used here or not. "
    "Their names and versions matter only to someone who wants to repeat the run with the same software."
)
_OF_IMPORTS = " An import is another file of rules that the policy takes in."
_OF_PACKS = " A pack is an import that is installed with the program."
_OF_COUNTS = (
    " The fingerprint of the counts is a hash of the totals behind this report. Under one policy, it stays the same "
    "if the same people come in another file or in another order."
)


def about(page: Json) -> list[tuple[str, str]]:
    """Return what the policy says of itself, with its keys as words."""
    entries = page.get("about", {}).items()
    return [(capital(key.replace("_", " ")), text.strip() or NOT_STATED) for key, text in entries]


def unstated(page: Json) -> list[str]:
    """Return the keys of `about` that were left blank."""
    return [key for key, text in page["about"].items() if not text.strip()]


def about_section(page: Json) -> list[Section]:
    """Return the section, or nothing if the policy has no `about`."""
    return [Section("About this audit", [Facts(entries)])] if (entries := about(page)) else []


def hashes(page: Json) -> list[tuple[str, str]]:
    """Return the hash of each file that a page rests on, with what it is of."""
    policy, data = page["policy"], page.get("data") or {}
    entries = [
        (f"policy {policy['name']}", policy["sha256"]),
        *((f"import {file['name']}", file["sha256"]) for file in policy.get("imports", ())),
        (f"data {data.get('name')}", data.get("sha256")),
        ("repair", (page.get("repair") or {}).get("sha256")),
    ]
    return [(what, digest) for what, digest in entries if digest]


def record(page: Json) -> list[tuple[str, str]]:
    """Return the hashes, the versions and the day, each with what it is of."""
    versions = page.get("versions") or {}
    plugins = ", ".join(f"{name} {version}" for name, version in sorted(versions.get("plugins", {}).items()))
    entries = [
        *((f"SHA-256 of {what}", digest) for what, digest in hashes(page)),
        ("Fingerprint of the counts", (page.get("data") or {}).get("counts_sha256")),
        ("Version of fairspec", versions.get("fairspec")),
        ("Versions of its plugins", plugins),
        ("Judged as of", page.get("today")),
    ]
    return [(what, text) for what, text in entries if text]


def record_section(page: Json) -> Section:
    """`page` has a report's `policy`, and any of its `data`, `repair`, `versions` and `today`."""
    imports = [file["name"] for file in page["policy"].get("imports", ())]
    note = _HOW_TO_CHECK + (_OF_IMPORTS if imports else "")
    note += _OF_PACKS if any(name.startswith("pack:") for name in imports) else ""
    note += _OF_COUNTS if (page.get("data") or {}).get("counts_sha256") else ""
    return Section(
        "Files and versions",
        [Paragraph(_OF_VERSIONS, "note"), Paragraph(note, "note"), Facts(record(page), code=True)],
        appendix=True,
    )
