"""One contract, over every optimiser."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from evosax.algorithms import algorithms

from ctrnn_synergies import configure
from ctrnn_synergies.evolution.optimiser import OPTIMISERS, reflect
from ctrnn_synergies.evolution.optimisers.microbial_ga import MicrobialGA
from ctrnn_synergies.evolution.optimisers.rank_ga import RankGA, sample_ranks
from ctrnn_synergies.evolution.optimisers.truncation_ga import TruncationGA, vector_mutation

pytestmark = pytest.mark.usefixtures("quick_compiles")

SIZE, GENES, GENERATIONS = 32, 20, 400
PEAK = np.linspace(0.55, 0.8, GENES)
# As evosax has them, these shrink their steps early or search blindly. They climb, but slowly.
SLOW = {
    "DiffusionEvolution",
    "iAMaLGaM_Full",
    "iAMaLGaM_Univariate",
    "PSO",
    "RandomSearch",
    "Rm_ES",
}


def hill(genomes, poisoned):
    """If poisoned, two individuals in every generation report NaN and infinity."""
    fitness = -jnp.sum((genomes - PEAK) ** 2, axis=1)
    spoilt = fitness + jnp.zeros(SIZE).at[3].set(jnp.nan).at[20].set(jnp.inf)
    return jnp.where(poisoned, spoilt, fitness), genomes


@pytest.mark.parametrize("name", OPTIMISERS.table)
def test_climbs_the_hill_whether_or_not_some_rollouts_fail(name):
    """EvoTF_ES runs a transformer in every generation, so it gets fewer."""

    @jax.jit
    def climb(optimiser, poisoned):
        start = jax.random.uniform(jax.random.key(0), (SIZE, GENES), minval=0.05, maxval=0.2)
        state, infos = jax.lax.scan(
            lambda state, key: optimiser.step(key, state, lambda x: hill(x, poisoned)),
            optimiser.init(jax.random.key(1), start),
            jax.random.split(jax.random.key(2), 60 if name == "EvoTF_ES" else GENERATIONS),
        )
        return optimiser.candidates(state), infos

    for poisoned in (False, True):
        candidates, infos = climb(OPTIMISERS.find(name), poisoned)
        # Everyone starts about 2.5 away, and fixed mutation sizes keep some 0.4 off the peak.
        assert np.linalg.norm(candidates[0] - PEAK) < (1.9 if name in SLOW else 0.6)
        assert ((infos.details >= 0) & (infos.details <= 1)).all()
        assert (infos.failures == 2 * poisoned).all()
        assert np.isfinite(infos.fitness.max(axis=1)).all()


@pytest.mark.parametrize("name", ["ga", "rank-ga", "gradient", "CMA_ES", "SimpleGA"])
def test_a_generation_in_which_all_fail_loses_nothing(name):
    optimiser, key = OPTIMISERS.find(name), jax.random.key(0)
    state = optimiser.init(key, jax.random.uniform(key, (SIZE, GENES)))
    after, info = jax.jit(lambda: optimiser.step(key, state, lambda x: (x[:, 0] * jnp.nan, None)))()
    assert info.failures == SIZE
    np.testing.assert_array_equal(optimiser.candidates(after), optimiser.candidates(state))


def test_the_best_ten_of_thirty_have_three_children_each_and_failures_none():
    ga, key = TruncationGA(mutation_size=0.0), jax.random.key(0)
    genomes = jnp.linspace(0, 1, 30)[:, None]

    def next_generation(fitness_of):
        state, _ = ga.step(key, ga.init(key, genomes), lambda x: (fitness_of(x[:, 0]), None))
        return np.sort(ga.step(key, state, lambda x: (x[:, 0], x))[1].details[:, 0])

    np.testing.assert_array_equal(next_generation(lambda x: x), np.repeat(genomes[20:, 0], 3))
    survivors = next_generation(lambda x: jnp.where(x < 0.05, x, jnp.inf))
    np.testing.assert_array_equal(survivors, np.repeat(genomes[:2, 0], 15))


@pytest.mark.parametrize("genes", [5, 500])
def test_vector_mutation_has_one_size_whatever_the_genome_length(genes):
    steps = vector_mutation(jax.random.key(0), jnp.full((4000, genes), 0.5), 0.1) - 0.5
    distances = np.linalg.norm(steps, axis=1)
    assert np.sqrt(np.mean(distances**2)) == pytest.approx(0.1, rel=0.05)
    assert np.median(distances) == pytest.approx(0.0674, rel=0.06)  # that of a half-normal
    assert abs(steps.mean(axis=0)).max() < 0.003


def test_reflection():
    genes = jnp.array([0, 0.3, 1, -0.2, 1.25, 2.5, -1.25])
    np.testing.assert_allclose(reflect(genes), [0, 0.3, 1, 0.2, 0.75, 0.5, 0.75], atol=1e-6)


def generations(optimiser, genomes, count=3):
    """The genomes that an optimiser tries, on a hill."""
    state, tried = optimiser.init(jax.random.key(0), genomes), []
    for key in jax.random.split(jax.random.key(1), count):
        state, info = optimiser.step(key, state, lambda x: hill(x, False))
        tried.append(info.details)
    return np.array(tried)


@pytest.mark.parametrize("name", ["SNES", "SimpleES", "DES", "xNES", "GradientlessDescent"])
def test_an_algorithm_with_its_own_update_runs_as_in_evosax(name):
    algorithm, middle = algorithms[name](SIZE, jnp.zeros(GENES)), jnp.full(GENES, 0.5)
    # At evosax's own step size, on a hill that is as much wider.
    factor = 0.01 / (0.2 if name == "GradientlessDescent" else 1.0)
    params, expected = algorithm.default_params, []
    state = algorithm.init(jax.random.key(0), middle / factor, params)
    for key in jax.random.split(jax.random.key(1), 3):
        ask_key, tell_key = jax.random.split(key)
        points, state = algorithm.ask(ask_key, state, params)
        state, _ = algorithm.tell(tell_key, points, -hill(factor * points, False)[0], state, params)
        expected.append(factor * points)
    optimiser = configure(OPTIMISERS.find(name), {"step_size": 0.01})
    np.testing.assert_allclose(
        generations(optimiser, jnp.tile(middle, (SIZE, 1))), expected, atol=1e-4
    )


def test_cma_es_can_keep_its_axes_for_some_generations():
    start = jnp.full((SIZE, GENES), 0.4)
    lazy = configure(OPTIMISERS.find("CMA_ES"), {"decompose_every": 4})
    state, axes = lazy.init(jax.random.key(0), start), []
    step = jax.jit(lambda key, state: lazy.step(key, state, lambda x: hill(x, False))[0])
    for key in jax.random.split(jax.random.key(1), 150):
        state = step(key, state)
        axes.append(state.search.B)
    assert np.flatnonzero(np.diff(axes[:10], axis=0).any(axis=(1, 2))).tolist() == [3, 7]
    np.testing.assert_allclose(lazy.candidates(state)[0], PEAK, atol=1e-3)


@pytest.mark.parametrize("name", ["PSO", "DifferentialEvolution"])
def test_a_swarm_moves_from_a_single_genome_and_keeps_it(name):
    tried = generations(OPTIMISERS.find(name), jnp.full((SIZE, GENES), 0.4), 10)
    assert (tried[0, 0] == np.float32(0.4)).all()
    assert hill(tried[-1], False)[0].max() > 0.7 * hill(tried[0], False)[0][0]


def test_every_algorithm_of_evosax_is_offered_but_four():
    assert algorithms.keys() - OPTIMISERS.table.keys() == {
        "SV_CMA_ES",
        "SV_Open_ES",
        "NoiseReuseES",
        "PersistentES",
    }


def bred_from(optimiser, genomes, fitness_of):
    """The genomes that are tried in the first generation and in the second."""
    first, second = jax.random.split(jax.random.key(0))
    state = optimiser.init(first, genomes)
    state, before = optimiser.step(first, state, lambda x: (fitness_of(x), x))
    return np.array(before.details), np.array(
        optimiser.step(second, state, lambda x: (fitness_of(x), x))[1].details
    )


@pytest.mark.parametrize(("name", "share", "kept"), [
    ("ga", 0.0, 0), ("ga", 0.001, 1), ("ga", 0.125, 4), ("rank-ga", 0.125, 4), ("rank-ga", 1.0, 32)
])  # fmt: skip
def test_exactly_the_elite_survives(name, share, kept):
    optimiser = configure(OPTIMISERS.find(name), {"elite_share": share})
    genomes = jax.random.uniform(jax.random.key(1), (SIZE, GENES))
    before, after = bred_from(optimiser, genomes, lambda x: x[:, 0])
    survives = (before[:, None] == after).all(axis=2).any(axis=1)
    assert survives[np.argsort(-before[:, 0])].tolist() == [True] * kept + [False] * (SIZE - kept)


def test_ranks_get_their_expected_children_to_within_one_and_failures_none():
    keys = jax.random.split(jax.random.key(0), 2000)
    samples = jax.vmap(lambda key: sample_ranks(key, 12, 5, 10, 1.6)[:10])(keys)
    counts = (np.array(samples)[..., None] == np.arange(12)).sum(axis=1)
    expected = np.r_[2 * np.linspace(1.6, 0.4, 5), np.zeros(7)]
    np.testing.assert_allclose(counts.mean(axis=0), expected, atol=0.04)
    assert abs(counts - expected).max() <= 1


def test_a_cross_has_only_its_parents_genes():
    optimiser = configure(RankGA(), {"crossover": 1, "mutation_size": 0, "elite_share": 0})
    genomes = jnp.tile(jnp.linspace(0.1, 0.9, SIZE)[:, None], (1, GENES))
    children, _ = bred_from(optimiser, genomes, lambda x: x[:, 0])
    parents = [len(set(child)) for child in children]
    assert (max(parents), np.median(parents)) == (2, 2)


@pytest.mark.parametrize("deme", [1, 4])
def test_a_microbial_loser_takes_genes_from_a_fitter_neighbour(deme):
    optimiser = MicrobialGA(infection=0.25, mutation_size=0.0, deme=deme)
    marks = np.random.default_rng(0).permutation(SIZE) / SIZE
    before, after = bred_from(optimiser, jnp.tile(marks[:, None], (1, 400)), lambda x: x[:, 0])
    losers = np.flatnonzero((before != after).any(axis=1))
    winners = np.array([marks.tolist().index(after[n].max()) for n in losers])
    assert sorted([*losers, *winners]) == list(range(SIZE))
    apart = np.minimum((losers - winners) % SIZE, (winners - losers) % SIZE)
    assert (apart.max() > 1, apart.max() <= deme) == (deme > 1, True)
    assert (before != after)[losers].mean() == pytest.approx(0.25, abs=0.02)
