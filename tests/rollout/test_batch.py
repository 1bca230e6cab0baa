import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from comparison import assert_trees_close
from toy_task import Push

import ctrnn_synergies as cs
from ctrnn_synergies import Trials, rollout
from ctrnn_synergies.configuration import settings
from ctrnn_synergies.fuse import CannotFuseError, FallbackWarning

KEY = jax.random.key(0)
SHORT = {"min_steps": 400, "max_steps": 500, "min_onset": 50, "min_tail": 120}
STROKE = cs.configure(
    cs.Stroke(), {"trials": SHORT, "fitness.kind": "tracking", "network.initial_spread": 0.4}
)


def population(task, size):
    return jax.vmap(task.controller.random_genome)(jax.random.split(KEY, size))


def trials_of(task, count):
    return Trials.draw(task.training_trial, KEY, count)


def test_the_three_engines_agree_in_closed_loop():
    inputs = STROKE, population(STROKE, 7), trials_of(STROKE, 3)
    reference = rollout.evaluate(*inputs, engine="mujoco")
    assert reference.fitness.dtype == np.float64
    for engine in ("fused", "xla"):
        scores = rollout.evaluate(*inputs, engine=engine)
        for metric in ("end_error", "tracking_error", "rest_torque"):
            np.testing.assert_allclose(scores.metrics[metric], reference.metrics[metric], atol=1e-3)


@pytest.mark.parametrize("limit", [1, 9, 20])
def test_chunked_equals_unchunked(limit):
    inputs = STROKE, population(STROKE, 7), trials_of(STROKE, 3)
    assert_trees_close(rollout.evaluate(*inputs, max_batch=limit), rollout.evaluate(*inputs))


def test_scores_come_back_in_the_order_of_the_trials():
    task, genomes = Push(), population(Push(), 2)
    trials = trials_of(task, 3)
    trials = trials._replace(trial=trials.trial._replace(steps=jnp.array([5, 50, 20])))
    together = rollout.evaluate(task, genomes, trials).fitness
    for n in range(3):
        alone = rollout.evaluate(task, genomes, jax.tree.map(lambda x, n=n: x[n : n + 1], trials))
        np.testing.assert_array_equal(together[:, n], alone.fitness[:, 0])


@pytest.mark.parametrize("engine", ["fused", "xla", "mujoco"])
@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_a_diverged_rollout_is_flagged_and_spares_its_neighbours(engine, poison):
    genomes, trials = population(STROKE, 7), trials_of(STROKE, 3)
    clean = rollout.evaluate(STROKE, genomes, trials, engine=engine).fitness
    spoilt = rollout.evaluate(STROKE, genomes.at[2, -1].set(poison), trials, engine=engine).fitness
    np.testing.assert_array_equal(spoilt, np.where(np.arange(7)[:, None] == 2, np.nan, clean))


def test_a_nan_that_reaches_no_motor_is_still_flagged():
    task = Push()
    controller = task.controller.decode(population(task, 1)[0])
    wiring = dataclasses.replace(controller.modules["pusher"].wiring, outputs=())
    numbers = controller.modules["pusher"].numbers._replace(sensor_gains=jnp.array([jnp.nan]))
    idle = cs.Module(wiring=wiring, parameters=numbers._replace(motor_gains=jnp.zeros(0)))
    controller = cs.Controller(modules=controller.modules | {"idle": idle})
    assert np.isnan(rollout.evaluate(task, controller, trials_of(task, 2)).fitness).all()


def test_memory_does_not_depend_on_the_length_of_a_trial():
    """Length is a number inside one program, whose buffers are fixed when it is compiled."""
    genomes = population(Push(), 8)
    programs = [
        jax.jit(rollout.evaluate).lower(task, genomes, trials_of(task, 4)).as_text()
        for task in (Push(steps=10), Push(steps=10_000_000))
    ]
    assert programs[0] == programs[1]


@pytest.mark.parametrize("engine", ["fused", "mujoco"])
def test_a_recording_ends_where_the_score_says(engine):
    task, trials = Push(), trials_of(Push(), 3)
    controller = task.controller.decode(population(task, 1)[0])
    scores, moments = rollout.record(task, controller, trials, engine=engine, steps=700)
    assert moments.neurons["pusher"].shape == (3, 700, 5)
    np.testing.assert_allclose(abs(moments.signals["gap"][:, 60]), scores.error, atol=1e-6)
    np.testing.assert_array_equal(moments.body.qpos[:, 60], moments.body.qpos[:, -1])
    np.testing.assert_allclose(
        scores.error, rollout.evaluate(task, controller, trials).error, atol=1e-5
    )


@settings
class Unfusable(Push):
    def sense(self, trial, step, state, tally):
        return {"gap": jax.scipy.special.i0e(trial.mark - state.qpos[0])}


def test_auto_falls_back_with_a_warning_and_fused_refuses():
    assert rollout.resolve_engine(Push(), "auto") == "fused"
    with pytest.raises(CannotFuseError, match="bessel_i0e"):
        rollout.resolve_engine(Unfusable(), "fused")
    with pytest.warns(FallbackWarning, match="bessel_i0e"):
        assert rollout.resolve_engine(Unfusable(), "auto") == "xla"


def test_auto_leaves_a_huge_network_with_many_trials_to_xla():
    arm, legged = cs.Stroke(hidden_neurons=450), cs.Fetch(hidden_neurons=450)
    assert rollout.resolve_engine(arm, "auto", trials=32) == "xla"
    for task, engine, trials in ((arm, "auto", 4), (arm, "fused", 32), (legged, "auto", 32)):
        assert rollout.engines.suited_to(task, engine, trials) == engine


class TestGradient:
    @staticmethod
    def slope(engine, task=STROKE, horizon=500):
        def fitness(genomes):
            scores = rollout.evaluate(
                task, genomes, trials_of(task, 4), engine=engine, horizon=horizon
            )
            return scores.fitness.sum()

        return jax.jit(jax.grad(fitness))(population(task, 8))

    def test_fused_matches_xla_and_finite_differences_in_c_mujoco(self):
        fused, xla = self.slope("fused"), self.slope("xla")
        sizes = np.linalg.norm(xla, axis=1)
        differences = np.linalg.norm(fused - xla, axis=1) / sizes
        # Rounding can move a slip of the dry friction by one step, which shows in a few.
        assert np.median(differences) < 1e-4
        assert differences.max() < 0.05
        genomes = np.asarray(population(STROKE, 8), float)
        nudge = 1e-5 * np.asarray(xla / sizes[:, None], float)
        above, below = (
            rollout.evaluate(STROKE, genomes + shift, trials_of(STROKE, 4), engine="mujoco").fitness
            for shift in (nudge, -nudge)
        )
        differences = abs((above - below).sum(axis=1) / 2e-5 / sizes - 1)
        assert np.median(differences) < 1e-3
        assert differences.max() < 0.05

    def test_needs_a_horizon(self):
        with pytest.raises(cs.InputError, match="horizon"):
            self.slope("fused", Push(), horizon=None)
