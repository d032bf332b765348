"""Each command and each kind of frame, at three sizes."""

import jobs
from measuring import FAIRSPEC, TEN_RULES, data_file, header, inside, policy_file, row, scratch, whole

SIZES = (1000, 1_000_000, 10_000_000)


def main():
    header("Job", "1,000 rows", "1M rows", "10M rows", "10M over 1M")
    ten, scores, usual = (policy_file("ten", TEN_RULES), policy_file("scores", outcomes=False), policy_file("usual"))
    repair, other = scratch("repair.json"), scratch("other.json")
    whole(FAIRSPEC, "fit", scores, "--data", data_file(SIZES[1]), "-o", repair)

    def report(job, cost_of, suffix="parquet"):
        costs = [cost_of(data_file(rows, suffix=suffix)) for rows in SIZES]
        row(job, *costs, f"{costs[2].seconds / costs[1].seconds:.1f}×")

    for suffix in ("parquet", "csv"):
        output = scratch(f"out.{suffix}")
        report(f"`check`, {suffix}", lambda path: whole(FAIRSPEC, "check", ten, "--data", path), suffix)
        report(f"`fit`, {suffix}", lambda path: whole(FAIRSPEC, "fit", scores, "--data", path, "-o", other), suffix)
        report(f"`apply`, {suffix}", lambda path, to=output: whole(FAIRSPEC, "apply", repair, path, "-o", to), suffix)
    report("`check --repair`, parquet", lambda path: whole(FAIRSPEC, "check", ten, "--data", path, "--repair", repair))
    report("`fit` with outcomes, parquet", lambda path: whole(FAIRSPEC, "fit", usual, "--data", path, "-o", other))
    report("`sweep`, parquet", lambda path: whole(FAIRSPEC, "sweep", scores, "--data", path))
    report("`init`, parquet", lambda path: whole(FAIRSPEC, "init", path))
    for kind in jobs.FRAMES:
        for job, given in ((jobs.check, ten), (jobs.fit, scores), (jobs.apply, repair)):
            report(f"`{job.__name__}`, {kind}", lambda path, j=job, k=kind, g=given: inside(j, k, path, g))
