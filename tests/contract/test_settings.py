"""A setting takes effect, or is refused before anything is simulated."""

import dataclasses
import functools

import jax
import numpy as np
import pytest
from small_tasks import TINY, Level, Slide
from toy_task import Push

import ctrnn_synergies as cs
from ctrnn_synergies.evolution import generation


def subclass(base=Level, **members):
    return cs.settings(type("Mine", (base,), members))


def task_of(task, preset="default", **settings):
    return cs.make_recipe(task, preset, settings).experiment.task


class Longer:
    steps = 70


def test_an_override_needs_no_annotation():
    assert task_of(subclass(steps=2000)()).steps == 2000
    assert task_of(subclass(noise=cs.Noise(sensor=0.5))()).noise.sensor == 0.5
    assert task_of(cs.settings(type("Mixed", (Longer, Level), {}))()).steps == 70
    assert subclass(steps=property(lambda self: 9))().longest_trial == 9


def test_an_override_keeps_its_limits_and_stays_static():
    for task, changes in ((Level(), {"steps": -5}), (subclass(steps=0)(), {})):
        with pytest.raises(cs.InputError, match=r"steps = .*greater than or equal to 1"):
            task_of(task, **changes)
    wider = subclass(cs.Stroke, hidden_neurons=9, __annotations__={"hidden_neurons": int})()
    assert jax.jit(lambda task: task.controller.neuron_count)(wider) == 16
    with pytest.raises(cs.InputError, match="body must be of the class Arm"):
        task_of(cs.Stroke(body=cs.NoBody()))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: type("Plain", (Level,), {"steps": 7})(), "Plain needs the decorator @settings"),
        (lambda: Slide(body=type("Plain", (cs.NoBody,), {})()), "Plain needs the decorator"),
        (subclass(metric=lambda self, signals: {}), r"Mine\.metric\. Did you mean metrics"),
        (subclass(Push, isover=lambda self, trial, tally: True), "Did you mean is_over"),
        (subclass(start_sped=1.0), "Did you mean start_speed"),
        (subclass(terminated=lambda self, signals: True), "Did you mean ends_trial"),
        (subclass(action_repeat=4), "Did you mean frame_skip"),
        (subclass(body="robot.xml"), "Give an object of the class .*Mjcf"),
        (subclass(population=100), r"evolve\(task, population=\.\.\.\)"),
        (lambda: subclass(cs.RewardTask), "lacks reward"),
        (subclass(cs.RewardTask, reward=lambda self, signals: 0.0), "needs a `wiring`"),
        (subclass(mode="hard", __annotations__={"mode": str}), r"static\('hard'\)"),
        (subclass(reward=lambda self, signals: 1.0 if signals["u"] > 0 else 0.0), "jnp.where"),
    ],
)
def test_a_mistake_in_a_class_is_named(make, message):
    with pytest.raises(cs.InputError, match=message):
        cs.evolve(make(), **TINY)


def test_a_helper_that_is_used_may_have_any_name():
    task = subclass(rewards=lambda self, x: x, reward=lambda self, x: self.rewards(x["u"]))
    assert task_of(task()).rewards(3) == 3


def test_what_an_object_was_given_beats_the_preset_even_if_it_is_the_default():
    given = cs.Stroke(body=cs.Arm(damping=8.0))
    inherited = subclass(cs.Stroke, body=cs.Arm(damping=8.0))()
    for task in (given, inherited, cs.configure(cs.Stroke(), {"body.damping": 8})):
        assert task_of(task, "thesis").body == cs.Arm(damping=8.0, joint_friction=0.3)


