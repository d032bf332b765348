"""Prints the lowest allowed version of each dependency, those of the users' extras too, as constraints for pip."""

import re
import tomllib
from pathlib import Path

FOR_DEVELOPERS = ("dev", "benchmarks")

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
dependencies = list(project["dependencies"])
for name, extra in project["optional-dependencies"].items():
    if name not in FOR_DEVELOPERS:
        dependencies += extra
for dependency in dependencies:
    print(re.sub(r"\[.*\]", "", dependency).replace(">=", "==", 1))  # a constraint may name no extra
