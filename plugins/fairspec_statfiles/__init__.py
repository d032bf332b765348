"""SAS, SPSS and Stata files, as those programs show them.

A value that has a label is read as its label, so that 99 for "Refused" is never taken for an age. The codes of a
labelled column `x` are the column `x_code`, if a policy names it. A value that the file declares missing is blank.
"""

from collections.abc import Mapping

from fairspec.hooks import hookimpl
from fairspec.sdk.sources import Reader, Request

FUNCTIONS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def _read(request: Request) -> object:
    from fairspec_statfiles.variables import read_table

    return read_table(request, FUNCTIONS[request.data.suffix.lower()])


@hookimpl
def fairspec_sources() -> Mapping[str, Reader]:
    return dict.fromkeys(FUNCTIONS, _read)
