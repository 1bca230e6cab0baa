"""The figures of docs/cognition.md.

python benchmarks/cognition.py categorical|relational|one-leg    five whole runs
python benchmarks/cognition.py speed                             beside NumPy
"""

import sys
import time

import jax
import numpy as np
import numpy_agent
import pandas as pd
import timing

import ctrnn_synergies as cs


def runs(task: str) -> None:
    rows = []
    for seed in range(5):
        wall, cpu = time.perf_counter(), time.process_time()
        result = cs.evolve(task, seed=seed, out=f"runs/cognition/{task}-{seed}")
        costs = {"seconds": time.perf_counter() - wall, "cpu_seconds": time.process_time() - cpu}
        scores = cs.evaluate(result, trials=2000, seed=1)
        figures = {name: scores[name] for name in ("fitness", "correct") if name in scores}
        rows.append(figures | costs | {"steps": result.history["steps"].sum()})
    table = pd.DataFrame(rows)
    print(table, table.agg(["median", "min", "max"]), sep="\n")


def speed() -> None:
    experiment = cs.make_recipe("categorical", "one-try").experiment
    blank, world = experiment.task.controller, experiment.training_trials(timing.KEY).trial.world
    genomes = map(blank.random_genome, jax.random.split(timing.KEY, experiment.population))
    networks = [blank.decode(genome).modules["brain"].network for genome in genomes]
    trials = np.array(world["offset"], float), np.array(world["is_circle"], bool)
    works = {
        "whole generations": timing.library("fused", experiment),
        "NumPy, rollouts alone": lambda: (
            numpy_agent.final_positions(networks, *trials).size * numpy_agent.STEPS
        ),
    }
    for name, work in works.items():
        work()
        rates = [np.divide(*timing.timed(work, 2)) / 1e6 for _ in range(3)]
        print(f"{name}: {np.median(rates):.3g} M steps/s ({min(rates):.3g} to {max(rates):.3g})")


if __name__ == "__main__":
    speed() if sys.argv[1] == "speed" else runs(sys.argv[1])
