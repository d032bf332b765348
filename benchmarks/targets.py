"""Each speed target, beside its peer."""

import subprocess

import jobs
from measuring import FAIRSPEC, TEN_RULES, data_file, header, inside, policy_file, row, scratch, whole

MILLION = 1_000_000


def beside(job, target, ours, name, peer):
    row(job, target, ours, f"{name}: {peer}", f"{peer.seconds / ours.seconds:.3g}×")


def main():
    header("Job", "Target", "fairspec", "Peer", "Peer's time over ours")
    ten, usual = policy_file("ten", TEN_RULES), policy_file("usual")
    exact, scores = (policy_file("exact", outcomes=False, repair="margin = 0"), policy_file("scores", outcomes=False))
    start = whole(FAIRSPEC, "check", ten, "--data", data_file(1000, suffix="csv"))
    row("`check`, 1,000 rows of CSV, ten rules, whole process", "0.4 s", start, "", "")
    row("`validate`, whole process", "0.3 s", whole(FAIRSPEC, "validate", ten), "", "")
    row("`fmt`, whole process", "0.3 s", whole(FAIRSPEC, "fmt", "--check", ten), "", "")

    binary, odds = data_file(MILLION, 2, 2), "group g\nrequire a: odds_gap <= 2% across g"
    ours = inside(jobs.check, "pandas", binary, policy_file("odds", odds))
    beside("`check`, 1M rows in pandas", "100×", ours, "fairlearn", inside(jobs.fairlearn_check, binary))
    for suffix in ("parquet", "csv"):
        path = data_file(10 * MILLION, suffix=suffix)
        query = f"SELECT g, sex, age, y, z, count(*) FROM '{path}' GROUP BY ALL"
        bare = inside(jobs.sql, query).seconds
        ours, floor = whole(FAIRSPEC, "check", ten, "--data", path), start.seconds + bare
        job = f"`check`, 10M rows of {suffix}, ten rules, whole process"
        row(job, "0.67×, 300 MB", ours, f"start-up and a bare group-by: {floor:.3g} s", f"{floor / ours.seconds:.3g}×")

    small, model = data_file(50_000), scratch("model.mps")
    subprocess.run([FAIRSPEC, "compile", exact, "--data", small, "-o", model], check=True)
    ours = inside(jobs.fit, "Arrow", small, exact)
    beside("`fit`, 50,000 × 5 labels × 5 groups, exact", "50×", ours, "HiGHS on the full LP", inside(jobs.highs, model))
    job, parity = "`fit`, 1M × 2 × 2 in pandas, outcomes", inside(jobs.peer_fit, jobs.error_parity, binary, 0.02)
    ours = inside(jobs.fit, "pandas", binary, policy_file("odds", odds))
    beside(f"{job}, all defaults", "2×", ours, "error-parity", parity)
    ours = inside(jobs.fit, "pandas", binary, policy_file("quick", odds, repair="folds = 0"))
    beside(f"{job}, `folds = 0`", "3×", ours, "error-parity", parity)
    beside(f"{job}, `folds = 0`", "20×", ours, "fairlearn", inside(jobs.peer_fit, jobs.threshold_optimizer, binary))

    repair = scratch("repair.json")
    for job, target, policy, shape in (
        ("1.6M × 5 × 5, exact", "5 s, 1 GB", exact, (1_600_000,)),
        ("400,000 × 28 × 2, exact", "5 s, 1 GB", exact, (400_000, 28, 2)),
        ("1M × 5 × 5, outcomes, all defaults", "10 s", usual, (MILLION,)),
        ("10M × 5 × 5, scores only", "15 s, 2 GB", scores, (10 * MILLION,)),
    ):
        cost = whole(FAIRSPEC, "fit", policy, "--data", data_file(*shape), "-o", repair)
        row(f"`fit`, {job}, whole process", target, cost, "", "")
    cost = whole(FAIRSPEC, "apply", repair, data_file(10 * MILLION), "-o", scratch("out.parquet"))
    row("`apply`, 10M rows, Parquet to Parquet, whole process", "5 s, 500 MB", cost, "", "")
