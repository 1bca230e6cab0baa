"""Every fitness term, fed made-up pen paths and compared with values worked out by hand."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import ctrnn_synergies as cs
from ctrnn_synergies.tasks.arm.line import Line
from ctrnn_synergies.tasks.arm.position import PositionFitness, PositionTrial
from ctrnn_synergies.tasks.arm.sequence import SequenceTrial
from ctrnn_synergies.tasks.arm.shapes import distance_from_arc
from ctrnn_synergies.tasks.arm.signal_timing import Timing
from ctrnn_synergies.tasks.arm.stroke import StrokeTrial

pytestmark = pytest.mark.usefixtures("quick_compiles")

START = np.array([0.5, 1.5], np.float32)
POSTURE = cs.Arm().posture_at(START)


@jax.jit
def replay(task, trial, offsets, torque=0.0, lift=0.0, pen_height=0.0):
    """Score a trial as if the hand had been at these offsets from START after each step."""
    steps = len(offsets)

    def observe(tally, row):
        step, offset, torque, lift, height = row
        state = task.body.at_rest(jnp.append(task.body.posture_at(START + offset), height))
        signals = {"shoulder_torque": -torque / 2, "elbow_torque": torque / 2, "pen_lift": lift}
        return task.observe(trial, step, state, signals, tally), state

    columns = [jnp.broadcast_to(x, steps) for x in (torque, lift, pen_height)]
    tally, states = jax.lax.scan(
        observe, task.start(trial)[1], (jnp.arange(steps), offsets, *columns)
    )
    return task.score(trial, jax.tree.map(lambda x: x[-1], states), tally)


def ramp(steps, onset, duration):
    return np.clip((np.arange(steps) + 1 - onset) / duration, 0, 1)[:, None]


def tracking(task):
    return dataclasses.replace(task, fitness=dataclasses.replace(task.fitness, kind="tracking"))


def close(value):
    return pytest.approx(value, abs=2e-4)


class TestStroke:
    TRIAL = StrokeTrial(POSTURE, Timing(300, 400, 1000), 1.0)

    def test_lambda(self):
        assert Line(0.25, 0.1, 0.01).quality(10, 100) == close(0.75 / 1.1 / 2)
        assert Line(1.5, 0.0, 0.0).quality(10, 100) == 0

    @pytest.mark.parametrize("direction", ["up", "down", "left", "right"])
    def test_a_perfect_stroke_scores_one(self, direction):
        task = cs.Stroke(direction=direction)
        score = replay(task, self.TRIAL, ramp(1000, 300, 400) * task.heading)
        assert (score.fitness, score.error) == close((1, 0))

    def test_a_short_slanted_stroke_with_torque_at_rest(self):
        path = ramp(1000, 300, 400) * (0.2, 0.8)
        score = replay(cs.Stroke(), self.TRIAL, path, torque=0.01)
        psi, angle = 0.4 + 0.6 / (1 + 100 * 0.01), np.arctan(0.25)
        assert score.fitness == close(psi * 0.8 / (1 + 10 * angle**2))
        # The miss grows to (0.2, -0.2) during 400 steps, and stays for 300.
        rms = np.sqrt(0.08 * (np.sum((np.arange(1, 401) / 400) ** 2) + 300) / 1000)
        expected = {"angle_error": angle, "length_error": 0.2, "variance": 0, "rest_torque": 0.01}
        expected |= {"end_error": 0.08**0.5, "tracking_error": rms}
        assert {name: score.metrics[name] for name in expected} == close(expected)
        loss = rms + (0.2 / 5 + 10 * angle / 50) + 100 * 0.01 / 100
        assert replay(tracking(cs.Stroke()), self.TRIAL, path, 0.01).fitness == close(np.exp(-loss))

    def test_variance_uses_every_fifth_step(self):
        path = ramp(1000, 300, 400) * (0.0, 1.0)
        path[300:700:5, 0] = np.tile([0.1, -0.1, -0.1, 0.1], 20)
        path[301:700:5, 0] = 0.5
        metrics = replay(cs.Stroke(), self.TRIAL, path).metrics
        assert (metrics["variance"], metrics["angle_error"]) == close((0.01, 0))

    def test_rest_torque_covers_only_the_quiet_windows(self):
        torque = np.full(1000, 9.0)
        torque[100:300], torque[800:] = 0.1, 0.3
        score = replay(cs.Stroke(), self.TRIAL, np.zeros((1000, 2)), torque)
        assert score.metrics["rest_torque"] == close(0.2)

    def test_standing_still_and_going_backwards_earn_nothing(self):
        still = replay(cs.Stroke(), self.TRIAL, np.zeros((1000, 2)))
        assert (still.fitness, still.metrics["angle_error"]) == close((0, np.pi / 2))
        assert replay(cs.Stroke(), self.TRIAL, ramp(1000, 300, 400) * (0, -0.4)).fitness == 0

    def test_a_false_start_costs_its_distance_twice(self):
        path = ramp(1000, 300, 400) * (0.0, 1.0) + (0.3, 0)
        score = replay(tracking(cs.Stroke()), self.TRIAL, path)
        assert score.fitness == close(np.exp(-0.3 - 0.3))

    def test_a_graded_signal_asks_for_a_slower_stroke(self):
        score = replay(cs.Stroke(), self.TRIAL._replace(level=0.5), ramp(1000, 300, 400) * (0, 0.5))
        assert score.error == close(0)


class TestPosition:
    TRIAL = PositionTrial(POSTURE, START + np.float32([0, 2]), Timing(200, 500, 1000))
    PATH = ramp(1000, 200, 1) * (0.0, 1.0)  # halves the distance at the onset

    def test_one_step_of_equation_7(self):
        approach = PositionFitness(k_near=0.5).approach
        assert approach(1.0, 2.0, 2.0, True) == close(0.75 * 0.5)
        assert approach(1.0, 2.0, 2.0, False) == approach(3.0, 2.0, 2.0, True) == 0

    def test_whole_trials(self):
        on = (np.arange(1000) >= 200) & (np.arange(1000) < 700)
        inputs = self.TRIAL, self.PATH, 0.01 * ~on, 1.0 * on, 0.2 * on
        score = replay(cs.Position(), *inputs)
        assert score.fitness == close((0.5 + 0.5 / 2) * 0.5 * 0.75 / 1.1)
        expected = {"distance": 1, "distance_ratio": 0.5, "final_distance": 1, "ink": 0}
        assert {name: score.metrics[name] for name in expected} == close(expected)
        loss = 1 + (1.5 - 1) + 100 * 0.01 / 100
        fitness = replay(tracking(cs.Position()), *inputs).fitness
        assert fitness == pytest.approx(np.exp(-loss), rel=2e-3)
        dragging = replay(tracking(cs.Position()), *inputs[:-1])
        assert (dragging.metrics["ink"], dragging.fitness) == close((1, float(fitness) / np.e))


class TestSequence:
    TRIAL = SequenceTrial(START, START + np.float32([1, 0]), 1000)
    # The pen lands 0.2 short of the target, then draws 0.9.
    PATH = ramp(1000, 0, 300) * (0.8, 0) + ramp(1000, 500, 400) * (0, 0.9)
    HEIGHT = 0.2 * (np.arange(1000) < 400)

    def test_gamma(self):
        score = replay(cs.Sequence(), self.TRIAL, self.PATH, pen_height=self.HEIGHT)
        assert (score.metrics["distance_ratio"], score.metrics["length_error"]) == close((0.2, 0.1))
        assert score.fitness == close(0.8 * 0.9 + 0.01 * 0.8)
        dense = replay(tracking(cs.Sequence()), self.TRIAL, self.PATH, pen_height=self.HEIGHT)
        assert dense.fitness == close(np.exp(-2 * 0.2 - 0.1))

    def test_lifting_the_pen_again_halves_it(self):
        height = self.HEIGHT + 0.2 * (np.arange(1000) == 950)
        assert replay(cs.Sequence(), self.TRIAL, self.PATH, pen_height=height).fitness == close(
            0.364
        )

    def test_two_failures_do_not_multiply_into_a_reward(self):
        path = ramp(1000, 0, 300) * (-1, 0) + ramp(1000, 500, 400) * (0, -0.4)
        assert replay(cs.Sequence(), self.TRIAL, path, pen_height=self.HEIGHT).fitness == 0


def test_diagonal():
    task, path = cs.Diagonal(), ramp(2000, 100, 400) * (-1.0, 0.5)
    angle, travelled = np.pi / 4 - np.arctan(0.5), 1.5 / 2**0.5
    score = replay(task, task.trial_from(START), path)
    assert score.fitness == close(travelled / 2**0.5 / (1 + 10 * angle**2))
    dense = replay(tracking(task), task.trial_from(START), path)
    assert dense.fitness == close(np.exp(-0.5 / 2**0.5 - angle))


class TestCurve:
    def test_distance_from_the_arc(self):
        points = jnp.array([[0.5, 0], [-1, 0], [0, -0.3], [-1.4, 1.3], [0.6 - 1, 0.8]])
        np.testing.assert_allclose(
            jax.vmap(distance_from_arc)(points), [0.5, 1, 0.3, 0.5, 0], atol=1e-6
        )

    def test_the_arc_scores_one_and_its_chord_does_not(self):
        task, share = cs.Curve(), ramp(2000, 0, 600)
        arc = np.hstack([np.cos(share * np.pi / 2) - 1, np.sin(share * np.pi / 2)])
        assert replay(task, task.trial_from(START), arc).fitness == close(1)
        metrics = replay(task, task.trial_from(START), share * (-1, 1)).metrics
        mean_radius = 0.5 + np.log(1 + 2**0.5) / 8**0.5
        assert metrics["arc_distance"] == close(1 - mean_radius)
        assert metrics["length_error"] == close(1 - 2**0.5 / (np.pi / 2))
