"""Contract checks for plugin authors. Each raises `AssertionError` and names the breach."""

from fairspec.testing.backend import check_backend
from fairspec.testing.criterion import check_criterion
from fairspec.testing.format import check_format
from fairspec.testing.postprocessor import check_postprocessor
from fairspec.testing.source import check_source
from fairspec.testing.tallies import tally_of

__all__ = ["check_backend", "check_criterion", "check_format", "check_postprocessor", "check_source", "tally_of"]
