import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest

import ctrnn_synergies as cs
from ctrnn_synergies import rollout
from ctrnn_synergies.studies import results, scoring
from ctrnn_synergies.tasks.arm.line import LineTally
from ctrnn_synergies.tasks.arm.proposals.options import OPTIONS, proportionality
from ctrnn_synergies.tasks.arm.writing import font, polylines

pytestmark = pytest.mark.usefixtures("quick_compiles")


def test_the_three_joint_arm_reaches_one_point_in_many_postures():
    arm, point = cs.Arm(joints=3), jnp.array([-1.0, 2.5])
    data = mujoco.MjData(arm.model)
    for wrist in (-0.5, 0.0, 0.8):
        state = arm.resting_in(arm.posture_at(point, wrist))
        data.qpos = state.qpos
        mujoco.mj_kinematics(arm.model, data)
        np.testing.assert_allclose(
            [data.body("pen").xpos[:2], arm.hand(state)], [point] * 2, atol=1e-5
        )


@pytest.mark.parametrize("joints", [2, 3])
def test_commands_in_task_space_move_the_hand_their_way(joints):
    arm = cs.Arm(joints=joints, drive="hand")
    posture = arm.posture_at(jnp.array([1.0, 2.0]))
    motion = arm.controls(arm.resting_in(posture), {"push_x": 0.6, "push_y": -0.3})[:-1]
    np.testing.assert_allclose(jax.jacobian(arm.hand_in)(posture) @ motion, [0.6, -0.3], atol=2e-3)


def test_an_ideal_synergy_draws_a_bell_shaped_stroke_with_three_joints():
    changes = {"body.drive": "ideal", "body.joints": 3, "profile": "bell"}
    task = cs.make_recipe("stroke-left", settings=changes).experiment.task
    controller = task.controller.decode(task.controller.random_genome(jax.random.key(0)))
    trials = results.fresh_trials(task, 4)
    score, moments = rollout.record(task, controller, trials, engine="mujoco")
    for metric in ("angle_error", "length_error", "tracking_error"):
        assert score.metrics[metric].max() < 0.02
    assert moments.signals["left"].max() == pytest.approx(2, abs=0.01)


def test_ideal_synergies_serve_a_coordinator_that_senses():
    changes = {"body.drive": "ideal", "attach": [], "senses": ["hand_x", "elbow_angle"]}
    task = cs.make_recipe("sequence", settings=changes).experiment.task
    assert task.controller.sensors == {"target_distance", "hand_x", "elbow_angle"}
    scripted = type(task)(body=task.body, hand_coded=True)
    scores = scoring.measure(scripted, cs.Controller(modules={}), results.fresh_trials(task, 3))
    assert scores["distance_ratio"].max() < 0.03
    assert scores["end_error"].max() < 0.06  # the script starts to draw while the pen still falls


def test_every_option_together_runs_alike_in_the_kernel_and_in_c_mujoco():
    changes = {key: x for option in OPTIONS.values() for key, x in option.items()}
    task = cs.make_recipe("stroke-up", settings=changes | {"body.drive": "hand"}).experiment.task
    genomes = jax.vmap(task.controller.random_genome)(jax.random.split(jax.random.key(0), 3))
    trials = cs.Trials.draw(task.training_trial, jax.random.key(0), 2)
    scores = (rollout.evaluate(task, genomes, trials, engine=x) for x in ("fused", "mujoco"))
    np.testing.assert_allclose(*(x.metrics["tracking_error"] for x in scores), atol=1e-3)
    assert "line_error" in task.controller.sensors


def test_modules_for_another_arm_are_refused():
    with pytest.raises(cs.InputError, match="wrist_torque"):
        cs.make_recipe("letter", settings={"body.joints": 3})


def test_sampling_by_distance_ignores_a_pause():
    def angle(path, by_distance):
        def add(tally, row):
            return tally.add(row[1], jnp.array([1.0, 0]), row[0], jnp.bool_(True)), None

        start = LineTally.at(jnp.zeros(2), by_distance=by_distance)
        tally, _ = jax.lax.scan(add, start, (jnp.arange(len(path)), path))
        return float(tally.line(1.0).angle_error)

    x = np.linspace(0, 1, 400)
    path = np.stack([x, np.maximum(x - 0.8, 0)], axis=1)
    paused = np.vstack([path, np.tile(path[-1], (400, 1))])
    assert angle(paused, True) == angle(path, True) == pytest.approx(angle(path, False), abs=0.04)
    assert angle(paused, False) > 2 * angle(path, False)


def test_linear_synergy_by_hand():
    turn = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    torques = np.array([[np.sin(turn), -3 * np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    np.testing.assert_allclose(proportionality(torques.swapaxes(1, 2)), [1, 0.5])


def test_a_letters_running_error_is_the_measure_of_written_text():
    task = cs.make_recipe("letter", settings={"glyphs": "ZC"}).experiment.task
    trial = task.trial_from(jnp.array([0.0, 2.5]), 0)
    glyph = task.size * font.unbroken("Z")
    ink = polylines.points_at(glyph * (1.1, 0.9), np.linspace(0, 0.9, 1000))

    def observe(tally, point):
        state = task.body.resting_in(task.body.posture_at(trial.start + point))
        return task.observe(trial, 0, state, {}, tally), None

    state, tally = task.start(trial)
    score = task.score(trial, state, jax.lax.scan(observe, tally, ink)[0])
    expected = polylines.mean_distance([ink], [glyph], 1e-3) / task.size
    assert score.error == pytest.approx(expected, rel=0.03)


def test_a_letter_that_needs_a_pen_lift_is_refused():
    with pytest.raises(cs.InputError, match=r"'H' cannot be drawn without lifting.*LMN"):
        cs.make_recipe("letter", settings={"glyphs": "SH"})
