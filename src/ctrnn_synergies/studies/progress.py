"""A progress bar on stderr, or in a notebook's cell."""

import contextlib
import functools
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, cast

from rich import progress
from rich.console import Console

Update = Callable[[float, int, str], None]  # what is done, the total, and a note

_SECONDS_PER_LOG_LINE = 10
_SECONDS_PER_CELL_UPDATE = 0.2


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Update]:
    """Yields `update(done, total, note)`. A log file gets a plain line now and then instead."""
    console = Console(stderr=True)
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
        progress.TimeRemainingColumn(),
        console=console,
        # In a notebook, rich's own display would need ipywidgets.
        disable=console.is_jupyter or not console.is_terminal,
        redirect_stdout=sys.stdout.isatty(),
    )
    task, shown_at = bar.add_task(label, total=None, note="compiling"), -float("inf")
    cell = _new_cell(bar) if console.is_jupyter else None
    pause = _SECONDS_PER_CELL_UPDATE if cell else _SECONDS_PER_LOG_LINE

    def update(done: float, total: int, note: str) -> None:
        nonlocal shown_at
        bar.update(task, completed=done, total=total, note=note)
        if not bar.disable or (time.monotonic() - shown_at < pause and done != total):
            return
        shown_at = time.monotonic()
        if cell:
            cell.update(bar.make_tasks_table(bar.tasks))
            return
        left = bar.tasks[task].time_remaining
        line = f"{label} {int(done)}/{total}  {note}" + (f"  {left:.0f} s left" if left else "")
        print(line, file=sys.stderr, flush=True)

    with contextlib.nullcontext() if bar.disable else bar:
        yield update
    if cell:
        cell.update(bar.make_tasks_table(bar.tasks))


def _new_cell(bar: progress.Progress) -> Any:
    from IPython.display import display  # every notebook has it

    return display(bar.make_tasks_table(bar.tasks), display_id=True)


def shows_progress[F: Callable[..., Any]](
    label: str, read: Callable[..., tuple[float, int, str]] = lambda done, total: (done, total, "")
) -> Callable[[F], F]:
    """Give a function a bar as its default `on_progress`, where somebody is watching.

    `read` turns that callback's arguments into what is done, the total and a note.
    """

    def decorate(function: F) -> F:
        @functools.wraps(function)
        def watched(*args: Any, on_progress: Any = None, **options: Any) -> Any:
            console = Console(stderr=True)
            if on_progress is not None or not (console.is_terminal or console.is_jupyter):
                return function(*args, on_progress=on_progress or None, **options)
            with progress_bar(label) as update:
                return function(*args, on_progress=lambda *x: update(*read(*x)), **options)

        return cast(F, watched)

    return decorate
