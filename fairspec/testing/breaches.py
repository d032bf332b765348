"""How a contract check reports a breach."""


def require(holds: object, breach: str) -> None:
    """Unlike `assert`, this also runs under `python -O`."""
    if not holds:
        raise AssertionError(breach)
