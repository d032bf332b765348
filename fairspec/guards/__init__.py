"""Guards: the checks that keep an ordinary slip from passing an unfair model.

`table` lists every guard. A guard's test yields a `Concern`, which says only what it found. `standing` drops the
concerns that a policy accepts, and `refuse` raises the rest. The other modules here hold the tests that need only
plain figures. A test that reads a policy or a finding is in `language.slips` or `audit.guards`.
"""

from fairspec.guards.concerns import Concern, Effect, Guard, refuse, standing

__all__ = ["Concern", "Effect", "Guard", "refuse", "standing"]
