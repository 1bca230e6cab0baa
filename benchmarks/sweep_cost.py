"""What each further run of a sweep costs besides its generations, on the CPU.

python benchmarks/sweep_cost.py
"""

import os
import resource
import tempfile
import time
from pathlib import Path
from typing import Any

import ctrnn_synergies as cs
from ctrnn_synergies.studies import batches
from ctrnn_synergies.studies.first_genomes import Start
from ctrnn_synergies.studies.jobs import jobs_over_seeds
from ctrnn_synergies.studies.search import Search

GRID = {"fitness.k": [10, 30, 100, 300, 1000], "fitness.k1": [3, 30]}
SAMPLE = {"fitness.k": (1, 1000), "fitness.k1": (1, 100)}
GENERATIONS = 1500
# A run with all the history of a real one, and almost nothing to simulate.
TIMES = {"min_steps": 16, "max_steps": 16, "min_onset": 5, "min_duration": 5, "min_tail": 5}
HOLLOW = {"trials": TIMES, "generations": GENERATIONS, "validation.trials": 4}


def generations_alone(seed: int) -> float:
    """The seconds of one run's generations, after a first one has compiled them."""
    recipe = cs.make_recipe("stroke-up", "thesis", {"seed": seed, "generations": GENERATIONS})
    search, began = Search.start(recipe, Start()).advance(1), time.perf_counter()
    while search.generation < GENERATIONS:
        search = search.advance(GENERATIONS)
    return time.perf_counter() - began


def timed(title: str, **options: Any) -> float:
    with tempfile.TemporaryDirectory() as out:
        began = time.perf_counter()
        table = cs.sweep("stroke-up", preset="thesis", generations=1, out=out, **options)
        seconds = time.perf_counter() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    confirmed = (table["simulator"] == "C MuJoCo").sum()
    print(f"{len(table)} runs, {title}: {seconds:.1f} s, {confirmed} confirmed, {peak:.0f} MB")
    return seconds


def bookkeeping(runs: int) -> float:
    """The seconds that this thread spends on long runs. Other threads run their generations."""
    with tempfile.TemporaryDirectory() as out:
        began = time.thread_time()
        jobs = jobs_over_seeds(cs.make_recipe("stroke-up", "thesis", HOLLOW), runs)
        batches.complete_all(jobs, Path(out), runs_per_chunk=runs, only_scoring=())
        return time.thread_time() - began


with tempfile.TemporaryDirectory() as cache:
    os.environ["CTRNN_SYNERGIES_CACHE"] = cache
    timed("cold", grid=GRID, seeds=200)
    few, many = (timed("warm", grid=GRID, seeds=seeds) for seeds in (20, 200))
    timed("each with its own settings", sample=SAMPLE, samples=2000, seeds=1)
    _, short, long = map(bookkeeping, (2, 2, 42))
    whole = min(map(generations_alone, (1, 2, 3)))
print(f"A run's {GENERATIONS} generations take {whole:.1f} s at the least. Each further run costs")
for what, each in (("with one generation", (many - few) / 1800), ("to keep", (long - short) / 40)):
    print(f"  {what}: {each * 1e3:.1f} ms, or 1/{whole / each:.0f} of that")
