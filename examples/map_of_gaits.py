"""MAP-Elites from pyribs (`pip install "ribs[visualize]"`) maps the one-legged walker's gaits.

Each cell keeps the fastest walker with that share of time on the ground and that rate of strides.
"""

import matplotlib.pyplot as plt
import numpy as np
from ribs.archives import GridArchive
from ribs.emitters import IsoLineEmitter
from ribs.schedulers import Scheduler
from ribs.visualize import grid_archive_heatmap

import ctrnn_synergies as cs

ROUNDS = 600

problem = cs.Problem("one-leg")
archive = GridArchive(
    solution_dim=problem.gene_count, dims=[25, 25], ranges=[(0, 1), (0, 0.1)], seed=0
)
emitter = IsoLineEmitter(
    archive,
    initial_solutions=problem.random_genomes(512),
    iso_sigma=0.02,
    bounds=[(0, 1)] * problem.gene_count,
    batch_size=512,
    seed=0,
)
scheduler = Scheduler(archive, [emitter])
for _ in range(ROUNDS):
    scores = problem.score(scheduler.ask())
    gaits = np.stack([scores.metrics["stance_share"], scores.metrics["stride_rate"]], axis=1)
    scheduler.tell(scores.fitness, gaits)

figure, axes = plt.subplots(layout="constrained")
grid_archive_heatmap(archive, axes, vmin=0, cbar_kwargs={"label": "mean speed"})
axes.set(xlabel="share of the time with the foot down", ylabel="strides per unit of time")
figure.savefig("gaits.png")

fastest = problem.result(archive.best_elite["solution"])
print(f"{archive.stats.coverage:.0%} of the map; top speed {fastest.evaluation['fitness']:.3f}")
cs.plot(fastest.save("fastest.npz"), "fastest")
