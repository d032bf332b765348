"""A document as one HTML page that needs no network and runs no script, or as a piece of a notebook."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from fairspec.diagnostics import printable
from fairspec.documents import scales
from fairspec.documents.model import Document, bare, pieces


def render(document: Document) -> str:
    return _environment().get_template("page.html").render(document=document)


def fragment(document: Document) -> str:
    """Return the page's body, with styles that reach nothing outside it. Its appendices are folded."""
    return _environment().get_template("fragment.html").render(document=document)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("fairspec.documents"),
        autoescape=True,
        finalize=_finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals["scales"] = scales
    environment.filters |= {"prose": _prose, "plain": _plain, "label": _label, "kind": _kind}
    return environment


def _finalize(value: object) -> object:
    """Every value passes through this on its way to being escaped."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _prose(text: str) -> Markup:
    name = Markup('<bdi class="name">{}</bdi>')
    return Markup().join(name.format(piece) if is_name else piece for piece, is_name in pieces(printable(text)))


def _label(text: str) -> Markup:
    """A cell that is just a name needs nothing to set the name apart."""
    if "`" not in text:
        return escape(printable(text))
    return _prose(text) if bare(text) == text else Markup("<bdi>{}</bdi>").format(printable(bare(text)))


def _plain(text: str) -> str:
    return "".join(piece for piece, _ in pieces(text))


def _kind(block: object) -> str:
    return type(block).__name__
