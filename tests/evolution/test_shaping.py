import jax
import jax.numpy as jnp
import numpy as np
import pytest

import ctrnn_synergies as cs
from ctrnn_synergies.evolution import generation
from ctrnn_synergies.evolution.optimisers.hill_climber import HillClimber, redraw
from ctrnn_synergies.evolution.shaping import Shaping

pytestmark = pytest.mark.usefixtures("quick_compiles")


@cs.settings
class Reach(cs.RewardTask):
    """A rate must come within 0.05 of a goal."""

    wiring = cs.fully_connected([], 1, ["rate"])
    network: cs.Encoding = cs.Encoding(max_weight=0.0, start_at_zero=True, state_noise=0.0)
    goal: float = 0.5
    steps: int = 2

    def initial_world(self, key):
        return {"goal": self.goal}

    def reward(self, signals):
        return 1 - jnp.abs(signals["rate"] - signals["goal"])


def experiment(**changes):
    shaping = {
        "success": 0.95,
        "on_success": {"goal": 0.04},
        "on_stall": {"steps": 10},
        "limit": {"goal": 0.9, "steps": 32},
    }
    settings = {"optimiser.name": "hill-climber", "population": 8, "engine": "xla"}
    return cs.make_recipe(Reach(), settings=settings | {"shaping": shaping} | changes).experiment


def test_successes_and_stalls_move_the_settings_up_to_their_limits():
    shaped = experiment()
    shaping, seen = shaped.shaping, []
    state = shaping.init()
    for best, evaluations in [(0.9, 60), (0.9, 60), (0.96, 60), (0.9, 90), (0.9, 1000)]:
        state = shaping.step(state, jnp.full(evaluations, best))
        task = shaping.apply(state, shaped).task
        seen.append((round(float(task.goal), 2), int(task.steps)))
    assert seen == [(0.5, 2), (0.5, 12), (0.54, 12), (0.54, 12), (0.54, 32)]
    assert shaping.apply(state, shaped, back=1).task.goal == 0.5
    assert Shaping().init() is None


def test_independent_runs_advance_at_their_own_pace_in_one_batch():
    shaped = experiment(**{"shaping.retain": True, "trials_per_evaluation": 1})

    def run(key):
        def advance(state, key):
            return generation.step(key, state, shaped)

        return jax.lax.scan(advance, generation.init(key, shaped), jax.random.split(key, 150))[1]

    infos = jax.jit(jax.vmap(run))(jax.random.split(jax.random.key(0), 4))
    goals = np.asarray(infos.shaped["shaped.goal"])
    assert len({tuple(row) for row in goals}) == 4
    assert (np.diff(goals) >= 0).all()
    np.testing.assert_allclose(goals[:, -1], 0.9)
    assert infos.vetoed.sum() > 0
    assert (infos.steps >= 8 * 4).all()  # the earlier trial is paid for


def test_the_same_shaping_widens_the_arms_starts():
    changes = {
        "starts.max_angle": 20,
        "shaping": {"on_success.starts.max_angle": 5, "limit.starts.max_angle": 180},
    }
    shaped = cs.make_recipe("stroke-up", settings=changes).experiment
    state = shaped.shaping.init()._replace(successes=jnp.int32(3))
    assert shaped.shaping.apply(state, shaped).task.starts.max_angle == 35


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"shaping.on_success.gaol": 1}, "gaol"),
        ({"shaping.on_success.start_speed": 1}, "needs an entry in shaping.limit"),
        ({"shaping.on_success.population": 1}, "compiled program"),
        ({"shaping.on_success.goal": -1}, "away from its limit"),
        ({"shaping.on_success.goal": float("nan")}, "finite"),
        ({"population": 1}, "a parent and a child"),
    ],
)
def test_bad_shaping_is_named(changes, message):
    with pytest.raises(cs.InputError, match=message):
        experiment(**changes)


def test_a_mutation_redraws_about_five_genes_and_at_least_one():
    parents = jnp.full((4000, 209), 2.0)
    counts = [(redraw(jax.random.key(0), parents, rate) < 2).sum(axis=1) for rate in (5, 0)]
    assert (counts[0].min(), counts[0].mean()) == (1, pytest.approx(5, abs=0.15))
    assert (counts[1] == 1).all()


@pytest.mark.parametrize(
    ("child", "replaces"), [(1, True), (0, True), (-1, False), (np.nan, False)]
)
def test_one_child_replaces_its_parent_if_it_is_no_worse(child, replaces):
    climber, key = HillClimber(), jax.random.key(0)
    state = climber.init(key, jnp.full((2, 9), 0.5))
    after, _ = climber.step(key, state, lambda _: (jnp.array([child, 0.0]), None))
    assert (after != state).any() == replaces
