import io

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import ctrnn_synergies as cs
from ctrnn_synergies.networks import ctrnn

RK4_AT_1000 = 2.1760160950766854, 3.2470688811348487  # from Beer's own C++ code, with dt = 0.01
OSCILLATOR = cs.CTRNN(
    np.ones(2), np.array([-2.75, -1.75]), np.ones(2), np.array([[4.5, -1], [1, 4.5]])
)


@pytest.mark.parametrize(("method", "order"), [("euler", 1), ("rk4", 4)])
def test_the_order_of_convergence(method, order):
    exact = cs.simulate(OSCILLATOR, 0.001, 4000, method="rk4")[-1]
    coarse, fine = (
        abs(cs.simulate(OSCILLATOR, 4 / steps, steps, method=method)[-1] - exact).max()
        for steps in (40, 80)
    )
    assert np.log2(coarse / fine) == pytest.approx(order, abs=0.2)


def test_rk4_matches_beers_code():
    states = cs.simulate(OSCILLATOR, 0.01, 1000, method="rk4")
    np.testing.assert_allclose(states[-1], RK4_AT_1000, atol=1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dt": 2.0}, "at most 1, the least time constant"),
        ({"dt": float("nan")}, "dt = nan"),
        ({"steps": 10**12}, "steps = 1000000000000"),
        ({"inputs": [1, 2, 3]}, "one for each neuron"),
        ({"method": "rk5"}, "euler, rk4"),
    ],
)
def test_simulate_names_bad_input(options, message):
    with pytest.raises(cs.InputError, match=message):
        cs.simulate(OSCILLATOR, **{"dt": 0.1, "steps": 5, **options})


def test_the_oscillator_circles_one_unstable_focus():
    (point,) = cs.equilibria(OSCILLATOR, tries=50)
    np.testing.assert_allclose(point.states, [2.75, 1.75])
    # The Jacobian is -1 + w / 4 at the centre.
    np.testing.assert_allclose(
        sorted(point.eigenvalues, key=np.imag), [0.125 - 0.25j, 0.125 + 0.25j]
    )
    assert point.kind == "unstable"


def test_two_bistable_neurons_have_nine_equilibria_and_input_removes_some():
    network = cs.CTRNN(np.ones(2), np.full(2, -4.0), np.ones(2), 8 * np.eye(2))
    kinds = [point.kind for point in cs.equilibria(network)]
    assert [kinds.count(kind) for kind in ("stable", "saddle", "unstable")] == [4, 4, 1]
    assert len(cs.equilibria(network, inputs=[5, 0], tries=100)) == 3


def test_centre_crossing_networks_rest_at_half_their_rates():
    encoding = cs.Encoding(max_bias=16, centre_crossing=True)
    module = cs.Module(wiring=cs.fully_connected([], 4, ["x"]), encoding=encoding)
    network = module.decode(module.random_genome(jax.random.key(0))).network
    np.testing.assert_allclose(ctrnn.change(network, -network.biases, 0), 0, atol=1e-4)


def test_lesions():
    module = cs.Module(wiring=cs.layered(["in"], 1, ["m"]))
    intact = cs.Controller(modules={"a": module}).decode(jnp.ones(module.gene_count))
    states = {"a": jnp.full(4, -3.0)}  # every rate is a half

    def step(controller):
        after, signals = controller.step(states, {"in": 0.0}, dt=5.0)
        return after["a"].tolist(), float(signals["m"])

    assert step(intact) == (pytest.approx([0, 7, 3.5, 3.5], abs=1e-5), 0)
    assert step(cs.lesion(intact, "a", neurons=[1]))[0] == pytest.approx([0, 3.5, 0, 0], abs=1e-5)
    assert step(cs.lesion(intact, "a", connections=[(1, 3)]))[0] == pytest.approx(
        [0, 7, 3.5, 0], abs=1e-5
    )
    assert step(cs.lesion(intact, "a", neurons=[2]))[1] == pytest.approx(-10)
    with pytest.raises(cs.InputError, match=r"no neuron or connection \(0, 3\)"):
        cs.lesion(intact, "a", connections=[(0, 3)])


def test_figures_keep_a_users_text_as_text():
    odd = r"$\broken{ <b>&"
    module = cs.Module(wiring=cs.layered([odd + "$"], 2, ["m"]))
    module = cs.Controller(modules={"a": module}).decode(jnp.ones(module.gene_count)).modules["a"]
    for figure in (
        cs.wiring_diagram(module, odd + "$"),
        cs.phase_portrait(OSCILLATOR, title=odd + "$"),
    ):
        svg = io.StringIO()
        figure.savefig(svg, format="svg")
        assert "broken" in svg.getvalue()
