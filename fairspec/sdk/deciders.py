"""What a post-processor returns, and a repair file stores: inputs -> the probability of each decision."""

from fairspec.methods.deciders import Decider, Input, Inputs, Stored, Trend, by_bin, certain

__all__ = ["Decider", "Input", "Inputs", "Stored", "Trend", "by_bin", "certain"]
