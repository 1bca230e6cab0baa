"""The commands. Each imports the library when it runs, so that `--help` does not wait for JAX."""

import atexit
import contextlib
import functools
import gc
import json
import shlex
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, cast

import typer

import ctrnn_synergies as library
from ctrnn_synergies.cli import display, doctor, options, studies
from ctrnn_synergies.errors import InputError

app = typer.Typer(
    help="Evolve CTRNN controllers for simulated robots.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Place = Annotated[
    tuple[float, float] | None, typer.Option(help="fetch: metres ahead, and to the left.")
]
TrialSeed = Annotated[int, typer.Option(help="Which fresh trial.")]
StopAtError = Annotated[
    float | None, typer.Option(help="End once the champion's validation error is this low.")
]


@app.command()
def evolve(
    task: options.Task,
    preset: options.Preset = "default",
    seed: options.Seed = None,
    generations: options.Generations = None,
    population: options.Population = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    engine: options.Engine = None,
    stop_at_error: StopAtError = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Evolve a controller, score it in C MuJoCo, and save the run with its pictures."""
    flags = {"seed": seed, "generations": generations, "population": population, "engine": engine}
    recipe = library.make_recipe(task, preset, options.gather(config, assignments, **flags))
    with contextlib.nullcontext(out) if out else options.free_folder(task) as folder:
        _run(functools.partial(library.evolve, recipe, out=folder), folder, stop_at_error, as_json)


@app.command()
def resume(
    run: Annotated[Path, typer.Argument(help="A run folder, or the file of a sweep's run.")],
    generations: options.Generations = None,
    stop_at_error: StopAtError = None,
    out: Annotated[Path | None, typer.Option(help="For a sweep's run: the new folder.")] = None,
    as_json: options.Json = False,
) -> None:
    """Continue an interrupted run, or extend a finished one."""
    needs_folder = out is None and run.is_file()
    with options.free_folder(run.stem) if needs_folder else contextlib.nullcontext(out) as folder:
        start = functools.partial(library.resume, run, generations=generations, out=folder)
        _run(start, folder or run, stop_at_error, as_json)


def _run(start: Callable[..., Any], folder: Path, target: float | None, as_json: bool) -> None:
    try:
        with display.progress_bar("generation") as update:
            result = start(on_progress=lambda now: update(*now.for_a_bar()), stop_at_error=target)
    except KeyboardInterrupt:
        if (folder / "run.json").exists():
            words = [str(folder), *(() if target is None else ("--stop-at-error", str(target)))]
            display.say(f"Stopped. Continue with: ctrnn-synergies resume {shlex.join(words)}")
        raise
    summary = {
        "out": str(folder),
        "seed": result.recipe.seed,
        "engine": json.loads((folder / "run.json").read_bytes())["engine"],
        "generations": len(result.history),
        "failed_individuals": int(result.history["failures"].sum()),
    }
    display.show(summary | result.evaluation, as_json)


@app.command()
def evaluate(
    source: options.Source,
    trials: Annotated[int, typer.Option(help="How many fresh trials to run.")] = 100,
    seed: Annotated[int, typer.Option(help="Which fresh trials.")] = 0,
    attach: Annotated[
        list[str] | None, typer.Option(help="A source whose modules run alongside.")
    ] = None,
    hand_coded: Annotated[
        bool, typer.Option("--hand-coded", help="Replace the coordinator by the fixed script.")
    ] = False,
    assignments: options.Assignments = None,
    as_json: options.Json = False,
) -> None:
    """Score a champion on fresh trials in C MuJoCo."""
    report = library.evaluate(
        source,
        trials=trials,
        seed=seed,
        attach=attach or (),
        hand_coded=hand_coded,
        settings=options.gather(None, assignments),
    )
    display.show(report, as_json)


@app.command()
def plot(source: options.Source, out: options.Out = None, as_json: options.Json = False) -> None:
    """Save the fitness curve and pictures of what the champion does."""
    display.show({"files": [str(path) for path in library.plot(source, out)]}, as_json)


@app.command()
def animate(
    source: options.Source,
    out: Annotated[Path, typer.Option(help="The .gif or .mp4 file to write.")],
    place: Place = None,
    seed: TrialSeed = 0,
    renderer: Annotated[str, typer.Option(help="sketch, or mujoco with OpenGL.")] = "sketch",
    as_json: options.Json = False,
) -> None:
    """Film one trial in C MuJoCo."""
    file = library.animate(source, out, place=place, seed=seed, renderer=cast(Any, renderer))
    display.show({"file": str(file)}, as_json)


@app.command()
def view(source: options.Source, place: Place = None, seed: TrialSeed = 0) -> None:
    """Replay one trial in MuJoCo's own viewer, until its window is closed."""
    library.view(source, place=place, seed=seed)


@app.command()
def export(
    source: options.Source,
    file: Annotated[Path, typer.Argument(help="The .py or .ns file to write.")],
    module: Annotated[str | None, typer.Option(help="Which module, if several evolved.")] = None,
    as_json: options.Json = False,
) -> None:
    """Write a champion as Python that needs only NumPy, or one module in Beer's .ns format."""
    display.show({"file": str(library.export(source, file, module=module))}, as_json)


@app.command("import")
def import_network(
    file: Annotated[Path, typer.Argument(help="A network, as Beer's .ns or Izquierdo's .npz.")],
    task: options.Task,
    out: Annotated[Path | None, typer.Option(help="An .npz file to save it in.")] = None,
    preset: options.Preset = "default",
    assignments: options.Assignments = None,
    as_json: options.Json = False,
) -> None:
    """Score someone else's network in a task, and save it as a source for the other commands."""
    changes = options.gather(None, assignments)
    result: Any = library.import_network(file, task, preset=preset, settings=changes)
    display.show(({"file": str(result.save(out))} if out else {}) | result.evaluation, as_json)


@app.command()
def simulate(
    file: Annotated[Path, typer.Argument(help="A network, as Beer's .ns or Izquierdo's .npz.")],
    dt: Annotated[float, typer.Option(help="The time step.")],
    steps: Annotated[int, typer.Option(help="How many steps to take, from states of zero.")],
    method: Annotated[str, typer.Option(help="euler or rk4.")] = "euler",
    inputs: Annotated[
        list[float] | None, typer.Option("--input", help="A constant input: once, or per neuron.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Run a network by itself in float64, and print its states after the last step."""
    network = library.read_network(file).network
    drive: Any = inputs if inputs and len(inputs) > 1 else sum(inputs or ())
    states = library.simulate(network, dt, steps, inputs=drive, method=cast(Any, method))[-1]
    display.show({"time": dt * steps, "states": states.tolist()}, as_json)


@app.command()
def write(
    text: Annotated[str, typer.Argument(help="Printable ASCII, or with --drawing a file.")],
    out: Annotated[Path, typer.Option(help="A .png, .svg, .gif, .mp4 or .csv file.")],
    drawing: Annotated[
        bool,
        typer.Option(
            "--drawing", "--polylines", help="TEXT names an SVG file, or a JSON file of polylines."
        ),
    ] = False,
    font: Annotated[str, typer.Option(help="print, or script for joined-up writing.")] = "print",
    size: Annotated[float, typer.Option(help="A capital's height. The arm reaches 4.")] = 0.5,
    speed: Annotated[float, typer.Option(help="As a share of a full signal's.")] = 0.6,
    columns: Annotated[float, typer.Option(help="A line's width, in capital heights.")] = 26.0,
    feedback: Annotated[bool, typer.Option(help="Whether a network watches the pen.")] = True,
    writer: Annotated[
        str | None, typer.Option(help="A run of `steering`, or pretrained:writer-monolith.")
    ] = None,
    synergies: Annotated[
        list[str] | None, typer.Option("--synergy", help="A source of your own modules.")
    ] = None,
    assignments: options.Assignments = None,
    as_json: options.Json = False,
) -> None:
    """Let the simulated arm write or draw, with every torque from trained networks."""
    writing = library.write(
        Path(text) if drawing else text,
        out,
        font=font,
        size=size,
        speed=speed,
        columns=columns,
        feedback=feedback,
        writer=writer,
        synergies=synergies or (),
        settings=options.gather(None, assignments),
    )
    errors = {"mean_error": writing.errors.mean(), "worst_error": writing.errors.max()}
    errors["excess_ink"] = writing.excess_ink
    display.show({"file": str(out), "steps": len(writing.steps), **errors}, as_json)


app.add_typer(studies.app)
app.add_typer(doctor.app)


def main() -> None:
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    gc.set_threshold(100_000)  # importing and tracing make millions of objects, and little garbage
    atexit.register(gc.freeze)  # nor need they be collected at the end
    try:
        app()
    except InputError as error:
        display.say(f"Error: {error}")
        sys.exit(2)
    except OSError as error:
        display.say(f"Error: {error.strerror or error}: {error.filename or ''}".removesuffix(": "))
        sys.exit(2)
