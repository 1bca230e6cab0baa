"""Fused and XLA float32 against converged float64 C MuJoCo, in the regimes that are hard."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest

from ctrnn_synergies import DRY_ARM, Arm
from ctrnn_synergies.bodies import mjx_step, mujoco_step
from ctrnn_synergies.fuse import fuse

pytestmark = pytest.mark.usefixtures("quick_compiles")

STEPS, LANES = 400, 24
RUBBING = dataclasses.replace(Arm(), pen_contact=True)

MEDIAN_ERROR, WORST_ERROR = 1e-5, 1e-3  # radians, in either joint at any step

# The body, the mean torques, their swing, and the force that lifts the pen.
REGIMES = {
    "free": (Arm(), (0, 0), 2.0, 0.0),
    "dry": (DRY_ARM, (0, 0), 1.0, 0.0),
    "elbow limit": (DRY_ARM, (0, -3), 0.2, 0.0),
    "sticking": (DRY_ARM, (0, 0), 0.25, 0.0),
    "lifted pen": (Arm(), (0, 0), 2.0, 2.0),
    "pen contact": (RUBBING, (0, 0), 2.0, 0.0),
    "elliptic cone": (dataclasses.replace(RUBBING, friction_cone="elliptic"), (0, 0), 2, 0),
}  # fmt: skip


def with_c_mujoco(body, state, controls):
    after = mujoco_step.advance(body, mujoco_step.start(body, state), controls, 1, True)
    return after._replace(internal=None)


def drive(step, body, posture, controls):
    def advance(state, control):
        state = step(body, state, control)
        return state, state.qpos

    return jax.lax.scan(advance, body.resting_in(posture, pen_lifted=body.pen_contact), controls)[1]


with_mjx = functools.partial(drive, mjx_step.step)
ENGINES = {
    "fused": jax.jit(jax.vmap(fuse(with_mjx), (None, 0, 0))),
    "xla": jax.jit(jax.vmap(with_mjx, (None, 0, 0))),
}


@functools.cache
def scenario(regime):
    """Inputs, and the result of plain `mj_step` calls that use none of the library's stepping."""
    body, mean, swing, lift = REGIMES[regime]
    rng = np.random.default_rng(0)
    postures = rng.uniform((-1, 0.5), (2, 2.5), (LANES, 2)).astype(np.float32)
    phases = rng.uniform(0.005, 0.03, (LANES, 1, 2)) * np.arange(STEPS)[:, None]
    torques = mean + swing * np.sin(phases + rng.uniform(0, 7, (LANES, 1, 2)))
    controls = np.dstack([torques, np.full((LANES, STEPS), lift)]).astype(np.float32)
    model = body.model_with_numbers()
    paths = np.empty((LANES, STEPS, 3))
    for lane in range(LANES):
        data = mujoco.MjData(model)
        data.qpos[:] = *postures[lane], 0.2 * body.pen_contact
        for step in range(STEPS):
            data.ctrl[:] = controls[lane, step]
            mujoco.mj_step(model, data)
            paths[lane, step] = data.qpos
    return (body, postures, controls), paths


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("regime", REGIMES)
def test_agrees_with_c_mujoco(regime, engine):
    inputs, expected = scenario(regime)
    errors = abs(ENGINES[engine](*inputs) - expected)[..., :2].max(axis=(1, 2))
    assert np.median(errors) < MEDIAN_ERROR
    assert errors.max() < WORST_ERROR


def test_the_regimes_are_what_they_claim():
    paths = {regime: scenario(regime)[1] for regime in REGIMES}
    assert (paths["elbow limit"][:, -1, 1] < 1e-3).all()
    assert np.ptp(paths["sticking"], axis=1).max() < 0.02 < np.ptp(paths["dry"], axis=1).max()
    assert (paths["lifted pen"][:, -1, 2] > 0.19).all()
    assert abs(paths["pen contact"][:, -1, 2]).max() < 0.01  # on the paper, not on the joint's stop
    assert (
        np.ptp(paths["pen contact"][..., 0], 1).mean()
        < 0.9 * np.ptp(paths["free"][..., 0], 1).mean()
    )


@pytest.mark.parametrize("regime", ["dry", "pen contact"])
def test_the_c_step_inside_jax_is_mj_step(regime):
    (body, postures, controls), expected = scenario(regime)
    with jax.enable_x64(True):
        run = jax.jit(jax.vmap(functools.partial(drive, with_c_mujoco), (None, 0, 0)))
        paths = np.asarray(run(body, postures.astype(float), controls.astype(float)))
    np.testing.assert_allclose(paths, expected, atol=1e-6)


def test_c_mujoco_keeps_a_bad_simulation_bad_and_to_itself(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    state, controls = Arm().resting_in(jnp.ones(2)), jnp.array([[1.0, 0, 0], [jnp.nan, 0, 0]])
    after = jax.vmap(with_c_mujoco, (None, None, 0))(Arm(), state, controls)
    assert np.isfinite(after.qpos).all(axis=1).tolist() == [True, False]
    assert not list(tmp_path.iterdir())
