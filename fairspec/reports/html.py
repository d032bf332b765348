"""Reports as one HTML page that needs no network and runs no script."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fairspec import registry
from fairspec.core.wording import people, percent
from fairspec.diagnostics import printable
from fairspec.reports import charts, overview, phrases, tables

_HELPERS = charts, overview, phrases, tables


def page(template: str, **values: object) -> str:
    """Fill in one of the package's templates, escaping every value."""
    environment = Environment(
        loader=PackageLoader("fairspec.reports"),
        autoescape=True,
        finalize=_finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals |= {module.__name__.rpartition(".")[2]: module for module in _HELPERS}
    environment.globals["described"] = _described
    environment.filters |= {"people": people, "percent": percent}
    return environment.get_template(template).render(values)


def _finalize(value: object) -> object:
    """Every value passes through this on its way to being escaped."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _described(criterion: str) -> str:
    """Return the first line of the criterion's docstring, if it is installed."""
    found = registry.supplied("criteria").get(criterion)
    return (found[1].__doc__ or "").partition("\n")[0] if found else ""
