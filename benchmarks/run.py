"""Print every figure in docs/benchmarks.md, as Markdown. Name some sections to run only those."""

import importlib
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
SECTIONS = (
    *("targets", "released", "interfaces", "features", "statistics_speed", "serving", "subgroups"),
    *("policies", "language", "dcp", "dcp_open", "dcp_interval", "real_scores", "peers", "blind"),
    *("alternatives", "guarantee", "coverage", "inferred", "databases", "decisions"),
)

if __name__ == "__main__":
    for section in sys.argv[1:] or SECTIONS:
        print(f"\n## {section}\n", flush=True)
        importlib.import_module(section).main()
