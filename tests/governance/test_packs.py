"""The worked examples of the 1979 Questions and Answers on the Uniform Guidelines, and of 6 RCNY 5-301(b)."""

import pytest

from fairspec import registry
from support import run, write

# Applicants, selected, and the rate and impact ratio as published.
BY_SEX = {"Male": (1390, 667, "48", "1.00"), "Female": (1181, 555, "47", "0.979")}
BY_RACE = {
    "Hispanic": (408, 204, "50", "0.97"),
    "White": (797, 412, "52", "1.00"),
    "Black": (390, 170, "44", "0.84"),
    "Pacific": (119, 52, "44", "0.85"),
    "Asian": (616, 302, "49", "0.95"),
    "Native": (41, 18, "44", "0.85"),
    "Two or More": (213, 96, "45", "0.87"),
}
BY_BOTH = {
    "Male × Hispanic": (205, 90, "43.9", "0.841"),
    "Male × White": (412, 215, "52.2", "1.000"),
    "Male × Black": (226, 95, "42.0", "0.806"),
    "Male × Pacific": (87, 37, "42.5", "0.815"),
    "Male × Asian": (321, 167, "52.0", "0.997"),
    "Male × Native": (24, 11, "45.8", "0.878"),
    "Male × Two or More": (115, 52, "45.2", "0.866"),
    "Female × Hispanic": (190, 82, "43.2", "0.827"),
    "Female × White": (385, 197, "51.2", "0.981"),
    "Female × Black": (164, 75, "45.7", "0.876"),
    "Female × Pacific": (32, 15, "46.9", "0.898"),
    "Female × Asian": (295, 135, "45.8", "0.877"),
    "Female × Native": (17, 7, "41.2", "0.789"),
    "Female × Two or More": (98, 44, "44.9", "0.860"),
}


def check(pack, rows, data="prediction = selected, count = n", favourable="yes"):
    write("d.csv", rows)
    write(
        "p.fair",
        f'fairspec 1\nimport "pack:{pack}"\ndata {{ path = "d.csv", {data} }}\n'
        f"favourable = {favourable}\ngroup sex\ngroup race\n",
    )
    return run("check", "p.fair", "--format", "json")


def counts(cells):
    return "sex,race,selected,n\n" + "".join(
        f"{cell.replace(' × ', ',')},yes,{selected}\n{cell.replace(' × ', ',')},no,{applicants - selected}\n"
        for cell, (applicants, selected, *_) in cells.items()
    )


def assert_as_published(finding, published):
    def like(value, example):
        return f"{value:.{len(example.partition('.')[2])}f}"

    found = {
        rate["group"]: (rate["among"], rate["count"], like(100 * rate["rate"], row[2]), like(rate["ratio"], row[3]))
        for rate in finding["rates"]
        for row in [published[rate["group"]]]
    }
    assert found == published


@pytest.mark.parametrize(
    ("top", "other", "ratio", "code"),
    [
        ((80, 48), (40, 12), 0.5, 1),
        ((100, 60), (100, 48), 0.8, 0),
        ((100, 60), (100, 45), 0.75, 1),
        ((100, 60), (100, 51), 0.85, 0),
    ],
)
def test_four_fifths_examples(top, other, ratio, code):
    result = check("us-four-fifths-1978", counts({"Male × White": top, "Female × Black": other}))
    assert result.code == code
    assert [(f["across"], f["lower"]) for f in result.json["findings"]] == [(["sex"], ratio), (["race"], ratio)]


def test_nyc_tables_by_sex_and_intersection_with_the_unknown_count():
    result = check("nyc-ll144-2023", counts(BY_BOTH | {" × ": (250, 100)}))
    sex, _, both = result.json["findings"]
    assert_as_published(sex, BY_SEX)
    assert_as_published(both, BY_BOTH)
    assert [[part["people"] for part in f["rows"]["left_out"]] for f in result.json["findings"]] == [[250]] * 3
    assert set(both["excluded"]) == {"Male × Native", "Female × Native", "Female × Pacific"}
    assert round(both["lower"], 4) == round(both["upper"], 4) == 0.8055
    assert (result.code, both["verdict"]) == (0, None)


def test_nyc_table_by_race():
    """The published table does not add up with the intersections, so it gets its own data."""
    result = check("nyc-ll144-2023", counts({f"Male × {race}": row for race, row in BY_RACE.items()}))
    race = result.json["findings"][1]
    assert_as_published(race, BY_RACE)
    assert race["excluded"] == ["Native"]


def test_nyc_keeps_a_category_of_exactly_two_per_cent():
    result = check("nyc-ll144-2023", counts({"Male × White": (98, 49), "Female × Black": (2, 0)}))
    assert [(f["excluded"], f["upper"]) for f in result.json["findings"]] == [([], 0)] * 3


def test_nyc_scoring_rate_is_the_share_above_the_whole_samples_median():
    rows = "sex,race,score\nf,a,10\nf,a,50\nf,a,70\nm,a,20\nm,a,60\nm,a,80\n,a,5\n"
    report = check("nyc-ll144-2023", rows, "prediction = above if score > median else below", "above").json
    assert report["medians"] == {"score": 50}
    assert [(rate["count"], rate["among"]) for rate in report["findings"][0]["rates"]] == [(1, 3), (2, 3)]
    assert report["findings"][0]["lower"] == 0.5


@pytest.mark.parametrize("name", ["us-four-fifths-1978", "nyc-ll144-2023"])
def test_a_pack_is_valid_and_tidy_alone(name):
    path = registry.find("packs", name)
    assert run("validate", path).code == run("fmt", "--check", path).code == 0
