"""Print the table of Sabato, Treister and Yom-Tov (ICML 2025) on the CCES counts, with exact DCP added."""

import csv
from pathlib import Path

import fairspec

TABLES = ["cces_party3", "cces_ideology5", "cces_church6", "cces_race8"]
METHODS = ["average", "greedy", "average_lm", "greedy_lm", "exact"]
COLUMNS = [
    "Table",
    "Labels",
    "Error",
    "Lower bound",
    "Average",
    "Greedy",
    "Average+LM",
    "Greedy+LM",
    "Best ratio",
    "Exact",
]
POLICY = """fairspec 1
data { outcome = outcome, prediction = prediction, count = count }
group state
""" + "".join(f"report {method}: dcp(method = {method}) across state\n" for method in METHODS)


def compare(path: Path) -> list[str]:
    rows = list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
    wrong = sum(int(row["count"]) for row in rows if row["outcome"] != row["prediction"])
    error = wrong / sum(int(row["count"]) for row in rows)
    found = {each["rule"]: each for each in fairspec.check(fairspec.parse(POLICY), path).to_dict()["findings"]}
    *uppers, exact = (found[method]["upper"] for method in METHODS)
    lower = found["average"]["lower"]
    shares = [f"{share:.2%}" for share in (error, lower, *uppers)]
    labels = len({row["outcome"] for row in rows})
    return [path.stem, str(labels), *shares, f"{min(uppers) / lower:.2f}", f"{exact:.2%}"]


def main() -> None:
    rows = [compare(Path(__file__).with_name(f"{name}.csv")) for name in TABLES]
    for cells in [COLUMNS, ["---"] * len(COLUMNS), *rows]:
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
