"""The command that examines an installation."""

from collections.abc import Iterator, Mapping
from typing import Any

import typer

from ctrnn_synergies.cli import display, options

app = typer.Typer()

_NAMES = {"mujoco": "C MuJoCo", "xla": "plain MJX", "fused": "fused"}


@app.command()
def doctor(as_json: options.Json = False) -> None:
    """Check each engine on each device against C MuJoCo, and time it. Paste this in bug reports."""
    from ctrnn_synergies.studies.doctor import examine

    with display.progress_bar("engines") as update:
        report = examine(lambda done, total: update(done, total, ""))
    if as_json:
        display.show(report, as_json=True)
    else:
        print(*_lines(report), sep="\n")
    raise typer.Exit(0 if report["ok"] else 1)


def _lines(report: Mapping[str, Any]) -> Iterator[str]:
    yield report["system"]
    yield ", ".join(f"{name} {version}" for name, version in report["versions"].items())
    yield from report["devices"]
    for row in report["engines"]:
        yield f"\n{_NAMES[row['engine']]} on {row['device']}: {row['verdict']}"
        if row["engine"] != "mujoco" and "difference" in row:
            yield f"  median relative difference from C MuJoCo: {row['difference']:.1e}"
        for size in (x for x in ("small", "large") if x in row):
            ratio = row.get(f"{size}_against_mjx") if row["engine"] != "xla" else None
            rate = f"{row[f'{size}_batch']:>8,} rollouts: {row[size] / 1e6:,.2f} M steps/s"
            yield rate + (f", {ratio:,.1f} times plain MJX" if ratio else "")
    for card, rollouts in report["cpu_is_faster_below"].items():
        yield f"\nSearches of under {rollouts:,} rollouts at a time go to the CPU, not the {card}."
