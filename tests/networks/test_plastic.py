import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from small_tasks import Level

import ctrnn_synergies as cs
from ctrnn_synergies import rollout
from ctrnn_synergies.studies.results import fresh_trials

pytestmark = pytest.mark.usefixtures("quick_compiles")

PAIR = cs.Wiring(2, [(0, 1)], ["x"], [cs.Output("u", 1, has_gain=False)])


def pair(model, **numbers):
    blank = dataclasses.replace(model, wiring=PAIR)
    middling = blank.decode(jnp.full(blank.gene_count, 0.5))
    return middling.with_numbers(**{name: jnp.array(x, float) for name, x in numbers.items()})


def step_at(module, rates, dt=0.1):
    states = module.initial_states(jax.random.key(0))
    states = states._replace(neurons=jax.scipy.special.logit(jnp.array(rates)) - states.biases)
    return module.advance(module.prepare(), states, {"x": 0.0}, dt)


def test_the_hebbian_rule_and_its_bounds():
    terms = {"hebb_both": [1], "hebb_source": [0.1], "hebb_target": [-0.5], "hebb_constant": [0.3]}
    module = pair(cs.Plastic(), weights=[2], **terms)
    change = 0.8 * 0.4 + 0.1 * 0.8 - 0.5 * 0.4 + 0.3
    assert step_at(module, [0.8, 0.4]).weights[0] == pytest.approx(2 + 0.1 * change)
    assert step_at(module, [0.8, 0.4], dt=100).weights[0] == module.encoding.max_weight


@pytest.mark.parametrize(("rate", "need"), [(0.05, 0.8), (0.3, 0), (0.7, 0), (0.875, -0.5)])
def test_homeostasis_acts_only_outside_its_bounds(rate, need):
    module = pair(cs.Plastic(hebbian=False, homeostatic=True), weights=[-2], biases=[0, 1])
    after = step_at(module, [0.5, rate], dt=1)
    np.testing.assert_allclose(after.weights, [-2 + need * 2 / 40], 1e-5)
    np.testing.assert_allclose(after.biases, [0, 1 + need / 20], 1e-5)


def test_a_cut_connection_does_not_grow_back():
    module = pair(cs.Plastic(homeostatic=True), weights=[2], hebb_constant=[1])
    cut = cs.lesion(cs.Controller(modules={"a": module}), "a", connections=[(0, 1)])
    assert step_at(cut.modules["a"], [0.9, 0.1]).weights[0] == 0


def test_with_no_learning_it_is_the_ctrnn_and_with_some_the_engines_agree():
    fixed, plastic = Level(), Level(neuron_model=cs.Plastic(max_learning_rate=5.0))
    key, trials = jax.random.key(1), fresh_trials(fixed, 3)
    learning = plastic.controller.decode(plastic.controller.random_genome(key))
    numbers = learning.modules["brain"].numbers._asdict()
    idle = learning.modules["brain"].with_numbers(
        **{x: jnp.zeros(4) for x in numbers if "hebb" in x}
    )
    plain = fixed.controller.modules["brain"]
    plain = plain.with_numbers(**{name: numbers[name] for name in plain.genes()})

    def fitness(task, module, engine="mujoco"):
        controller = cs.Controller(modules={"brain": module})
        return rollout.evaluate(task, controller, trials, engine=engine).fitness

    np.testing.assert_allclose(fitness(plastic, idle), fitness(fixed, plain), 1e-12)
    reference = fitness(plastic, learning.modules["brain"])
    np.testing.assert_allclose(
        fitness(plastic, learning.modules["brain"], "fused"), reference, 1e-4
    )
    assert not np.allclose(reference, fitness(fixed, plain), 1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hebbian": False}, "needs neuron_model.hebbian or"),
        ({"homeostatic": True, "low_rate": 0.9}, "in that order"),
        ({"bias_time": 3}, "would have no effect"),
    ],
)
def test_settings_that_make_no_sense_are_refused(settings, message):
    with pytest.raises(cs.InputError, match=message):
        cs.make_recipe(Level(), settings={"neuron_model": {"name": "plastic", **settings}})
