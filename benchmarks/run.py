"""Print every figure in docs/benchmarks.md, as Markdown. Name some sections to run only those."""

import importlib
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
SECTIONS = (
    *("targets", "released", "interfaces", "features", "statistics_speed", "adjusting", "databases", "serving"),
    *("policies", "language", "coverage", "decisions", "clinical", "subgroups", "inferred", "real_tables", "drafts"),
    *("real_scores", "guarantee", "peers", "blind", "alternatives", "dcp_interval", "dcp", "dcp_open"),
)

if __name__ == "__main__":
    for section in sys.argv[1:] or SECTIONS:
        print(f"\n## {section}\n", flush=True)
        importlib.import_module(section).main()
