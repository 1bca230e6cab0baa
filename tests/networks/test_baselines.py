"""The MLP and the GRU, against their textbook equations in NumPy."""

import jax
import numpy as np
import pytest
from scipy.special import expit
from toy_task import Push

import ctrnn_synergies as cs

INPUTS, HIDDEN = 3, 4
WIRING = cs.layered(["a", "b", "c"], HIDDEN, motors=["push"])
SOURCES, MIDDLE, MOTORS = np.split(np.arange(WIRING.size), [INPUTS, INPUTS + HIDDEN])
READINGS = np.random.default_rng(0).normal(0, 0.2, (5, INPUTS))


def random_module(model):
    blank = model(wiring=WIRING, encoding=cs.Encoding(max_weight=2.0, max_bias=1.0, max_gain=3.0))
    return blank.decode(jax.random.uniform(jax.random.key(1), (blank.gene_count,)))


def states_of(module, readings):
    network, states, history = module.prepare(), np.zeros(WIRING.size, np.float32), []
    for reading in readings:
        states = module.advance(network, states, dict(zip("abc", reading, strict=True)), 0.01)
        history.append(states)
    return np.array(history)


def test_the_mlp_is_two_tanh_layers_with_no_memory():
    module = random_module(cs.MLP)
    numbers, weights = module.numbers, np.array(module.prepare())
    inputs = READINGS * numbers.sensor_gains + numbers.biases[SOURCES]
    first = np.tanh(inputs @ weights[np.ix_(SOURCES, MIDDLE)] + numbers.biases[MIDDLE])
    second = np.tanh(first @ weights[np.ix_(MIDDLE, MIDDLE)] + numbers.second_biases[MIDDLE])
    wanted = np.tanh(second @ weights[np.ix_(MIDDLE, MOTORS)] + numbers.biases[MOTORS])
    np.testing.assert_allclose(states_of(module, READINGS)[:, MOTORS], wanted, atol=1e-5)


def test_the_gru_follows_the_equations_of_cho_and_others():
    module = random_module(cs.GRU)
    numbers, network = module.numbers._asdict(), module.prepare()
    state, wanted = np.zeros(HIDDEN), []

    def summed(gate, inputs, remembered):
        matrix = np.array(network[gate])[:, MIDDLE]
        biases = numbers[f"{gate}biases"][MIDDLE]
        return inputs @ matrix[SOURCES] + remembered @ matrix[MIDDLE] + biases

    for x in READINGS * numbers["sensor_gains"] + numbers["biases"][SOURCES]:
        reset, update = (expit(summed(gate, x, state)) for gate in ("reset_", "update_"))
        state = (1 - update) * state + update * np.tanh(summed("", x, reset * state))
        wanted.append(state)
    np.testing.assert_allclose(states_of(module, READINGS)[:, MIDDLE], wanted, atol=1e-5)


@pytest.mark.usefixtures("quick_compiles")
@pytest.mark.parametrize("name", ["mlp", "gru"])
def test_they_learn_and_reload_as_what_they_are(name, tmp_path):
    settings = {"neuron_model.name": name, "generations": 40}
    result = cs.evolve(Push(), settings=settings, out=tmp_path / "run")
    assert result.evaluation["error"] < 0.2  # standing still gives 0.5
    assert cs.load(tmp_path / "run").controller.modules["pusher"].kind == name
