"""How often the intervals of a risk score's statistics hold the truth, in simulated cohorts."""

import numpy as np
import pandas as pd
from scipy.special import expit

import fairspec
from measuring import header, row

CHECKS, COHORTS = 4, 1_000
SLOPE = 0.8
RULES = ("observed_expected", "calibration_slope", "net_benefit(at = 10%)")


def cohorts(random, count, size):
    """Risks are given to three decimals, as in a published score."""
    risk = expit(random.normal(-2.3, 1.1, count * size)).round(3).clip(0.001, 0.999)
    chance = expit(SLOPE * np.log(risk / (1 - risk)) - 0.2)
    event = np.where(random.random(len(risk)) < chance, "yes", "no")
    return pd.DataFrame({"cohort": np.repeat(np.arange(count), size), "risk": risk, "chance": chance, "event": event})


def truths(random):
    everyone = cohorts(random, 1, 4_000_000)
    worth = everyone.chance - (1 - everyone.chance) / 9
    return everyone.chance.sum() / everyone.risk.sum(), SLOPE, (worth * (everyone.risk >= 0.1)).mean()


def main():
    random = np.random.default_rng(0)
    rules = "\n".join(f"report r{at}: {rule} across cohort" for at, rule in enumerate(RULES))
    policy = fairspec.parse(f"fairspec 1\ndata {{ outcome = event, scores = {{ yes = risk }} }}\ngroup cohort\n{rules}")
    true_values = truths(random)
    header("Patients", *(f"`{rule}`" for rule in RULES))
    for size in (200, 1_000):
        held = [[] for _ in RULES]
        for _ in range(CHECKS):
            findings = fairspec.check(policy, cohorts(random, COHORTS, size)).findings
            for own, finding, truth in zip(held, findings, true_values):
                own += [rate.interval[0] <= truth <= rate.interval[1] for rate in finding.rates if rate.interval]
        row(f"{size:,}", *(f"{np.mean(own):.1%}" for own in held))
