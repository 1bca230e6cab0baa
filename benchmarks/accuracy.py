"""The fused engine's error in one step, against float64 C MuJoCo from the same state.

python benchmarks/accuracy.py
"""

import jax
import numpy as np
from peers import step_inputs

import ctrnn_synergies as cs
from ctrnn_synergies import rollout
from ctrnn_synergies.bodies import mjx_step
from ctrnn_synergies.fuse import fuse
from ctrnn_synergies.studies.results import fresh_trials

SOURCES = ("stroke-up", "stroke-up-dry", "stroke-up-rubbing", "position", "fetch", "fetch-hexapod")
TRIALS, STEPS, PERCENTILES = 64, 400, (50, 99, 99.9, 100)


def errors(result: cs.Result) -> np.ndarray:
    """The largest error of any joint's speed, in each step of the controller's trials."""
    task, trials = result.task, fresh_trials(result.task, TRIALS)
    options = {"engine": "mujoco", "steps": STEPS, "keep": step_inputs}
    states, controls = rollout.record(task, result.controller, trials, **options)[1]
    one = fuse(lambda *inputs: mjx_step.advance(*inputs, task.physics_steps, True))
    step = jax.jit(jax.vmap(jax.vmap(one, (None, 0, 0)), (None, 0, 0)))
    after = step(task.body, *jax.tree.map(lambda x: x.astype(np.float32), (states, controls)))
    running = np.diff(states.qvel, axis=1).any(axis=2)  # everything stands still after a trial
    return abs(np.asarray(after.qvel)[:, :-1] - states.qvel[:, 1:]).max(axis=2)[running]


def main() -> None:
    print("| Controller | Steps | Median | 99% | 99.9% | Worst |\n|---|---|---|---|---|---|")
    for name in SOURCES:
        found = errors(cs.load(f"pretrained:{name}"))
        figures = " | ".join(f"{x:.0e}" for x in np.percentile(found, PERCENTILES))
        print(f"| `{name}` | {len(found):,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
