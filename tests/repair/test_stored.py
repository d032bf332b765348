"""Repairs that earlier releases wrote open, and give each person the decision that they gave then.

Never write these files again: they stand for what users have stored.
"""

import csv
from pathlib import Path

import pytest

import fairspec

STORED = Path(__file__).parent / "stored"
VERSION_2 = STORED / "version2"
GAPS = {  # of each rule on people.csv, as the release that wrote the file measured them
    "added": [0.01316665, 0.06312712],
    "calibrated": [0.12261271],
    "certain": [0.01282051],
    "conditions": [0.02176838, 0.15049510],
    "cut_off": [0.12820513],
    "inferred": [0.03215775],
    "points": [0.11645299],
    "points_three": [0.09188034],
    "risk": [0.04913327],
    "tiltings": [0.19679036],
}


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def decided_then(name):
    return [row[name] for row in rows_of(VERSION_2 / "decisions.csv")]


def as_stored_and_saved_again(path):
    stored = fairspec.Repair.load(path)
    stored.save("again.json")
    return stored, fairspec.Repair.load("again.json")


@pytest.mark.parametrize("path", sorted(STORED.rglob("v1_*.json")), ids=lambda path: path.stem)
def test_version_1_decides_as_it_did(path):
    for repair in as_stored_and_saved_again(path):
        for row in repair.apply(path.with_name("people.csv"), column="now").to_pylist():
            assert str(row["now"]) == str(repair.decide(row)) == row[path.stem]
        assert fairspec.load(path.with_suffix(".fair")).sha256 == repair.file.policy.sha256


@pytest.mark.parametrize("name", GAPS)
def test_version_2_decides_as_it_did_in_a_table_and_alone(name):
    people = VERSION_2 / "people.csv"
    for repair in as_stored_and_saved_again(VERSION_2 / f"{name}.json"):
        assert list(map(str, repair.apply(people)["decision"].to_pylist())) == decided_then(name)
        assert [str(repair.decide(row)) for row in rows_of(people)] == decided_then(name)


@pytest.mark.parametrize("name", GAPS)
def test_version_2_is_measured_as_it_was_and_knows_its_fitted_rows(name):
    policy = fairspec.load(VERSION_2 / f"{name}.fair")
    repair = fairspec.Repair.load(VERSION_2 / f"{name}.json")
    report = fairspec.check(policy, VERSION_2 / "people.csv", repair=repair)
    assert [finding.lower for finding in report.findings] == pytest.approx(GAPS[name], abs=1e-7)
    assert not report.repair["on_fitted_rows"]
    if name != "risk":  # rows with a `count` are known only as a whole
        assert fairspec.check(policy, VERSION_2 / "some_fitted.csv", repair=repair).repair["on_fitted_rows"]


def test_version_2_gives_the_reasons_that_it_gave_less_the_smallest():
    decided = fairspec.Repair.load(VERSION_2 / "points.json").apply(VERSION_2 / "people.csv", reasons=True)
    for now, then in zip(decided["decision_reasons"].to_pylist(), decided_then("points_reasons"), strict=True):
        assert now
        assert then.startswith(now)


def test_version_2_reads_a_file_with_no_header_and_decimal_commas():
    decided = fairspec.Repair.load(VERSION_2 / "no_header.json").apply(VERSION_2 / "no_header.csv")
    assert decided["decision"].to_pylist() == decided_then("no_header")
