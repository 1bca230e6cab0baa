"""A sweep of thesis-sized runs on one NVIDIA card, against plain MJX on the same card.

python benchmarks/gpu_sweep.py [RUNS]
"""

import subprocess
import sys
import tempfile
import time

import jax
import numpy as np

import ctrnn_synergies as cs
from ctrnn_synergies.evolution import generation

RUNS = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
GRID = {"fitness.k": [10, 30, 100, 300, 1000], "fitness.k1": [3, 30]}
WATCH = "nvidia-smi --query-gpu=utilization.gpu --format=csv,noheader,nounits -lms 200"


def plain_mjx_rate(runs: int) -> float:
    """Steps per second in the generations of this many runs side by side, compiled already."""
    experiment = cs.make_recipe("stroke-up", "thesis", {"engine": "xla"}).experiment
    keys = jax.random.split(jax.random.key(0), runs)
    states = jax.vmap(generation.init, (0, None))(keys, experiment)
    loop = jax.jit(jax.vmap(generation.loop, (0, 0, None, None)))
    jax.block_until_ready(loop(keys, states, experiment, 0))
    began = time.perf_counter()
    steps = np.asarray(loop(keys, states, experiment, 2)[1].steps, float).sum()
    return steps / (time.perf_counter() - began)


with tempfile.TemporaryDirectory() as out:
    watcher = subprocess.Popen(WATCH.split(), stdout=subprocess.PIPE, text=True)
    began = time.perf_counter()
    table = cs.sweep(
        "stroke-up", GRID, seeds=RUNS // 10, preset="thesis", generations=1500, out=out
    )
    seconds = time.perf_counter() - began
    watcher.terminate()
busy = np.array(watcher.communicate()[0].split(), float)
rate = table["steps"].sum() / seconds
print(f"{jax.devices()[0].device_kind}: {len(table)} runs in {seconds:.0f} s, {rate:.3g} steps/s")
print(
    f"Busy {busy.mean():.0f}% of the time. By tenths:",
    *(f"{x.mean():.0f}" for x in np.array_split(busy, 10)),
)
print(
    f"{(table['simulator'] == 'C MuJoCo').sum()} confirmed. Median error {table['error'].median():.3f}"
)
for runs in (1, RUNS):
    plain = plain_mjx_rate(runs)
    print(
        f"Plain MJX, {runs} at once: {plain:.3g} steps/s. The sweep is {rate / plain:.0f} times that."
    )
