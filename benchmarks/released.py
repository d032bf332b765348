"""Each job beside the last release, in turns.

Set RELEASED_PYTHON to a Python that has that release installed. ONLY may be a pattern that picks some jobs.
"""

import json
import multiprocessing
import os
import re
import subprocess
import sys
from pathlib import Path

import jobs
from measuring import DCP_REPAIR, REFERENCE, TEN_RULES, data_file, header, inside, policy_file, row, scratch, whole

MILLION = 1_000_000
TURNS, SHORT_S = 3, 1


def command(*arguments):
    return lambda python: whole(Path(python).with_name("fairspec"), *arguments)


def call(*arguments, first=False):
    def cost(python):
        # A child is given its parent's path, which must not lead the release to this checkout.
        own, sys.path = (
            sys.path,
            [str(Path(__file__).parents[1] / part) for part in ("benchmarks", "tests")] + _path(python),
        )
        multiprocessing.set_executable(python)
        try:
            return inside(*arguments, first=first)
        finally:
            sys.path = own
            multiprocessing.set_executable(sys.executable)

    return cost


def _path(python):
    return json.loads(subprocess.check_output([python, "-I", "-c", "import json, sys; print(json.dumps(sys.path))"]))


def in_turns(cost_in, *pythons):
    """Return each Python's best cost. A short job has several turns, so that a busy moment counts against neither."""
    turns = [list(map(cost_in, pythons))]
    while len(turns) < TURNS and min(cost.seconds for cost in turns[0]) < SHORT_S:
        turns.append(list(map(cost_in, pythons)))
    return [min(costs, key=lambda cost: cost.seconds) for costs in zip(*turns)]


def main():
    if not (released := os.environ.get("RELEASED_PYTHON")):
        return
    ten, usual, scores = policy_file("ten", TEN_RULES), policy_file("usual"), policy_file("scores", outcomes=False)
    exact = policy_file("exact", outcomes=False, repair="margin = 0")
    no_id = scratch("no-id.fair", ten.read_text().replace(", id = id", ""))
    auc = policy_file("auc", "group g\nrequire a: auc_gap(label = 1) <= 2% across g")
    auc.write_text(auc.read_text().replace(", id = id", ""))
    odds = "group g\nrequire a: odds_gap <= 2% across g"
    small, medium, binary = data_file(1000, suffix="csv"), data_file(MILLION), data_file(MILLION, 2, 2)
    large, large_csv = data_file(10 * MILLION), data_file(10 * MILLION, suffix="csv")
    repair, other = scratch("released.json"), scratch("other.json")
    to_dcp = scratch("dcp.fair", DCP_REPAIR), "--data", REFERENCE / "acs_income5_gboost.parquet"
    command("fit", scores, "--data", medium, "-o", repair)(released)
    listed = {
        "`validate`": command("validate", ten),
        "`check`, 1,000 rows of CSV": command("check", ten, "--data", small),
        "`check`, 10M rows of Parquet": command("check", ten, "--data", large),
        "`check`, 10M rows of CSV": command("check", ten, "--data", large_csv),
        "`check`, 10M rows of CSV, no `id`": command("check", no_id, "--data", large_csv),
        "`check` of an AUC, 10M rows of CSV, no `id`": command("check", auc, "--data", large_csv),
        "`check --repair`, 1M rows": command("check", ten, "--data", medium, "--repair", repair),
        "`check`, one rule, 1M rows in pandas": call(jobs.check, "pandas", binary, policy_file("odds", odds)),
        **{f"`check`, 1M rows in {kind}": call(jobs.check, kind, medium, ten) for kind in jobs.FRAMES},
        "`fit`, 1,000 rows of CSV": command("fit", scores, "--data", small, "-o", other),
        "`fit`, 1M × 5 × 5 with outcomes": command("fit", usual, "--data", medium, "-o", other),
        "`fit`, 10M × 5 × 5, scores only": command("fit", scores, "--data", large, "-o", other),
        "`fit`, 50,000 × 5 × 5 in Arrow, exact": call(jobs.fit, "Arrow", data_file(50_000), exact),
        "`fit`, 1M × 2 × 2 in pandas": call(jobs.fit, "pandas", binary, policy_file("odds", odds)),
        "`fit`, 1M × 5 × 5 in Arrow, scores only": call(jobs.fit, "Arrow", medium, scores),
        "`fit`, 1M rows in Spark, a session's first job": call(jobs.fit, "Spark", medium, scores, first=True),
        "`fit`, 1M rows in Spark, a later job": call(jobs.fit_again, "Spark", medium, scores),
        **(
            {"`fit` to a DCP limit, 63,000 × 5 × 5": command("fit", *to_dcp, "-o", other)} if REFERENCE.exists() else {}
        ),
        "`apply`, 1M rows in pandas": call(jobs.apply, "pandas", medium, repair),
        "`apply`, 10M rows of Parquet": command("apply", repair, large, "-o", scratch("out.parquet")),
        "`apply`, 10M rows of CSV": command("apply", repair, large_csv, "-o", scratch("out.csv")),
        "`init`, 10M rows of Parquet": command("init", large),
    }
    header("Job", "Now", "Release 0.2.0", "Its time over ours")
    for job, cost_in in listed.items():
        if re.search(os.environ.get("ONLY", ""), job):
            before, now = in_turns(cost_in, released, sys.executable)
            row(job, now, before, f"{before.seconds / now.seconds:.2f}×")
