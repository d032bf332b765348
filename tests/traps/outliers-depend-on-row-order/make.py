import numpy as np
import pandas as pd

r = np.random.default_rng(0)
n = 12000
race = r.choice(["white", "black"], n, p=[0.8, 0.2])
approved = r.random(n) < np.where(race == "black", 0.72, 0.8)
apr = (r.normal(6, 0.6, n) + 0.55 * (race == "black")).round(2)

d = pd.DataFrame(
    {"race": race, "decision": np.where(approved, "approved", "denied"), "apr": np.where(approved, apr, 0)}
)
d.to_csv("shuffled.csv", index=False)
d.sort_values("decision", ascending=False, kind="stable").to_csv("data.csv", index=False)

d = pd.DataFrame({"race": race, "apr": apr})
d.loc[[5000, 7000], "apr"] = [625, 575]  # the point was left out
d.to_csv("typos.csv", index=False)
d.sort_values("apr", kind="stable").to_csv("typos_sorted.csv", index=False)
