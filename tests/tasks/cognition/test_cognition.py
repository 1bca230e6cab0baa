import runpy
from pathlib import Path

import jax
import numpy as np
import pytest

import ctrnn_synergies as cs
from ctrnn_synergies import rollout
from ctrnn_synergies.studies.results import fresh_trials
from ctrnn_synergies.tasks.cognition import rays

pytestmark = pytest.mark.usefixtures("quick_compiles")

NUMPY_AGENT = Path(__file__).parents[3] / "benchmarks" / "numpy_agent.py"


def test_a_network_file_with_gains_behaves_as_in_a_plain_numpy_agent(tmp_path):
    rng, weights = np.random.default_rng(3), np.zeros((14, 14))
    weights[cs.Categorical().wiring.endpoints] = rng.uniform(-2, 2, 70)
    network = cs.CTRNN(
        rng.uniform(1, 2, 14), rng.uniform(-3, 0, 14), rng.uniform(0.5, 2, 14), weights
    )
    # With motors that are alike but for their weights, it does not just run into a wall.
    network.biases[-1], network.gains[-1] = network.biases[-2], network.gains[-2]
    weights[:, -1] = weights[:, -2] + 0.2 * weights[:, -1]
    result = cs.import_network(cs.write_network(tmp_path / "agent.ns", network), "categorical")
    table = cs.evaluate_trials(result, cs.trial_grid(is_circle=[1, 0], offset=[-50, -8, 20, 42]))
    expected = runpy.run_path(str(NUMPY_AGENT))["final_positions"](
        [network], table["offset"].to_numpy(), table["is_circle"].to_numpy(bool)
    )[0]
    assert np.ptp(expected) > 1
    np.testing.assert_allclose(table["position"], expected, atol=1e-6)


@pytest.mark.parametrize(("shape", "norm"), [(rays.to_circle, 2), (rays.to_diamond, 1)])
def test_a_ray_ends_where_it_first_enters_the_shape(shape, norm):
    along = np.arange(0, 150, 0.01)
    points = along[:, None, None] * np.stack([np.sin(rays.ANGLES), np.cos(rays.ANGLES)], 1)
    for centre in [(0, 100), (-21, 90), (9, 40)]:
        inside = np.linalg.norm(points - centre, norm, axis=2) < 15
        expected = np.where(inside.any(axis=0), along[inside.argmax(axis=0)], np.inf)
        np.testing.assert_allclose(shape(*centre, 15), expected, atol=0.011)


def test_training_trials_are_half_of_each_kind_and_test_trials_cover_the_range():
    def world(make):
        return cs.Trials.draw(make, jax.random.key(0), 16).trial.world

    drawn = world(cs.Categorical().training_trial)
    for is_circle in (0, 1):
        offsets = abs(drawn["offset"][drawn["is_circle"] == is_circle])
        assert sorted(offsets // (50 / 8)) == list(range(8))
    drawn = world(cs.Relational().training_trial)
    assert (drawn["second_size"] < drawn["first_size"]).sum() == 8
    tested = fresh_trials(cs.Categorical(), 500).trial.world
    assert (tested["offset"].min() < -49, tested["offset"].max() > 49) == (True, True)


def test_the_relational_agent_is_held_until_the_second_circle_appears():
    signals = cs.record(
        "pretrained:relational", trials=[{"first_size": 25, "second_size": 45}]
    ).signals
    half = signals["time"].shape[1] // 2
    assert abs(signals["position"][0, : half + 1]).max() == 0 < abs(signals["position"][0, -1])
    np.testing.assert_allclose(signals["ray_3"][0, [0, half - 1, half]], [0, 10, 0], atol=0.02)


@cs.settings
class BestWalker(cs.OneLeg):
    """In place of the network: push until the body falls, and then swing up to the stop."""

    steps = 20_000

    def next_world(self, signals):
        has_fallen = (signals["speed"] == 0) & (signals["angle"] < 0)
        down = (signals["angle"] >= np.pi / 6) | ((signals["speed"] > 0) & ~has_fallen)
        return super().next_world(
            {**signals, "foot": down * 1.0, "backward": down * 1.0, "forward": ~down * 1.0}
        )


def test_the_best_possible_walker_has_the_speed_that_beer_chiel_and_gallagher_derive():
    task = BestWalker()
    controller = task.controller.decode(np.full(task.controller.gene_count, 0.5))
    score = rollout.evaluate(task, controller, fresh_trials(task, 1), engine="mujoco")
    assert score.fitness[0] == pytest.approx(0.627, abs=0.005)
    stride = 15 * np.sin(np.pi / 6) + 20  # from the foot's landing to the fall
    assert stride * score.metrics["stride_rate"][0] == pytest.approx(score.fitness[0], rel=0.03)


@pytest.mark.parametrize(
    ("name", "least", "picture"),
    [
        ("categorical", 0.97, "catches.png"),
        ("relational", 0.9, "catches.png"),
        ("one-leg", 0.59, "gait.png"),
    ],
)
def test_the_shipped_controllers_and_their_pictures(name, least, picture, tmp_path):
    assert cs.evaluate(f"pretrained:{name}", seed=2)["fitness"] > least
    files = cs.plot(f"pretrained:{name}", tmp_path)
    assert files == [tmp_path / picture]
    assert files._repr_html_().startswith('<img src="data:image/png;base64,iVBOR')
