"""A search, and the repair that it finds, on tables that are joined or are in a database."""

import json

import pandas as pd

import fairspec
import lender
from servers import PASSWORD, postgres

HEAD = "scores = { yes = score }, prediction = yes if score >= 0.5 else no, outcome = repaid, id = applicant"
RULES = "group sex\nrequire r: selection_gap <= 15% across sex\nrepair { sees = [apr], folds = 0 }"


def policy(place):
    return fairspec.parse(lender.text(place, RULES).replace(lender.COLUMNS, HEAD))


def test_a_database_gives_the_same_record_and_its_address_is_in_no_file(monkeypatch):
    server = postgres()
    for name, table in lender.TABLES.items():
        server.load(f"searched.{name}", table.reset_index(drop=True))
    monkeypatch.setenv("FAIRSPEC_CONNECTION_WAREHOUSE", server.address)
    connected = policy("connection = warehouse, " + lender.joined("table", "searched.{}"))
    record = fairspec.find_alternatives(connected)
    pd.testing.assert_frame_equal(record.to_frame(), fairspec.find_alternatives(policy(""), lender.merged()).to_frame())
    assert record.tried["repair"] == 1
    for result in (record, fairspec.fit(connected)):
        written = json.dumps(result.to_dict()) + result._repr_html_()
        assert "searched.predictions" in written
        assert not any(secret in written for secret in (PASSWORD, "postgresql:", "127.0.0.1"))