@pytest.mark.parametrize(
    ("task", "changes", "message"),
    [
        ("stroke-up", {"body.pen_friction": 0.5}, "body.pen_friction = 0.5 would have no effect"),
        ("stroke-up", {"body.friction_cone": "elliptic"}, "no effect"),
        (cs.Stroke(body=cs.Arm(pen_friction=0.5)), {}, "no effect"),
        (Level(), {"match": "neurons"}, "match = 'neurons' would have no effect"),
        (Level(), {"aggregator.worst_count": 3}, "no effect"),
        (Level(), {"shaping.patience": 3}, "no effect"),
        (Level(), {"optimiser.learning_rate": 0.5}, "no effect"),
        (
            Level(),
            {"bonus": 1.0, "stages": [{"set": {"steps": 5}}], "noise.push_interval": 3},
            "push",
        ),
        (Level(), {"stages": [{"scale": {"network.max_weight": 0.05}}]}, "what the genes mean"),
        (Level(), {"stages": [{"scale": {"optimiser.step_size": 0.5}}]}, "stages.0.*no generation"),
        (Level(), {"shaping": {"limit.bonus": 2}}, "shaping.limit.bonus = 2 would have no effect"),
        ("stroke-up", {"phases": [{"at": 2, "set": {"hidden_neurons": 5}}]}, "phases.0.*wiring"),
        (Level(), {"phases": [{"at": 2, "set": {"network.initial_spread": 0.1}}]}, "no effect"),
        ("diagonal", {"thawed": ["up"], "phases": [{"at": 2, "set": {"thawed": []}}]}, "lose what"),
    ],
)
def test_a_setting_that_cannot_take_effect_is_refused(task, changes, message):
    with pytest.raises(cs.InputError, match=message):
        cs.make_recipe(task, settings=changes)


def test_a_recipe_is_examined_however_it_was_changed():
    recipe = cs.make_recipe(Level())
    with pytest.raises(cs.InputError, match="no effect"):
        cs.evolve(cs.configure(recipe, {"aggregator.rank_decay": 0.1}))
    with pytest.raises(cs.InputError, match="has its preset already"):
        cs.evolve(recipe, preset="thesis")


def test_attach_on_a_recipe_replaces_its_modules():
    recipe, new = cs.make_recipe("diagonal"), ("pretrained:stroke-left", "pretrained:stroke-up-dry")
    wanted = cs.load(new[1]).controller.modules["up"].numbers.weights
    replaced = cs.make_recipe(dataclasses.replace(recipe, attach=new))
    for changed in (cs.configure(recipe, {"attach": new}), replaced):
        modules = changed.phase(0).task.controller.modules
        assert sorted(modules) == ["coordinator", "left", "up"]
        np.testing.assert_array_equal(modules["up"].numbers.weights, wanted)


def test_shaping_brings_noise_and_a_body_scale_up_from_nothing():
    limits = {"noise.sensor": 50.0, "body.damping_scale": 3.0}
    shaping = {"on_success": dict.fromkeys(limits, 1.0), "limit": limits}
    experiment = cs.make_recipe(Slide(), "thesis", {"shaping": shaping}).experiment
    state = jax.eval_shape(generation.init, jax.random.key(0), experiment)
    state = state._replace(shaping=experiment.shaping.init()._replace(successes=1))
    task = generation.current(state, experiment).task
    assert (task.noise.enabled, task.noise.sensor) == (True, 1)
    assert task.body.model_numbers()["dof_damping"] == 2


def test_a_phase_may_bring_shaping_and_its_columns():
    shaping = {"success": -1e9, "on_success": {"bonus": 1}, "limit": {"bonus": 200}}
    phases = [{"at": 2, "set": {"shaping": shaping}}]
    history = cs.evolve(Level(), **TINY | {"generations": 4}, phases=phases, out="run").history
    np.testing.assert_array_equal(history["shaped.bonus"], [np.nan, np.nan, 0, 1])
    assert history["mean_fitness"].round().tolist() == [0, 0, 0, 1]


def test_a_setting_given_to_evaluate():
    evaluate = functools.partial(cs.evaluate, "pretrained:stroke-up", trials=2)
    for key, value in {
        "network.method": "rk4",
        "hidden_neurons": 9,
        "starts.max_angle": 20,
    }.items():
        with pytest.raises(cs.InputError, match=f"{key} = .* no effect on a trained controller"):
            evaluate(settings={key: value})
    assert evaluate(settings={"body.damping": 4})["error"] > 2 * evaluate()["error"]


@pytest.mark.parametrize(
    ("size", "settings", "name", "step_size"),
    [
        (20, {}, "CMA_ES", 0.1),
        (30, {}, "Sep_CMA_ES", 0.1),
        (30, {"optimiser.step_size": 0.02}, "Sep_CMA_ES", 0.02),
        (30, {"optimiser.name": "CMA_ES"}, "CMA_ES", 0.1),
    ],
)
def test_the_default_search_suits_the_genomes_size(size, settings, name, step_size):
    task = subclass(wiring=cs.fully_connected(["x"], size, ["u"]))()
    optimiser = cs.make_recipe(task, settings=settings).experiment.optimiser
    assert (optimiser.name, optimiser.step_size) == (name, step_size)
