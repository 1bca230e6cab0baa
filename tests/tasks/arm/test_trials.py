import jax
import jax.numpy as jnp
import numpy as np
import pytest

import ctrnn_synergies as cs
from ctrnn_synergies.tasks.arm import workspace
from ctrnn_synergies.tasks.arm.task import DIRECTIONS

pytestmark = pytest.mark.usefixtures("quick_compiles")


def draw(make, count=600):
    return jax.jit(lambda: cs.Trials.draw(make, jax.random.key(0), count).trial)()


def inside(paths):
    radii = np.linalg.norm(paths, axis=-1)
    return ((radii > 0.999) & (radii < 3.701) & (paths[..., 1] > -0.001)).all()


def whole_lines(task, trials):
    start, end = np.moveaxis(jax.vmap(task.wanted_path)(trials), 1, 0)
    return np.linspace(start, end, 20)


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_stroke_trials_keep_to_the_thesis(direction):
    task = cs.Stroke(direction=direction)
    trials = draw(task.training_trial)
    onset, duration, steps = trials.timing
    assert 1500 <= steps.min() < 1550
    assert 3950 < steps.max() <= 4000
    assert (onset.min(), duration.min(), (steps - onset - duration).min()) >= (500, 200, 500)
    assert (duration >= 200).all()
    assert (steps - onset - duration >= 500).all()
    assert duration.max() > 800
    assert inside(whole_lines(task, trials))
    tests = draw(task.test_trial)
    assert 300 <= tests.timing.duration.min() < tests.timing.duration.max() <= 500
    assert inside(whole_lines(task, tests))


def test_test_trials_ignore_the_training_settings():
    changed = cs.configure(cs.Stroke(), {"starts.max_angle": 10, "trials.silent_share": 1})
    assert np.array_equal(
        draw(changed.test_trial, 5).posture, draw(cs.Stroke().test_trial, 5).posture
    )
    assert not draw(changed.training_trial, 5).timing.duration.any()


def test_each_class_of_start_gets_a_trial():
    points = draw(workspace.Starts(classes=4).point, 400)
    sectors = np.arctan2(points[:, 1], points[:, 0]) // (np.pi / 4)
    np.testing.assert_array_equal(sectors, np.arange(400) % 4)


def test_the_grid_has_18_or_20_starts():
    counts = [len(cs.Stroke(direction=direction).showcase().steps) for direction in DIRECTIONS]
    assert counts == [18, 18, 20, 20]


@pytest.mark.parametrize(
    ("start", "direction", "expected"),
    [((0, 1), (0, 1), 2.7), ((3, 0), (-1, 0), 2), ((2, 1.5), (0, -1), 1.5), ((0, 3), (0, -1), 2)],
)
def test_room(start, direction, expected):
    assert workspace.room(jnp.array(start, float), jnp.array(direction, float)) == pytest.approx(
        expected, abs=1e-3
    )


@pytest.mark.parametrize("task", [cs.Sequence(), cs.Diagonal(), cs.Curve(), cs.Position()])
def test_the_other_tasks_stay_in_the_workspace(task):
    assert inside(jax.vmap(task.wanted_path)(draw(task.test_trial, 200)))


def test_the_modules_have_the_thesis_sizes():
    tasks = [cs.Stroke(), cs.Position(), cs.Sequence()]
    assert [task.controller.neuron_count for task in tasks] == [13, 14, 12]
    connections = cs.Position().own_modules["position"].connections
    assert {source for source, target in connections if target == 13} == {0, 1, 2, 3}
