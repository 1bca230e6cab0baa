import dataclasses
import io

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from matplotlib.text import Text

import ctrnn_synergies as cs
from ctrnn_synergies.networks import ctrnn
from ctrnn_synergies.networks.input_scaling import InputStatistics
from ctrnn_synergies.rollout import Moment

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


def switch():
    """One bistable neuron, whose sensor has a gain of 2."""
    module = cs.Module(wiring=cs.fully_connected(["_light$"], 1, ["go"]))
    numbers = {"weights": [8], "biases": [-4], "time_constants": [1], "sensor_gains": [2]}
    arrays = {name: np.array(x, float) for name, x in (numbers | {"motor_gains": []}).items()}
    return module.with_numbers(**arrays)


def test_sensor_values_go_through_the_scaling_and_the_gains_to_their_own_neurons():
    wiring = cs.dense(["a", "b"], 1, ["go"])
    module = cs.Module(wiring=wiring).with_numbers(
        weights=np.zeros(4),
        biases=np.zeros(2),
        time_constants=np.ones(2),
        sensor_gains=np.array([1.0, 2, 30, 40]),
        motor_gains=np.zeros(0),
    )
    [point] = cs.equilibria(module, {"b": 0.5}, tries=2)
    np.testing.assert_allclose(point.states, [15, 20])
    known = InputStatistics(np.ones(()), np.array([1.0, 0]), np.array([4.0, 1]))
    scaled = dataclasses.replace(module, statistics=known)
    np.testing.assert_allclose(cs.simulate(scaled, 1, 1, inputs={"a": 7})[0], [3, 6])


def test_the_folds_of_a_switch_are_where_theory_puts_them():
    rate = (1 + np.sqrt(1 / 2)) / 2  # where 8 rate (1 - rate) = 1
    fold = (8 * rate - 4 - np.log(rate / (1 - rate))) / 2
    table = cs.bifurcations(switch(), "_light$", np.linspace(-1, 1, 41), tries=4)
    counts = table.groupby("value").size()
    assert counts.tolist() == np.where(abs(counts.index) < fold, 3, 1).tolist()


def test_an_oscillation_is_found_only_where_it_lasts():
    table = cs.bifurcations(OSCILLATOR, 0, [0, 5], tries=4)
    assert table["kind"].tolist() == ["unstable", "lowest", "highest", "stable"]
    cycle = cs.simulate(OSCILLATOR, 0.01, 20_000, method="rk4")[10_000:, 0]
    np.testing.assert_allclose(table["state_0"][1:3], [cycle.min(), cycle.max()], atol=0.01)


def test_figures_name_the_sensors_the_motors_and_the_colours():
    controller = cs.Controller(modules={"a": switch()})
    signals = {name: np.zeros((1, 5)) for name in ("_light$", "go")}
    moments = Moment(None, {"a": np.zeros((1, 5, 1))}, signals)
    for figure, wanted in [
        (cs.neuron_traces(controller, moments), {r"_light\$", r"from _light\$, to go  0"}),
        (cs.wiring_diagram(switch()), {"excites", "inhibits", "from _light\\$\nto go"}),
        (cs.bifurcation_diagram(switch(), "_light$", [0]), {r"_light\$", "stable equilibrium"}),
    ]:
        assert figure._repr_png_().startswith(b"\x89PNG")
        assert wanted <= {text.get_text() for text in figure.findobj(Text)}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cs.equilibria(switch(), 1.0), r"dict of sensor values.*_light"),
        (lambda: cs.equilibria(switch(), {"lihgt": 1}), "no sensor 'lihgt'.*_light"),
        (lambda: cs.equilibria(switch(), {"_light$": "1"}), "one finite number"),
        (lambda: cs.equilibria(switch().thawed()), "no parameters yet"),
        (lambda: cs.equilibria(OSCILLATOR, {"a": 1}), "pass the module itself"),
        (lambda: cs.equilibria(cs.Controller(modules={})), "Give one module"),
        (lambda: cs.equilibria(cs.Plastic()), "needs a plain CTRNN"),
        (lambda: cs.wiring_diagram(OSCILLATOR), "Give one module"),
        (lambda: cs.bifurcations(OSCILLATOR, "a", [0]), "neuron from 0 to 1"),
        (lambda: cs.bifurcations(switch(), "dark", [0]), "no sensor 'dark'"),
        (lambda: cs.bifurcations(OSCILLATOR, 0, 1.0), "np.linspace"),
        (lambda: cs.masked(np.eye(2), [], ["go"]), r"Output\('go', 0\)"),
        (lambda: cs.masked(np.eye(2), [], "go"), "as a list"),
        (lambda: cs.fully_connected(["a", "b"], 1, ["go"]), "2 inputs needs a neuron"),
        (lambda: cs.read_network("missing.npz"), "no file missing.npz"),
        (lambda: cs.load("missing.npz"), "no file missing.npz"),
    ],
)
def test_usual_mistakes_are_explained(call, message):
    with pytest.raises(cs.InputError, match=message):
        call()
