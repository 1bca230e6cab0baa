"""A task, a neuron model and an optimiser from outside the package work like ours."""

import inspect
import sys

import numpy as np
import outside
import pandas as pd
import processes
import pytest
from comparison import assert_trees_close
from small_tasks import TINY, Level

import ctrnn_synergies as cs

OWN = {"neuron_model.name": "outside:EchoState", "optimiser.name": "outside:CrossEntropy"}
SETTINGS = OWN | {"neuron_model.sharpness": 2.0, "population": 16, "validation.every": 5}
SCRIPT = f"""
import sys, ctrnn_synergies as cs
from ctrnn_synergies.studies import runs
runs._SECONDS_PER_CHECKPOINT, runs._SECONDS_PER_DISPATCH = 0, 0.002
say = lambda progress: print(progress.generation, flush=True)
cs.evolve("outside:Follow", settings={SETTINGS}, generations=10**6, out=sys.argv[1],
          on_progress=say)
"""


@pytest.mark.filterwarnings("error::UserWarning")  # another process has the same code
def test_they_evolve_survive_a_kill_resume_load_and_sweep(tmp_path, monkeypatch):
    for cls in (outside.Follow, outside.EchoState, outside.CrossEntropy):
        assert len(inspect.getsourcelines(cls)[0]) < 40
    process = processes.start("-c", SCRIPT, tmp_path / "run")
    lines = [process.stdout.readline() for _ in range(3)]
    process.kill()
    assert all(lines), process.communicate()[1]
    process.communicate()

    with monkeypatch.context() as patch:
        patch.delitem(sys.modules, "outside")
        total = len(cs.load("run").history) + 100
        assert "outside" not in sys.modules

    resumed = cs.resume("run", generations=total)
    objects = {
        "neuron_model": outside.EchoState(sharpness=2.0),
        "optimiser": outside.CrossEntropy(),
    }
    usual = {key: x for key, x in SETTINGS.items() if not key.startswith(tuple(objects))}
    whole = cs.evolve(outside.Follow(), settings=usual, generations=total, **objects)
    pd.testing.assert_frame_equal(resumed.history, whole.history, check_exact=True)
    assert whole.evaluation["error"] < 0.12  # standing still gives 0.5

    loaded = cs.load("run")
    brain = loaded.controller.modules["brain"]
    assert (type(brain), brain.sharpness) == (outside.EchoState, 2)
    assert_trees_close(loaded.controller, whole.controller)
    assert cs.evaluate(loaded) == loaded.evaluation == whole.evaluation
    assert_trees_close(list(loaded.champions().values())[-1], loaded.controller, 1e-5, 1e-6)

    table = cs.sweep(
        "outside:Follow",
        {"optimiser.step_size": [0.01, 0.1]},
        seeds=1,
        settings=SETTINGS,
        generations=total,
        out="sweep",
    )
    pd.testing.assert_frame_equal(cs.load(table["champion"][1]).history, whole.history)
    assert table["error"][0] != table["error"][1]

    with pytest.raises(cs.InputError, match="of the kind outside:EchoState"):
        cs.evolve("outside:Follow", start_from="run")
    for ending in ("ns", "py"):
        with pytest.raises(cs.InputError, match=r"\.py file|outside:EchoState"):
            cs.export(loaded, f"brain.{ending}")


def test_objects_that_cannot_be_imported_are_asked_for_and_never_replaced():
    @cs.settings
    class Rectified(cs.Module):
        def rates(self, network, states):
            return (states + self.numbers.biases).clip(0, 1)

    @cs.settings
    class Local(outside.CrossEntropy):
        name = "ga"

    task = Level(neuron_model=Rectified())
    first = cs.evolve(task, optimiser=Local(step_size=0.3), out="run", **TINY)
    with pytest.raises(cs.InputError, match=r"Cannot load the neuron model.*Rectified"):
        cs.evaluate("run")
    assert cs.evaluate(cs.load("run", task=task)) == first.evaluation
    with pytest.raises(cs.InputError, match=r"Local.*optimiser=\.\.\."):
        cs.resume("run", task=task, generations=3)
    resumed = cs.resume("run", task=task, optimiser=Local(), generations=3)
    assert resumed.recipe.experiment.optimiser == Local(step_size=0.3)
    assert type(resumed.controller.modules["brain"]) is Rectified


def test_a_neuron_model_serves_a_built_in_task_and_leaves_frozen_modules_alone():
    recipe = cs.make_recipe("diagonal", "thesis", {"neuron_model": outside.EchoState})
    kinds = {name: x.kind for name, x in recipe.experiment.task.controller.modules.items()}
    assert kinds == {"coordinator": "outside:EchoState", "left": "ctrnn", "up": "ctrnn"}
    assert outside.CrossEntropy().tuned(1.0) == {"step_size": 0.15}


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"step": lambda self, key, state, objective: (state, objective(state[0]))}, "Info.of"),
        ({"init": lambda self, key, genomes: (genomes.astype(int), key)}, "shapes and types"),
        ({"candidates": lambda self, state: state[0][0]}, r"shape \(any, 9\)"),
        ({"check_populaton": lambda self, size, genes: None}, "Did you mean check_population"),
    ],
)
def test_an_optimiser_that_breaks_its_contract_is_refused(members, message):
    broken = cs.settings(type("Broken", (outside.CrossEntropy,), members))
    with pytest.raises(cs.InputError, match=message):
        cs.evolve(Level(), optimiser=broken(), **TINY)


def test_an_optimiser_that_strays_keeps_parameters_in_range():
    @cs.settings
    class Wild(outside.CrossEntropy):
        def candidates(self, state):
            return 50 * (state[0] - 0.5)

    numbers = cs.evolve(Level(), optimiser=Wild(), **TINY).controller.modules["brain"].numbers
    assert np.abs(numbers.weights).max() == 7


def test_a_neuron_model_without_the_gains_that_a_wiring_needs_is_refused(tmp_path):
    with pytest.raises(cs.InputError, match="motor_gains"):
        cs.evolve("stroke-up", neuron_model=outside.EchoState(), out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
