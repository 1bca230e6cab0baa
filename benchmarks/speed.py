"""Time whole generations beside the peers, with start-up and peak memory.

    python benchmarks/speed.py [--cases thesis gradient ...] [--engines] [--rounds 3]

Only steps inside a training trial count. Each contender has a process of its own. They take turns,
so that a noisy machine slows them alike, and each rate is the median over the rounds. Cold is the
time to a first generation with an empty cache, and warm is the same again in a new process.
"""

import argparse
import contextlib
import functools
import multiprocessing
import os
import resource
import statistics
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import jax
import peers
import timing
from cases import CASES, ENGINE_CASES
from numpy_stroke import c_with_numpy

from ctrnn_synergies.files import cache_folder
from ctrnn_synergies.studies.whole_call import whole_call

CONTENDERS = {
    "library": functools.partial(timing.library, "auto"),
    "plain MJX": peers.plain_mjx,
    "C physics": peers.c_physics,
    "C with NumPy": c_with_numpy,
    **{f"{name} engine": functools.partial(timing.library, name) for name in ("fused", "xla")},
}
# The others do their own preparing with this library, so their start-up would say nothing.
_WHOLE_PROGRAMS = ("library", "plain MJX")
_ALL_CASES = CASES | ENGINE_CASES
_NUMPY_CASES = ("thesis", "200-neurons")
_work: timing.Work  # of this process


def _prepare(case: str, contender: str, cache: str) -> float:
    """Returns the steps of a first piece of work, which compiles it."""
    global _work
    os.environ["CTRNN_SYNERGIES_CACHE"] = cache
    warnings.filterwarnings("ignore", category=FutureWarning, module="mujoco")
    with whole_call():
        _work = CONTENDERS[contender](_ALL_CASES[case]())
        return float(_work())


def _turn(seconds: float) -> tuple[float, float]:
    """Steps per second, and peak megabytes so far."""
    steps, elapsed = timing.timed(_work, seconds)
    return steps / elapsed, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def race(case: str, names: list[str], rounds: int, seconds: float) -> None:
    workers, starts = {}, {name: [] for name in names}
    with contextlib.ExitStack() as stack:
        for name in names:
            cache = stack.enter_context(tempfile.TemporaryDirectory())
            for folder in (cache, cache) if name in _WHOLE_PROGRAMS else (cache_folder(),):
                began, spawn = time.perf_counter(), multiprocessing.get_context("spawn")
                workers[name] = stack.enter_context(ProcessPoolExecutor(1, spawn))
                steps = workers[name].submit(_prepare, case, name, str(folder)).result()
                starts[name].append((steps, time.perf_counter() - began))
        turns = [
            {x: workers[x].submit(_turn, seconds).result() for x in names} for _ in range(rounds)
        ]
    ours = statistics.median(turn[names[0]][0] for turn in turns)
    for name in names:
        rates = [turn[name][0] for turn in turns]
        rate, costs = statistics.median(rates), " | | "
        if name in _WHOLE_PROGRAMS:
            cold, warm = (elapsed - steps / rate for steps, elapsed in starts[name])
            costs = f"{cold:.0f} | {warm:.0f} | {turns[-1][name][1]:.0f}"
        spread = f"{min(rates) / 1e6:.3g} to {max(rates) / 1e6:.3g}"
        row = f"{case} | {name} | {rate / 1e6:.3g} | {spread} | {ours / rate:.3g}x | {costs}"
        print(f"| {row} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", nargs="+", choices=list(_ALL_CASES))
    parser.add_argument(
        "--engines", action="store_true", help="race the two that `auto` picks from"
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.5)
    options = parser.parse_args()
    print(f"{jax.devices()[0].device_kind}, {os.cpu_count()} cores, JAX {jax.__version__}\n")
    columns = "Million steps/s | Range | The first is faster by | Cold (s) | Warm (s) | Memory (MB)"
    print(f"| Case | Contender | {columns} |\n{'|---' * 8}|")
    for case in options.cases or (ENGINE_CASES if options.engines else CASES):
        names = ["library", "plain MJX", "C physics", *["C with NumPy"] * (case in _NUMPY_CASES)]
        names = ["fused engine", "xla engine"] if options.engines else names
        race(case, names, options.rounds, options.seconds)


if __name__ == "__main__":
    main()
