"""What each further run of a sweep costs besides its generations, on the CPU.

python benchmarks/sweep_cost.py
"""

import os
import resource
import tempfile
import time
from typing import Any

import ctrnn_synergies as cs
from ctrnn_synergies.studies.first_genomes import Start
from ctrnn_synergies.studies.search import Search

SAMPLE = {"fitness.k": (1, 1000), "fitness.k1": (1, 100)}  # so that every run has its own recipe
GENERATIONS = 1500
# A run with all the history of a real one, and almost nothing to simulate.
TIMES = {"min_steps": 16, "max_steps": 16, "min_onset": 5, "min_duration": 5, "min_tail": 5}
HOLLOW = {"trials": TIMES, "generations": GENERATIONS}


def generations_alone(settings: dict[str, Any]) -> float:
    """The seconds of one run's generations, after a first one has compiled them."""
    search = Search.start(cs.make_recipe("stroke-up", "thesis", settings), Start()).advance(1)
    began = time.perf_counter()
    while search.generation < GENERATIONS:
        search = search.advance(GENERATIONS)
    return time.perf_counter() - began


def sweep_seconds(runs: int, settings: dict[str, Any]) -> float:
    with tempfile.TemporaryDirectory() as out:
        began = time.perf_counter()
        options = {"sample": SAMPLE, "samples": runs, "seeds": 1, "settings": settings}
        table = cs.sweep("stroke-up", preset="thesis", out=out, **options)
        seconds = time.perf_counter() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    confirmed = (table["simulator"] == "C MuJoCo").sum()
    print(f"{runs} runs: {seconds:.1f} s, {confirmed} confirmed, peak memory {peak:.0f} MB so far")
    return seconds


with tempfile.TemporaryDirectory() as cache:
    os.environ["CTRNN_SYNERGIES_CACHE"] = cache
    print("One generation each, from a cold start and then warm:")
    _, few, many = (sweep_seconds(runs, {"generations": 1}) for runs in (2000, 200, 2000))
    each = (many - few) / 1800
    print(f"{GENERATIONS} generations of very short trials:")
    _, few, many = (sweep_seconds(runs, HOLLOW) for runs in (40, 40, 200))
    hollow = (many - few) / 160 - generations_alone(HOLLOW)
    whole = generations_alone({"generations": GENERATIONS})
print(f"A run's {GENERATIONS} generations take {whole:.1f} s.")
print(f"Each further run of one generation: {each * 1e3:.1f} ms, or 1/{whole / each:.0f} of that.")
print(f"Each further long run, less its generations: {hollow * 1e3:.1f} ms.")
