"""Change review: what two policies mean, and whether the newer is looser."""
