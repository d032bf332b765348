"""Write the simulated data that the how-to pages read. Nobody in it is real."""

import csv
from datetime import date, timedelta
from pathlib import Path

import numpy as np

SEXES = ["female", "male"]
RACES = ["white", "black", "hispanic", "asian"]
RACE_SHARES = [0.46, 0.22, 0.2, 0.12]


def save(name, **columns):
    with (Path(__file__).parent / name).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([list(columns), *zip(*columns.values())])


def chance(log_odds):
    return 1 / (1 + np.exp(-log_odds))


def loans(random, count=4_000):
    """Approval follows the credit band, which differs by race. Black borrowers pay more for a car in any band."""
    sex = random.choice(SEXES, count)
    race = random.choice(RACES, count, p=RACE_SHARES)
    product = random.choice(["auto", "card"], count)
    band = np.digitize(random.normal(0.55 * (race == "black") + 0.25 * (race == "hispanic")), [-0.4, 0.5])
    approved = random.random(count) < chance(2.6 - 1.9 * band)
    apr = random.normal(7 + 2.5 * band + 6 * (product == "card") + 1.2 * ((race == "black") & (product == "auto")), 1.5)
    save(
        "loans.csv",
        sex=sex,
        race=race,
        product=product,
        band=np.array(["A", "B", "C"])[band],
        decision=np.where(approved, "approve", "deny"),
        apr=np.where(approved, apr.round(1).astype(str), ""),
    )


def patients(random, count=5_000):
    """The score is calibrated, but for black patients, whose risk it understates."""
    sex = random.choice(SEXES, count)
    race = random.choice(RACES, count, p=RACE_SHARES)
    log_odds = random.normal(-1.2, 1.4, count)
    readmitted = random.random(count) < chance(log_odds)
    risk = chance(log_odds - 0.9 * (race == "black")).round(2)
    save("patients.csv", sex=sex, race=race, risk=risk, readmitted=np.where(readmitted, "yes", "no"))


def decisions(random):
    """Weekly counts through 2026. From October, women are approved less often."""
    rows = []
    for day in (date(2026, 1, 5) + timedelta(weeks=week) for week in range(52)):
        for sex in SEXES:
            applied = random.poisson(600)
            rows.append(
                (day, sex, applied, random.binomial(applied, 0.39 if sex == "female" and day.month > 9 else 0.6))
            )
    save("decisions.csv", **dict(zip(["decided_on", "sex", "applied", "approved"], zip(*rows))))


def funnel(random, count=3_000):
    """Three stages, each blank for whoever did not reach it. Only the test treats black applicants differently."""
    race = random.choice(RACES, count, p=RACE_SHARES)
    screened = random.random(count) < 0.8
    score = random.normal(75 - 5 * (race == "black"), 10).round().astype(int)
    offered = np.where(random.random(count) < 0.6, "yes", "no")
    save(
        "funnel.csv",
        sex=random.choice(SEXES, count),
        race=race,
        job=random.choice(["clerk", "driver"], count),
        screen=np.where(screened, "pass", "fail"),
        score=np.where(screened, score.astype(str), ""),
        offered=np.where(screened & (score >= 70), offered, ""),
    )


def answers(random, count=300, runs=3):
    """A noisy model. A woman's name helps half of the résumés and harms the others, so the gap is about 0."""
    resume, sex, run = np.indices((count, 2, runs)).reshape(3, -1)
    log_odds = random.normal(0, 6, count)[resume] + np.where(resume % 2, 3, -3) * (sex == 0)
    invited = random.random(len(resume)) < chance(log_odds)
    save(
        "answers.csv",
        resume=resume + 1,
        sex=np.array(SEXES)[sex],
        run=run + 1,
        answer=np.where(invited, "invite", "reject"),
    )


def payroll(random, count=600):
    """Pay follows the grade and the years of service, but women in sales get less. Men get more of the bonuses."""
    grades = {"assistant": 32_000, "clerk": 38_000, "sales": 46_000, "engineer": 61_000, "manager": 78_000}
    sex = random.choice(SEXES, count)
    is_woman = sex == "female"
    level = np.digitize(random.normal(-0.4 * is_woman), [-1.1, -0.4, 0.3, 1])
    grade = np.array(list(grades))[level]
    years = random.integers(0, 21, count)
    usual = np.array(list(grades.values()))[level] * np.exp(0.004 * years - 0.08 * (is_woman & (grade == "sales")))
    salary = (usual * random.lognormal(0, 0.04, count)).round(-1)
    has_bonus = random.random(count) < np.where(is_woman, 0.45, 0.6)
    save(
        "payroll.csv",
        worker=[f"W{number:03}" for number in range(1, count + 1)],
        sex=sex,
        grade=grade,
        years=years,
        salary=salary.astype(int),
        bonus=(has_bonus * salary * random.uniform(0.02, 0.08, count)).round(-1).astype(int),
    )


def mortgages(random, count=3_000):
    """Decisions follow credit, which differs by race. Hispanic borrowers pay 0.2 points more at the same credit."""
    race = random.choice(RACES, count, p=RACE_SHARES)
    purpose = random.choice(["purchase", "refinance"], count)
    fico = random.normal(725 - 35 * (race == "black") - 15 * (race == "hispanic"), 45).clip(550, 850).round()
    ltv = random.normal(78 + 4 * (race == "black"), 10).clip(30, 100).round()
    income = random.lognormal(4.5 - 0.15 * (race != "white"), 0.45, count).round()
    approved = random.random(count) < chance(1.6 + 0.028 * (fico - 720) - 0.04 * (ltv - 80) + np.log(income / 90))
    usual = 6.5 - 0.006 * (fico - 720) + 0.01 * (ltv - 80) + 0.25 * (purpose == "refinance")
    apr = random.normal(usual + 0.2 * (race == "hispanic"), 0.25)
    save(
        "mortgages.csv",
        application=[f"A{number:04}" for number in range(1, count + 1)],
        sex=random.choice(SEXES, count),
        race=race,
        purpose=purpose,
        fico=fico.astype(int),
        ltv=ltv.astype(int),
        income=income.astype(int),
        decision=np.where(approved, "approve", "deny"),
        apr=np.where(approved, apr.round(2).astype(str), ""),
    )


if __name__ == "__main__":
    for write in (loans, patients, decisions, funnel, answers, payroll, mortgages):
        write(np.random.default_rng(0))
