"""The command's quick start hides some modules for a while, which nothing else may notice."""

import subprocess
import sys

PROGRAM = """
import sys
from fairspec.cli.imports import prepare_to_fit

prepare_to_fit()
assert "pyomo.core" in sys.modules
assert not [name for name in sys.modules if name.startswith(("scipy.stats", "numpy.f2py", "numpy.testing"))]

import numpy, pyomo.common.dependencies
from scipy.spatial.distance import cityblock

numpy.testing.assert_equal(cityblock([0, 1], [2, 0]), 3)
assert pyomo.common.dependencies.scipy.stats.norm.cdf(0) == 0.5
"""


def test_what_a_fit_leaves_unloaded_can_still_be_imported():
    subprocess.run([sys.executable, "-c", PROGRAM], check=True)
