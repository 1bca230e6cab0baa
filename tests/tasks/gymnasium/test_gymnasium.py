"""Our tasks beside Gymnasium's own environments."""

import runpy
import subprocess
import sys

import gymnasium
import jax
import numpy as np
import pytest

import ctrnn_synergies as cs
from ctrnn_synergies import names, rollout
from ctrnn_synergies.rollout.task import TASKS
from ctrnn_synergies.storage.policy_script import policy_of

pytestmark = pytest.mark.usefixtures("quick_compiles")

IDS = [name for name in names.TASKS if name.endswith("-v5")]
STEPS = 40


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes a log about one of the models


@pytest.mark.parametrize("name", IDS)
def test_observations_rewards_and_endings_are_gymnasiums(name):
    env, task = gymnasium.make(name), TASKS.find(name)
    assert (task.steps, task.control_period) == (env.spec.max_episode_steps, env.unwrapped.dt)
    more = {"full_observation": True} if "full_observation" in cs.describe(task) else {}
    changes = {"steps": STEPS, "network.initial_spread": 0.05, "network.scale_inputs": False}
    task = cs.configure(task, changes | more)
    controller = task.controller.decode(task.controller.random_genome(jax.random.key(0)))
    trials = cs.Trials.draw(task.test_trial, jax.random.key(1), 2)
    outcomes, moments = rollout.batch.record_outcomes(task, controller, trials, engine="mujoco")
    ours = np.stack([moments.signals[x] for x in task.policy_inputs(controller)], axis=-1)
    rates = np.stack([moments.signals[motor] for motor in task.body.motors], axis=-1)
    policy, (offsets, slopes) = policy_of(task, controller), task.body.control_map
    for trial in range(2):
        env.reset()
        env.unwrapped.set_state(moments.body.qpos[trial, 0], moments.body.qvel[trial, 0])
        observation, rewards, has_ended = env.unwrapped._get_obs(), [], False
        policy.reset()
        while len(rewards) < STEPS and not has_ended:
            step = len(rewards)
            np.testing.assert_allclose(ours[trial, step], observation, 1e-3, 1e-4)
            action = offsets + slopes * rates[trial, step]
            np.testing.assert_allclose(policy(ours[trial, step]), action, atol=1e-4)
            observation, reward, has_ended, _, _ = env.step(action)
            rewards.append(reward)
        assert outcomes.steps[trial] == len(rewards)
        assert outcomes.score.fitness[trial] == pytest.approx(sum(rewards), rel=1e-5, abs=1e-5)
        assert outcomes.score.error[trial] == pytest.approx(-sum(rewards), rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("name", IDS)
def test_trials_start_as_gymnasiums_episodes_do(name):
    env, task = gymnasium.make(name).unwrapped, TASKS.find(name)
    theirs = np.array([(env.reset(seed=n), env.state_vector())[1] for n in range(400)])
    state = cs.Trials.draw(task.test_trial, jax.random.key(0), 4000).trial.state
    ours = np.hstack([state.qpos, state.qvel]).astype(float)
    np.testing.assert_allclose(ours.std(axis=0), theirs.std(axis=0), 0.15, 1e-6)
    assert (abs(ours.mean(axis=0) - theirs.mean(axis=0)) <= 0.25 * theirs.std(axis=0) + 1e-6).all()


@pytest.mark.parametrize(
    ("name", "place", "healthy", "fallen"),
    [
        ("Hopper-v5", 1, 0.75, 0.65),
        ("Hopper-v5", 2, -0.15, -0.25),
        ("Walker2d-v5", 1, 1.9, 2.1),
        ("Walker2d-v5", 1, 0.85, 0.75),
        ("Walker2d-v5", 2, 0.9, 1.1),
        ("Ant-v5", 2, 0.25, 0.15),
        ("Ant-v5", 2, 0.95, 1.05),
        ("Humanoid-v5", 2, 1.05, 0.95),
        ("Humanoid-v5", 2, 1.95, 2.05),
    ],
)
def test_a_fall_is_gymnasiums(name, place, healthy, fallen):
    env, task = gymnasium.make(name).unwrapped, TASKS.find(name)
    for value in (healthy, fallen):
        env.data.qpos[place] = value
        has_ended = task.ends_trial(
            {"data.qpos": env.data.qpos.copy(), "data.qvel": env.data.qvel.copy()}
        )
        assert has_ended == (not env.is_healthy) == (value == fallen)


def test_the_pendulum_is_solved_and_its_exported_policy_runs_in_gymnasium():
    result = cs.evolve("InvertedPendulum-v5", out="run")
    assert (
        result.evaluation["gymnasium_return"]
        >= gymnasium.spec("InvertedPendulum-v5").reward_threshold
    )
    policy = runpy.run_path(str(cs.export("run", "policy.py")))["Policy"]()
    env = gymnasium.make("InvertedPendulum-v5")
    observation, _ = env.reset(seed=123)
    for _ in range(1000):
        observation, _, has_ended, _, _ = env.step(policy(observation))
        assert not has_ended


def test_the_cheetahs_deprecated_model_leaves_no_log_in_the_working_folder(tmp_path):
    program = "import ctrnn_synergies as cs; cs.make_recipe('HalfCheetah-v5')"
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert b"settotalmass" not in run.stdout + run.stderr
    assert not list(tmp_path.glob("*LOG*"))
