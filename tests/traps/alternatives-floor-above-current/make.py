import numpy as np
import pandas as pd

r = np.random.default_rng(0)
n = 6000
black = r.random(n) < 0.3
merit = r.normal(size=n)
old = merit - 0.6 * black
new = merit
good = r.random(n) < 1 / (1 + np.exp(-(2.6 + 0.9 * merit)))
d = pd.DataFrame(
    {"id": range(n), "race": np.where(black, "black", "white"), "outcome": np.where(good, "approve", "deny")}
)
for name, score in {"old": old, "new": new}.items():
    d[name] = (pd.Series(score).rank() / (n + 1)).round(4)
d.to_csv("data.csv", index=False)
