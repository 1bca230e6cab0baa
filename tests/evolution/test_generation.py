import jax
import jax.numpy as jnp
import numpy as np
import pytest
from comparison import assert_trees_close
from toy_task import Push

import ctrnn_synergies as cs
from ctrnn_synergies.configuration import replace_leaf
from ctrnn_synergies.evolution import generation

KEY = jax.random.key(0)


def toy(**changes):
    return cs.configure(cs.Experiment(task=Push()), {"validation.every": 5, **changes})


def run(experiment, *counts, key=KEY):
    state, pieces = generation.init(key, experiment), []
    for count in counts:
        state, info = generation.run(key, state, experiment, count)
        pieces.append(info)
    return state, jax.tree.map(lambda *x: np.concatenate(x), *pieces)


def test_evolution_solves_the_toy_task():
    state, info = run(toy(), 250)
    assert state.champion.error < 0.05 < info.champion.error[4]
    assert (np.diff(info.champion.error[4:]) <= 0).all()
    assert (info.steps == 30 * 4 * 60).all()


def test_a_split_run_equals_a_whole_one():
    assert_trees_close(run(toy(), 1, 6, 13), run(toy(), 20))


def test_a_new_seed_or_fitness_constant_compiles_nothing(compilations):
    def thesis(**changes):
        return cs.make_recipe("stroke-up", "thesis", changes).experiment

    _, first = run(thesis(), 1)
    others = thesis(fitness={"k": 3, "k1": 1, "k2": 7}, **{"optimiser.mutation_size": 0.3})
    other_key = jax.random.key(1)
    with compilations() as seen:
        _, reseeded = run(thesis(), 1, key=other_key)
        _, retuned = run(others, 2)
    assert seen == []
    assert len({float(info.best_fitness[0]) for info in (first, reseeded, retuned)}) == 3


def test_failures_are_counted_and_never_crowned():
    experiment = toy(poison_above=1.0)
    state, info = run(experiment, 40)
    assert 0 < info.failures.max() < 30
    assert np.isfinite(info.best_fitness).all()
    assert np.isfinite(info.mean_fitness).all()
    assert np.isfinite(state.champion.error)
    assert (info.metrics["hardest_push"] <= 1).all()


def test_the_step_runs_in_a_users_own_scan_and_vmap():
    experiment = toy(**{"optimiser.name": "Sep_CMA_ES", "population": 16})

    def whole_run(key, bonus):
        changed = replace_leaf(experiment, "bonus", bonus)
        step = lambda state, key: generation.step(key, state, changed)  # noqa: E731
        return jax.lax.scan(step, generation.init(key, changed), jax.random.split(key, 10))[1]

    infos = jax.jit(jax.vmap(whole_run, (None, 0)))(KEY, jnp.array([0.0, 2.0]))
    assert infos.best_fitness[1, 0] - infos.best_fitness[0, 0] == pytest.approx(2)
