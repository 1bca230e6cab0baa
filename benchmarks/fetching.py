"""A quadruped on the whole grid in C MuJoCo, with its own physics step and with others.

python benchmarks/fetching.py [SOURCE]
"""

import sys

import numpy as np

import ctrnn_synergies as cs
from ctrnn_synergies.tasks.legged import courses, scores

robot = cs.load(sys.argv[1] if sys.argv[1:] else "pretrained:fetch")
own, places = robot.task.body.substeps, courses.grid().reshape(-1, 2).astype(np.float32)
for substeps in dict.fromkeys((own, 4 * own, 1)):
    task = cs.configure(robot.task, {"body.substeps": substeps})
    trials = scores.trials_at(task, places)
    metrics = cs.rollout.evaluate(task, robot.controller, trials, engine="mujoco").metrics
    fetched, airborne = (metrics[name].mean() for name in ("success", "airborne"))
    seconds = metrics["steps"].mean() * task.control_period
    figures = f"fetches from {fetched:.1%}, in the air {airborne:.1%}, {seconds:.0f} s a trial"
    print(f"{1000 * task.body.timestep:g} ms: {figures}", flush=True)
