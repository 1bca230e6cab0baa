"""Train other people's models, unedited, and time whole generations beside C MuJoCo's bare physics.

    pip install --no-deps dm_control
    python benchmarks/public_bodies.py [NAME ...]

The models are read from the installed dm_control and mujoco-mjx packages.
"""

import importlib.util
import statistics
import sys
import warnings
from pathlib import Path

import jax.numpy as jnp
import peers
import timing

import ctrnn_synergies as cs
from ctrnn_synergies import rollout
from ctrnn_synergies.evolution import generation
from ctrnn_synergies.studies.whole_call import whole_call

SUITE = Path(importlib.util.find_spec("dm_control").origin).parent / "suite"
TEST_DATA = Path(importlib.util.find_spec("mujoco").origin).parent / "mjx" / "test_data"
GENERATIONS, ROUNDS, SECONDS = 25, 21, 0.3


def task_on(file, reward_of, **fields):
    """All joints as inputs, all actuators as outputs, and one line of reward."""

    @cs.settings
    class Public(cs.RewardTask):
        body = cs.Mjcf.from_file(file, control_range="0..1")
        wiring = cs.dense(body.joint_signals, hidden=2, signals=body.motors)
        network = cs.Encoding(max_weight=2.0, initial_spread=0.2, centred_biases=True)
        steps = 100
        start_offset = 0.02

        def reward(self, signals):
            return reward_of(signals)

    return Public(**fields)


def distance(signals, first, second):
    return jnp.linalg.norm(signals[first] - signals[second])


# Frame skips are those of dm_control's own tasks, and 10 ms for the other two.
TASKS = {
    "cartpole": lambda: task_on(SUITE / "cartpole.xml", lambda s: jnp.cos(s["hinge_1.position"])),
    "finger": lambda: task_on(SUITE / "finger.xml", lambda s: -s["hinge.velocity"], frame_skip=2),
    "fish": lambda: task_on(SUITE / "fish.xml", lambda s: s["root.velocity[1]"], frame_skip=10),
    "walker": lambda: task_on(SUITE / "walker.xml", lambda s: s["rootx.velocity"], frame_skip=10),
    "quadruped": lambda: task_on(
        SUITE / "quadruped.xml", lambda s: s["root.velocity[0]"], frame_skip=4, steps=40
    ),
    "barkour": lambda: task_on(
        TEST_DATA / "barkour_v0/assets/barkour_v0_mjx.xml",
        lambda s: s["data.qvel[0]"],
        keyframe="standing",
        frame_skip=5,
        steps=40,
    ),
    "shadow-hand": lambda: task_on(
        TEST_DATA / "shadow_hand/scene_right.xml",
        lambda s: -distance(s, "rh_ffdistal.body_position", "rh_thdistal.body_position"),
        frame_skip=10,
        steps=15,
    ),
}


def main(names):
    warnings.filterwarnings("ignore", "This model runs on C MuJoCo")
    print("| Model | Engine | Thousand physics steps/s | Against C physics | Error: first, last |")
    print("|---|---|---|---|---|")
    for name in names or TASKS:
        experiment = cs.make_recipe(TASKS[name]()).experiment
        first = generation.choose_champion(generation.init(timing.KEY, experiment), experiment)
        state = generation.init(timing.KEY, experiment)._replace(champion=first)
        state = generation.run(timing.KEY, state, experiment, GENERATIONS)[0]

        # Contacts depend on what the controllers do, so both sides keep to this one population.
        def one_generation(state=state, experiment=experiment):
            return generation.run(timing.KEY, state, experiment, 1)[1].steps.sum(dtype=float)

        replay = peers.c_physics(experiment, generation.candidates(state, experiment))
        rounds = [
            [s / t for s, t in (timing.timed(x, SECONDS) for x in (one_generation, replay))]
            for _ in range(ROUNDS)
        ]
        ours = statistics.median(x[0] for x in rounds) * experiment.task.physics_steps
        ratio = statistics.median(a / b for a, b in rounds)
        engine = rollout.resolve_engine(experiment.task, "auto")
        print(
            f"| {name} | {engine} | {ours / 1e3:.0f} | {ratio:.2f}x | "
            f"{first.error:.3g}, {state.champion.error:.3g} |",
            flush=True,
        )


if __name__ == "__main__":
    with whole_call():
        main(sys.argv[1:])
