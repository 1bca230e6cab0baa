import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ctrnn_synergies import InputError, Module
from ctrnn_synergies.networks.ctrnn import change
from ctrnn_synergies.networks.genome import Encoding
from ctrnn_synergies.networks.wiring import Output, Wiring, fully_connected, layered, masked

WIRING = layered(["a", "b", "go"], 6, ["m1", "m2"])
MODULE = Module(wiring=WIRING)
GENES = 9 * 6 + 6 * 4 + 13 + 13 + 3 + 2


def test_the_thesis_wiring():
    assert (WIRING.size, MODULE.gene_count) == (13, GENES)
    wired = np.zeros((13, 13), bool)
    wired[:9, 3:9] = wired[3:9, 9:] = True
    network = MODULE.decode(jnp.ones(GENES)).network
    np.testing.assert_array_equal(network.weights, 7 * wired)
    assert set(masked(wired, WIRING.inputs, WIRING.outputs).connections) == set(WIRING.connections)


@pytest.mark.parametrize(
    ("gene", "expected"),
    [(0.0, (-7, -3, 0.05, 0.1, 0.1)), (0.5, (0, 0, 0.5, 2**0.5, 2**0.5)), (1.0, (7, 3, 5, 20, 20))],
)
def test_linear_and_exponential_maps(gene, expected):
    for values, wanted in zip(MODULE.decode(jnp.full(GENES, gene)).numbers, expected, strict=True):
        np.testing.assert_allclose(values, wanted, rtol=1e-6)


@pytest.mark.parametrize("centred", [False, True])
def test_encode_inverts_decode(centred):
    module = Module(wiring=WIRING, encoding=Encoding(centred_biases=centred))
    genome = jax.random.uniform(jax.random.key(0), (GENES,))
    np.testing.assert_allclose(module.encode(module.decode(genome).numbers), genome, atol=1e-6)


def test_a_centred_bias_of_zero_leaves_every_neuron_at_rest_at_half_its_rate():
    module = Module(wiring=WIRING, encoding=Encoding(centred_biases=True, max_bias=0.0))
    network = module.decode(jax.random.uniform(jax.random.key(0), (GENES,))).network
    np.testing.assert_allclose(change(network, -network.biases, 0.0), 0, atol=1e-4)


def test_twins_share_every_gene():
    outputs = [Output("left", 0), Output("right", 1), Output("tail", 2)]
    wiring = Wiring(3, [(0, 2), (1, 2)], ["a", "b"], outputs, (), (1, 0, 2), (1, 0))
    module = Module(wiring=wiring)
    assert module.gene_count == 1 + 2 + 2 + 1 + 2
    for values in module.decode(module.random_genome(jax.random.key(0))).numbers:
        assert values[0] == values[1]
        assert len(set(values.tolist())) == len(values) - 1


def test_a_narrow_start_has_small_weights_and_fast_neurons():
    module = Module(wiring=WIRING, encoding=Encoding(initial_spread=0.1))
    parameters = module.decode(module.random_genome(jax.random.key(0))).numbers
    assert 0.3 < abs(parameters.weights).max() <= 0.7
    assert parameters.time_constants.max() <= 0.05 * 100**0.1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Wiring(2, ((0, 2),), (), ()), "neuron 2"),
        (lambda: Wiring(2, (), (), (Output("m", 0, 5),)), "neuron 5"),
        (lambda: Wiring(2, ((0, 1), (0, 1)), (), ()), "twice"),
        (lambda: Wiring(2_000_000_000, (), (), ()), "1 to 2000"),
        (lambda: masked(np.ones((2, 3)), [], []), "square"),
        (lambda: masked(np.ones((2, 2)), [], ["push"]), r"Output\('push', 0\)"),
        (lambda: fully_connected(["a", "b"], 1, []), "2 inputs needs a neuron"),
        (lambda: layered("angle", 2), r"as a list, such as \['angle'\]"),
    ],
)
def test_bad_wiring_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()
