from fairspec.applying.ids import Ids

__all__ = ["Ids"]
