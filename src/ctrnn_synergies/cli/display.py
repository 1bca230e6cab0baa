"""Progress goes to stderr and results to stdout, so that stdout can be piped."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ctrnn_synergies.studies.progress import progress_bar as progress_bar

_MAX_ROWS = 20


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def show(report: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        from ctrnn_synergies.storage.archive import to_json

        print(to_json(report), end="")
        return
    spreads = report.get("standard_deviations", {})
    width = max(map(len, report))
    for name, value in report.items():
        if isinstance(value, float):
            spread = f"  (s.d. {spreads[name]:.2g})" if name in spreads else ""
            print(f"{name:{width}}  {value:.4g}{spread}")
        elif not isinstance(value, Mapping):
            print(f"{name:{width}} ", *(value if isinstance(value, list) else [value]))


def show_table(folder: Path, runs: int, name: str, table: Any, as_json: bool) -> None:
    """The outcome of a study."""
    report = {"out": str(folder), "results": str(folder / "results.csv"), "runs": runs}
    if as_json:
        report[name] = table.to_dict("records")
    else:
        print(
            table.head(_MAX_ROWS).to_string(index=False, float_format="{:.3g}".format), end="\n\n"
        )
    show(report, as_json)
