"""How a declared rate is measured, given an interval and constrained. Not part of the public API."""
