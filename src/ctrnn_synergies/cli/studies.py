"""The commands that make many runs."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import ctrnn_synergies as library
from ctrnn_synergies.cli import display, options
from ctrnn_synergies.errors import InputError

app = typer.Typer()

Seeds = Annotated[int, typer.Option(help="How many consecutive seeds, from --seed on.")]
Distributed = Annotated[
    bool, typer.Option("--distributed", help="Join the other processes of a SLURM or MPI job.")
]


def _join(distributed: bool) -> None:
    if distributed:
        import jax

        try:
            jax.distributed.initialize()
        except ValueError as error:
            raise InputError(f"--distributed needs srun or mpirun around it: {error}") from None


def _lists(texts: list[str] | None) -> dict[str, Any]:
    lists = {}
    for key, values in map(options.split_assignment, texts or []):
        if key in lists:
            raise InputError(f"{key} is given twice. List all its values once, with commas.")
        lists[key] = [options.parse_value(x.strip()) for x in values.split(",") if x.strip()]
    return lists


@app.command()
def sweep(
    task: options.Task,
    grid: Annotated[
        list[str] | None, typer.Option(metavar="KEY=V1,V2,...", help="One axis of the grid.")
    ] = None,
    sample: Annotated[
        list[str] | None, typer.Option(metavar="KEY=LOW,HIGH", help="A range to sample from.")
    ] = None,
    samples: Annotated[int, typer.Option(help="How many random points to draw.")] = 20,
    seeds: Seeds = 3,
    preset: options.Preset = "default",
    seed: options.Seed = None,
    generations: options.Generations = None,
    population: options.Population = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    engine: options.Engine = None,
    confirm_all: Annotated[
        bool, typer.Option("--confirm-all", help="Score every run in C MuJoCo, however many.")
    ] = False,
    distributed: Distributed = False,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Run every combination of settings and seeds, and rank them. Run it again to continue."""
    _join(distributed)
    flags = {"seed": seed, "generations": generations, "population": population, "engine": engine}
    with display.progress_bar("runs") as update:
        table = library.sweep(
            task,
            _lists(grid),
            sample=_lists(sample),
            samples=samples,
            seeds=seeds,
            preset=preset,
            settings=options.gather(config, assignments, **flags),
            out=out,
            confirm_all=confirm_all,
            on_progress=lambda done, total: update(done, total, ""),
        )
    display.show_table(
        table.attrs["out"], len(table), "settings", library.by_setting(table), as_json
    )


@app.command()
def compare(
    task: options.Task,
    seeds: Seeds = 12,
    budget: Annotated[float | None, typer.Option(help="Simulated steps per run.")] = None,
    threshold: Annotated[
        float | None, typer.Option(help="The error that counts as success.")
    ] = None,
    arm: Annotated[
        list[str] | None,
        typer.Option(
            help="Only these: charged, shared, all-at-once, monolithic, shaped, mlp, gru."
        ),
    ] = None,
    stage_one: Annotated[
        list[str] | None, typer.Option(metavar="TASK", help="A task that makes one of the modules.")
    ] = None,
    series: Annotated[
        bool, typer.Option("--series", help="Teach the task's lessons one after another.")
    ] = False,
    tuning_seeds: Annotated[int, typer.Option(help="Seeds for choosing each step size.")] = 2,
    preset: options.Preset = "default",
    seed: options.Seed = None,
    generations: Annotated[int | None, typer.Option(help="The budget, in generations.")] = None,
    population: options.Population = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    engine: options.Engine = None,
    distributed: Distributed = False,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Evolve a task with modular and monolithic controllers at an equal cost."""
    _join(distributed)
    flags = {"seed": seed, "generations": generations, "population": population, "engine": engine}
    if series and arm:
        raise InputError("A series has its own four arms, so leave out --arm.")
    run: Any = library.compare_series if series else functools.partial(library.compare, arms=arm)
    with display.progress_bar("runs") as update:
        outcome = run(
            task,
            seeds=seeds,
            budget=budget,
            threshold=threshold,
            stage_one=stage_one,
            tuning_seeds=tuning_seeds,
            preset=preset,
            settings=options.gather(config, assignments, **flags),
            out=out,
            on_progress=lambda step, done, total: update(done, total, step),
        )
    # The whole summary is three terminals wide.
    main_columns = ["arm", "error", "error_low", "error_high", "interval", "success_rate"]
    if series:
        main_columns = ["arm", "lesson", "cost", "error", "final_error", "success_rate"]
    elif not as_json and not distributed:
        print(outcome.verdict)
    summary = outcome.summary if as_json else outcome.summary[main_columns]
    display.show_table(outcome.folder, len(outcome.runs), "arms", summary, as_json)


@app.command()
def reproduce(
    work: Annotated[
        str, typer.Argument(help="Which work to repeat: thesis, proposals or shaping.")
    ],
    quick: Annotated[bool, typer.Option("--quick", help="A small part of the budget.")] = False,
    seed: Annotated[int, typer.Option(help="The first seed.")] = 0,
    runs: Annotated[int | None, typer.Option(help="shaping: runs per cell (8).")] = None,
    generations: Annotated[int | None, typer.Option(help="shaping: per run (400).")] = None,
    step: Annotated[float | None, typer.Option(help="shaping: metres per success (0.04).")] = None,
    study: Annotated[
        list[str] | None,
        typer.Option(help="shaping: schedules, turning, regimes, sensors or locomotion."),
    ] = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Repeat a paper's experiments, with its tables and figures. Run it again to continue."""
    if work not in ("thesis", "proposals", "shaping"):
        raise InputError(f"Cannot reproduce {work!r}. Choose from thesis, proposals, shaping.")
    given: dict[str, Any] = {
        "runs": runs,
        "generations": generations,
        "step": step,
        "studies": study,
    }
    given = {name: value for name, value in given.items() if value is not None}
    if given and work != "shaping":
        raise InputError("--runs, --generations, --step and --study are for shaping only.")
    folder = out or Path("runs", work + "-quick" * quick)
    with display.progress_bar(work) as update:

        def on_step(name: str) -> Callable[[Any], None]:
            update(0, 1, name)
            return lambda now: update(now.generation, now.generations, f"evolving {name}")

        given |= {"seed": seed, "on_progress": lambda done, total: update(done, total, "runs")}
        report = folder / "report.md"
        if work == "thesis":
            library.reproduce_thesis(folder, quick=quick, seed=seed, on_step=on_step)
        elif work == "shaping":
            library.reproduce_shaping(folder, quick=quick, **given)
        else:
            given |= {"generations": 100} if quick else {}
            library.compare_options(folder, **given)
            library.motor_equivalence(out=folder)
            report = folder / "summary.csv"
    display.show({"out": str(folder), "report": str(report)}, as_json)
