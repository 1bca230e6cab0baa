"""Names never merge by accident, and every task can be composed."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from small_tasks import TINY, Level, Slide, rail_with
from toy_task import Push

import ctrnn_synergies as cs
from ctrnn_synergies import rollout


def subclass(base, **members):
    return cs.settings(type("Mine", (base,), members))()


def recorded(task):
    controller = task.controller.decode(task.controller.random_genome(jax.random.key(3)))
    trials = cs.Trials.draw(task.training_trial, jax.random.key(0), 1)
    return rollout.record(task, controller, trials, engine="mujoco")[1].signals


def test_a_sensor_named_like_its_actuator_is_read_and_drives_nothing():
    def signals(name):
        sensor = f'<sensor><jointvel name="{name}" joint="rail"/></sensor></mujoco>'
        wiring = cs.layered([name], 2, ["push"])
        return recorded(subclass(Slide, body=rail_with("</mujoco>", sensor), wiring=wiring))

    same, other = signals("push"), signals("speed")
    assert np.ptp(other["speed"]) > 0.01
    np.testing.assert_array_equal(same["push.sensor"], other["speed"])
    np.testing.assert_array_equal(same["push"], other["push"])


def world(**entries):
    return {"initial_world": lambda self, key: entries}


@pytest.mark.parametrize(
    ("base", "members", "message"),
    [
        (
            Slide,
            world(**{"rail.position": 0.1}),
            "'rail.position' is both a signal of the body and",
        ),
        (Slide, world(**{"cart.body_position": 0.1}), "is both a signal of the body and"),
        (Slide, world(push=1.0), "'push' is both an entry of the world and an output"),
        (Level, world(x=0.0, time=1.0), "'time' is both the time and an entry of the world"),
        (Level, {"computed_signals": lambda self, _: {"x": 1.0}}, "world and a computed signal"),
        (Level, {"wiring": cs.layered(["x"], 1, ["u"], ["u"])}, "two outputs named 'u'"),
        (Push, {"sense": lambda *_: {"gap": 0.0, "push": 1.0}}, "both an actuator and a signal"),
        (Level, {"seed": 7, "__annotations__": {"seed": int}}, "field 'seed' has the name of"),
        (Level, {"shaping": 0.5, "__annotations__": {"shaping": float}}, "'shaping' has the name"),
    ],
)
def test_two_things_of_one_name_are_refused(base, members, message):
    with pytest.raises(cs.InputError, match=message):
        cs.evolve(subclass(base, **members), **TINY)


def test_metrics_and_axes_keep_apart_from_our_columns():
    names = ("fitness", "reward", "steps", "trials", "seed", "rank", "bonus", "generation")
    metrics = {name: 100.0 + n for n, name in enumerate(names)}
    task = subclass(Level, metrics=lambda self, signals: metrics)
    table = cs.sweep(task, {"bonus": [0.0], "steps": [5]}, seeds=1, out="sweep", **TINY)
    [row], result = table.to_dict("records"), cs.load(table["champion"][0], task=task)
    assert (row["bonus"], row["steps"], row["seed"], row["rank"]) == (0, 5, 0, 1)
    assert (row["simulated_steps"], result.evaluation["trials"]) == (2 * 4 * 4 * 5, 64)
    assert row["fitness"] < 0
    for name, value in metrics.items():
        assert row.get(f"task_{name}", row.get(name)) == value
    assert result.history[["generation", "task_generation"]].to_numpy().tolist() == [
        [1, 107],
        [2, 107],
    ]


@pytest.fixture(scope="module")
def pushers(tmp_path_factory, quick_compiles):
    """Two runs whose modules are both called `brain`, and push while they are told to `go`."""
    task = subclass(Slide, wiring=cs.layered(["go"], 1, ["push"]), **world(go=1.0))
    folders = [tmp_path_factory.mktemp("pusher") for _ in range(2)]
    return [cs.evolve(task, seed=n, out=folder, **TINY) for n, folder in enumerate(folders)]


COORDINATOR = {"wiring": cs.layered(["rail.position"], 2, signals=["go"])}


def test_attached_modules_of_one_name_all_stay_and_all_push(pushers):
    task = subclass(Slide, **COORDINATOR)
    result = cs.evolve(task, attach=pushers, thawed=["brain-3"], out="run", **TINY)
    loaded = cs.load("run", task=task)
    assert (sorted(loaded.controller.modules), list(loaded.evolved_modules)) == (
        ["brain", "brain-2", "brain-3"],
        ["brain", "brain-3"],
    )
    frozen, first = loaded.controller.modules["brain-2"], pushers[0].controller.modules["brain"]
    np.testing.assert_array_equal(frozen.numbers.weights, first.numbers.weights)
    signals = recorded(result.task)
    np.testing.assert_allclose(signals["push"], signals["brain-2.push"] + signals["brain-3.push"])
    assert cs.evaluate(loaded) == result.evaluation
    with pytest.raises(cs.InputError, match="'go' drives nothing"):
        cs.evolve(task)


def test_any_task_takes_a_module_name_and_an_architecture(pushers):
    def controller(task, **settings):
        return cs.make_recipe(task, settings=settings).experiment.task.controller

    task = subclass(Slide, **COORDINATOR)
    assert sorted(controller(task, attach=pushers[:1], module_name="boss").modules) == [
        "boss",
        "brain",
    ]
    modular = controller(task, attach=pushers, architecture="all-at-once")
    monolith = controller(task, attach=pushers, architecture="monolithic")
    assert (len(modular.evolving), monolith.sensors, monolith.outputs) == (
        3,
        {"rail.position"},
        {"push"},
    )
    assert monolith.gene_count == pytest.approx(modular.gene_count, rel=0.15)
    assert controller(Level(), architecture="monolithic").outputs == {"u"}
    assert sorted(controller(Push(), module_name="hand").modules) == ["hand"]


def test_a_class_with_only_the_required_members_works_in_the_pure_steps():
    scores = rollout.evaluate(
        Push(),
        jnp.full((1, Push().controller.gene_count), 0.5),
        cs.Trials.draw(Push().test_trial, jax.random.key(0), 2),
    )
    assert not isinstance(Push(), cs.Task)
    assert isinstance(cs.Experiment(task=Push()).task, cs.Task)
    np.testing.assert_array_equal(scores.fitness, -scores.error)
