import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ctrnn_synergies import Controller, InputError, Module
from ctrnn_synergies.networks.wiring import Output, Wiring

LOG_3 = np.log(3)  # sigmoid gives 3/4 here


def neuron(reads, emits, sensor_gain=1.0, motor_gain=None):
    wiring = Wiring(1, (), (reads,), (Output(emits, 0, has_gain=motor_gain is not None),))
    gains = [] if motor_gain is None else [motor_gain]
    numbers = {"weights": [], "biases": [0.0], "time_constants": [0.1]}
    numbers |= {"sensor_gains": [sensor_gain], "motor_gains": gains}
    return Module(wiring=wiring).with_numbers(**{x: jnp.array(v) for x, v in numbers.items()})


def test_signals_of_one_name_are_summed_and_drive_other_modules():
    controller = Controller(
        modules={
            "boss": neuron("light", "go"),
            "left": neuron("go", "torque", sensor_gain=4.0, motor_gain=2.0),
            "aide": neuron("light", "go"),
            "right": neuron("light", "torque", motor_gain=8.0),
        }
    )
    states = {"boss": jnp.array([LOG_3]), "left": jnp.zeros(1), "right": jnp.array([-LOG_3])}
    states["aide"] = jnp.array([-LOG_3])
    after, signals = controller.step(states, {"light": 0.0}, dt=0.01)
    assert signals["go"] == pytest.approx(0.25 + 0.75)
    assert signals["torque"] == pytest.approx(2 * 0.5 + 8 * 0.25)
    assert after["left"][0] == pytest.approx(0.1 * 4 * 1.0)


def test_the_genome_covers_only_modules_that_are_not_frozen():
    frozen = neuron("x", "y", sensor_gain=3.0)
    controller = Controller(modules={"a": frozen, "b": neuron("x", "y", motor_gain=1.0).thawed()})
    assert controller.gene_count == 4
    genome = controller.random_genome(jax.random.key(0))
    decoded = controller.decode(genome)
    assert decoded.modules["a"] is frozen
    np.testing.assert_allclose(controller.encode(decoded), genome, atol=1e-6)


def test_states_start_near_minus_the_bias():
    module = Module(wiring=Wiring(500, (), (), ()))
    controller = Controller(modules={"m": module}).decode(jnp.ones(1000))
    offsets = controller.initial_states(jax.random.key(0))["m"] + 3
    assert -0.5 <= offsets.min() < -0.45
    assert 0.45 < offsets.max() <= 0.5


def test_a_signal_that_nobody_provides_is_named():
    with pytest.raises(InputError, match=r"'m' reads the signal 'lihgt'.*light"):
        Controller(modules={"m": neuron("lihgt", "y")}).step(
            {"m": jnp.zeros(1)}, {"light": 1}, 0.01
        )
