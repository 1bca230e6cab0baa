"""A sweep of 6 settings x 4 seeds from a cold start, against the pure compute of its 24 runs.

python benchmarks/sweep_cost.py
"""

import os
import tempfile
import time

import ctrnn_synergies as cs
from ctrnn_synergies.studies.first_genomes import Start
from ctrnn_synergies.studies.search import Search

GRID = {"fitness.k": [10, 100, 1000], "fitness.k1": [1, 30]}
SETTINGS = {"generations": 1500, "phases": [], "engine": "fused"}


def pure_compute(k: float, seed: int) -> float:
    """The seconds of one run's generations, after a first one has compiled them."""
    recipe = cs.make_recipe("stroke-up", settings=SETTINGS | {"fitness.k": k, "seed": seed})
    search = Search.start(recipe, Start()).advance(1)
    began = time.perf_counter()
    while search.generation < recipe.generations:
        search = search.advance(recipe.generations)
    return time.perf_counter() - began


with tempfile.TemporaryDirectory() as folder:
    os.environ["CTRNN_SYNERGIES_CACHE"], began = f"{folder}/cache", time.perf_counter()
    runs = len(cs.sweep("stroke-up", GRID, seeds=4, settings=SETTINGS, out=f"{folder}/sweep"))
    whole = time.perf_counter() - began
    singles = [pure_compute(k, seed) for seed, k in enumerate(GRID["fitness.k"])]
print(f"The sweep: {whole:.0f} s. Single runs:", *(f"{x:.1f}" for x in singles), "s.")
print(f"Ratio: {whole / (runs * sum(singles) / len(singles)):.2f}")
