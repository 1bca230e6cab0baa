import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest

from ctrnn_synergies import Arm

ARM = Arm()


def test_the_default_arm_has_the_documented_dynamics():
    model = ARM.model
    assert (model.opt.timestep, ARM.motors) == (
        0.01,
        ("shoulder_torque", "elbow_torque", "pen_lift"),
    )
    np.testing.assert_allclose(model.body_mass[1:], [1, 1, 0.1])
    np.testing.assert_allclose(model.jnt_range[1:], [[0, 3.14159], [0, 0.2]])
    np.testing.assert_allclose(ARM.model_numbers()["dof_frictionloss"], [0.1, 0.1, 0.01])
    np.testing.assert_allclose(ARM.model_numbers()["dof_damping"], [8, 8, 0])


def test_the_hand_is_where_mujoco_puts_the_pen():
    data = mujoco.MjData(ARM.model)
    for point in jnp.array([[3.0, 0], [0, 1], [-2.5, 2], [-1, 0]]):
        state = ARM.resting_in(ARM.posture_at(point))
        data.qpos[:] = state.qpos
        mujoco.mj_kinematics(ARM.model, data)
        np.testing.assert_allclose(data.body("pen").xpos[:2], point, atol=1e-5)
        np.testing.assert_allclose(ARM.hand(state), point, atol=1e-5)


def test_sensors_by_hand():
    # The elbow is at (2, 0) and the hand at (2, 2).
    state = ARM.resting_in(jnp.array([0, np.pi / 2]))
    sensors = ARM.sensors(state) | ARM.target_sensors(state, jnp.array([0.0, 2.0]))
    seen = [float(sensors.pop(name)) for name in ("hand_x", "hand_y", "target_x", "target_y")]
    assert np.hypot(*seen[2:]) == pytest.approx(float(sensors["target_distance"]))
    assert seen[:2] == pytest.approx([2, 2])
    assert jax.tree.map(float, sensors) == pytest.approx(
        {
            "target_distance": 2,
            "target_angle_at_elbow": np.pi / 4,
            "target_angle_at_shoulder": np.pi / 4,
            "shoulder_angle": 0,
            "elbow_angle": np.pi / 2,
        }
    )
    behind = ARM.target_sensors(state, jnp.array([3.0, 0.0]))
    assert behind["target_angle_at_elbow"] == pytest.approx(-np.pi / 2)
