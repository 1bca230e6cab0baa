"""Genomes from other libraries' searches, and networks from other people's files."""

import runpy

import jax
import numpy as np
import pytest
from small_tasks import TINY, Level

import ctrnn_synergies as cs

pytestmark = pytest.mark.usefixtures("quick_compiles")

NETWORK = cs.CTRNN(
    np.ones(2), np.array([0.5, -1]), np.array([2, 0.5]), np.array([[1.0, 3], [-2, 4]])
)


@cs.settings
class Steady(Level):
    network = cs.Encoding(state_noise=0)

    def metrics(self, signals):
        return {"rate": signals["u"]}


@pytest.mark.parametrize("scaled", [False, True])
def test_a_genome_scores_the_same_in_a_search_as_a_result_and_from_its_file(scaled, tmp_path):
    problem = cs.Problem(Steady(), settings={"network.scale_inputs": scaled})
    genomes = problem.random_genomes(5, seed=1)
    scores = problem.score(genomes)
    assert len(set(scores.fitness)) == 5
    np.testing.assert_allclose(jax.jit(problem.score)(genomes, 3).fitness, scores.fitness, 1e-5)
    assert problem.score(genomes[2]).metrics["rate"] == pytest.approx(scores.metrics["rate"][2])

    result = problem.result(genomes[2])
    assert result.evaluation["fitness"] == pytest.approx(scores.fitness[2], rel=1e-4)
    loaded = cs.load(result.save(tmp_path / "best.npz"), task=Steady())
    assert loaded.evaluation == cs.evaluate(loaded) == result.evaluation
    policy = runpy.run_path(str(cs.export(loaded, tmp_path / "policy.py")))["Policy"]()
    rates = [policy([0.5])[0] for _ in range(20)]
    assert np.mean(rates) == pytest.approx(scores.metrics["rate"][2], rel=1e-4)


def test_a_problem_refuses_what_it_cannot_use():
    with pytest.raises(cs.InputError, match="population belongs to `evolve`"):
        cs.Problem(Steady(), population=9)
    problem = cs.Problem(Steady())
    with pytest.raises(cs.InputError, match=r"has 9 genes.*\(9, 5\)"):
        problem.score(np.zeros((9, 5)))
    with pytest.raises(cs.InputError, match="A seed is a whole number"):
        problem.score(np.zeros(9), seed=-1)
    assert np.isnan(problem.score(np.full(9, np.nan)).fitness)


def test_an_izquierdo_file_runs_in_a_task_and_seeds_a_search(tmp_path):
    file = tmp_path / "network.npz"
    np.savez(file, timeconstants=NETWORK[0], **NETWORK._asdict())
    result = cs.import_network(file, Steady())
    states = cs.simulate(NETWORK, 0.01, 19, inputs=[0.5, 0], start=-NETWORK.biases)[:, 1]
    rates = np.r_[0.5, 1 / (1 + np.exp(-0.5 * (states - 1)))]
    assert result.evaluation["rate"] == pytest.approx(rates.mean(), rel=1e-9)

    still = {"optimiser.mutation_size": 0}
    seeded = cs.evolve(Steady(), start_from=file, settings=still, **TINY)
    assert seeded.evaluation["rate"] == pytest.approx(rates.mean(), rel=1e-5)
    with pytest.raises(cs.InputError, match=r"weights run from -4 to 2.*network\.max_weight"):
        cs.evolve(Steady(), start_from=file, settings={"network.max_weight": 3}, **TINY)
    with pytest.raises(cs.InputError, match="bare network"):
        cs.evaluate(file)


def test_an_exported_module_comes_back_with_its_gains(tmp_path):
    file = cs.export("pretrained:stroke-up", tmp_path / "up.ns")
    shipped = cs.load("pretrained:stroke-up")
    scores = cs.import_network(file, shipped.recipe).evaluation
    assert scores["error"] == pytest.approx(cs.evaluate(shipped)["error"], rel=1e-9)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"wiring": cs.fully_connected(["x"], 3, ["u"])},
            "has 2 neurons, and the task's wiring has 3",
        ),
        ({"wiring": cs.masked(np.eye(2), ["x"], [cs.Output("u", 1)])}, "neuron 0 to neuron 1"),
        ({"wiring": cs.dense(["x"], 1, ["u"])}, "as sensor_gains"),
        ({"neuron_model": cs.GRU()}, "is a gru"),
        ({"network": cs.Encoding(scale_inputs=True)}, "network.scale_inputs = false"),
    ],
)
def test_a_network_that_does_not_fit_the_task_is_explained(changes, message):
    with pytest.raises(cs.InputError, match=message):
        cs.import_network(NETWORK, cs.settings(type("Other", (Steady,), changes))())


def test_a_lopsided_network_cannot_seed_a_symmetric_search(tmp_path):
    @cs.settings
    class Twins(Steady):
        wiring = cs.Wiring(
            2, np.argwhere(np.ones((2, 2))).tolist(), [], [cs.Output("u", 1)], twin_neurons=(1, 0)
        )

    with pytest.raises(cs.InputError, match="twin neurons share their genes"):
        cs.evolve(Twins(), start_from=cs.write_network(tmp_path / "a.ns", NETWORK), **TINY)
