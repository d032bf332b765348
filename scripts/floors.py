"""Prints the lowest allowed version of each dependency, those of the users' extras too, as requirements for pip."""

import tomllib
from pathlib import Path

FOR_DEVELOPERS = ("dev", "benchmarks")

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
dependencies = list(project["dependencies"])
for name, extra in project["optional-dependencies"].items():
    if name not in FOR_DEVELOPERS:
        dependencies += extra
for dependency in dependencies:
    print(dependency.replace(">=", "==", 1))
