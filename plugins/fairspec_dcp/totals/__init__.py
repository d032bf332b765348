"""Best-case DCP, from each group's outcome rates π, prediction rates p and weight w alone.

Let d[g,y] be the share of group g that has outcome y and is treated differently from the baseline B. The
others get the baseline's predictions, which must fit within the group's:

    minimise Σ w[g] d[g,y]    subject to    0 ≤ d ≤ π,    (π[g] − d[g]) B ≤ p[g],    B row-stochastic

This is linear in d for a fixed B, and not convex in both.
"""
