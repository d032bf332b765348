"""Dates as people write them give the same findings as ISO dates or, if they are ambiguous, name the way on."""

import re
from datetime import date

import pytest

from support import run, write

OPEN = [date(2013, 10, 5), date(2013, 11, 3)]
"""Either number of each could be the month."""
SETTLED = [*OPEN, date(2013, 10, 31)]


def check(texts, data=""):
    """Everyone of the first date is hired, and half of those of each other."""
    rows = [
        f'"{text}",{sex},{"no" if at and row % 2 else "yes"}'
        for at, text in enumerate(texts)
        for sex in "fm"
        for row in range(20)
    ]
    write("d.csv", "\n".join(["when,sex,hired", *rows]))
    head = f'fairspec 1\ndata {{ path = "d.csv", prediction = hired, time = when, {data} }}\nfavourable = yes\n'
    rules = "report a: selection_rate across sex per month\n"
    rules += "report b: selection_rate across sex where when < 2013-11-01\n"
    return run("check", write("p.fair", f"{head}group sex\n{rules}"), "--format", "json")


def figures(result):
    assert result.code == 0, result.err
    return [(finding["per"], [rate["rate"] for rate in finding["rates"]]) for finding in result.json["findings"]]


def written(days, form):
    return [day.strftime(form) for day in days]


@pytest.mark.parametrize(
    "form",
    [
        *("%m/%d/%Y", "%d.%m.%Y", "%d/%m/%Y 14:05", "%m/%d/%y", "%m/%d/%Y 2:05 PM", "%Y%m%d", "%Y/%m/%d"),
        *("%d%b%Y", "%d%b%Y:14:05:00", "%d-%b-%y", "%B %d, %Y", "%d %B %Y", "%Y-%m", "%b %Y", "%m/%Y"),
    ],
)
def test_a_column_whose_values_settle_their_meaning_is_read(form):
    expected = [("2013-10", [0.75, 0.75]), ("2013-11", [0.5, 0.5]), (None, [0.75, 0.75])]
    assert figures(check([text.upper() for text in written(SETTLED, form)])) == expected


@pytest.mark.parametrize(("form", "choice"), [("%d/%m/%Y", 0), ("%m/%d/%Y", 1), ("%d.%m.%Y %H:%M", 0)])
def test_an_open_order_names_a_time_format_that_works(form, choice):
    refused = check(written(OPEN, form))
    hinted = re.findall(r'time_format = ".+?"', refused.err)
    assert (refused.code, len(hinted)) == (2, 2)
    assert figures(check(written(OPEN, form), hinted[choice])) == figures(check(written(OPEN, "%Y-%m-%d")))


@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M", "%Y%m", "%y%m%d"])
def test_a_time_format_reads_what_nothing_else_would(form):
    found = check(written(OPEN, form), f'time_format = "{form}"')
    assert figures(found) == figures(check(written(OPEN, "%Y-%m-%d")))


@pytest.mark.parametrize("data", ["", 'time_format = "%d/%m/%Y"'])
def test_a_column_that_mixes_both_orders_is_refused(data):
    result = check(["31/10/2013", "30/10/2013", "10/31/2013"], data)
    assert (result.code, "`10/31/2013`" in result.err) == (2, True)
