"""A stored run is what it says, and a change to the code is never hidden by a cache."""

import warnings

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from small_tasks import TINY, Level, Slide, rail_with

import ctrnn_synergies as cs
from ctrnn_synergies.studies.jobs import Job

OFFSET = 0.0
TABLE = np.zeros(3)


@cs.settings
class Offset(Level):
    def reward(self, signals):
        return super().reward(signals) + OFFSET + jnp.sum(TABLE)


@cs.settings
class WeakArm(cs.Arm):
    def controls(self, state, signals):
        return 0.1 * super().controls(state, signals)


def test_a_changed_global_takes_effect_in_every_later_call(monkeypatch):
    settings = TINY | {"validation.every": 1, "generations": 20}
    first = cs.evolve(Offset(), out="run", **settings)
    assert cs.load("run", task=Offset()).evaluation == first.evaluation
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        cs.resume("run", task=Offset(), generations=21)
    monkeypatch.setitem(globals(), "OFFSET", -100.0)
    assert cs.evaluate(first)["error"] == pytest.approx(first.evaluation["error"] + 100)
    assert cs.evolve(Offset(), **settings).history["mean_fitness"].max() < -99
    with pytest.warns(UserWarning, match=r"constants changed.*judged again.*is now 100"):
        resumed = cs.resume("run", task=Offset(), generations=23)
    # The old error would have kept the title for ever.
    assert resumed.history["champion_error"].iloc[-1] == pytest.approx(
        resumed.evaluation["error"], abs=0.1
    )


def test_a_sweep_cell_is_named_by_its_code_model_constants_and_precision():
    def file(task):
        return Job.of(cs.make_recipe(task)).file

    files = [file(Offset()), file(Slide()), file(Slide(body=rail_with('mass="1"', 'mass="2"')))]
    assert file(Offset()) == files[0]
    TABLE[:] = 1, -1, 0  # in place, and with the same sum
    files += [file(Offset()), file(Slide(body=rail_with('mass="1"', 'mass="3"'))), file("curve")]
    with jax.enable_x64(True):
        files.append(file("curve"))
    assert len(set(files)) == len(files)


def test_resuming_on_another_model_or_precision_judges_the_champion_again():
    cs.evolve(
        Slide(), out="run", **TINY | {"validation.every": 1, "population": 30, "generations": 30}
    )
    heavy = Slide(body=rail_with('mass="1"', 'mass="200"'))
    with pytest.warns(UserWarning, match="model or constants changed"):
        result = cs.resume("run", task=heavy, generations=31)
    before, after = result.history["champion_error"].iloc[-2:]
    assert before < 0.6 < after == pytest.approx(result.evaluation["error"], rel=0.05)
    cs.evolve(Level(), out="level", **TINY)
    with jax.enable_x64(True), pytest.warns(UserWarning, match="x64 setting changed"):
        cs.resume("level", generations=3)


def test_resume_refuses_a_value_that_the_stored_one_would_replace():
    @cs.settings
    class Edited(Level):
        bonus = 2.0

    cs.evolve(Level(steps=7), out="run", **TINY)
    for task in (Level(bonus=2.0), Edited()):
        with pytest.raises(cs.InputError, match=r"has bonus = 0\.0, and keeps it"):
            cs.resume("run", task=task, generations=3)
    assert cs.resume("run", task=Level(), generations=3).task.steps == 7


def test_a_body_of_ones_own_is_never_swapped_for_the_stock_one():
    task = cs.Stroke(body=WeakArm())
    recipe = cs.make_recipe(task, "thesis")
    assert (type(recipe.experiment.task.body), recipe.generations) == (WeakArm, 1500)
    stored = cs.load("pretrained:stroke-up").stored
    stored = stored._replace(provenance=stored.provenance | recipe.description)
    with pytest.raises(cs.InputError, match="Pass it in as `task=`"):
        cs.evaluate(cs.Result(stored))
    assert type(cs.load(cs.Result(stored), task=task).task.body) is WeakArm


def test_a_run_in_which_everyone_keeps_failing_stops_with_the_cause():
    @cs.settings
    class Broken(Level):
        def reward(self, signals):
            return jnp.log(-1 - signals["u"])

    long = TINY | {"generations": 100_000}
    with pytest.raises(cs.InputError, match=r"Every individual has failed.*in the reward"):
        cs.evolve(Broken(), **long)
    stiff = Slide(body=rail_with('damping="1"', 'stiffness="1e7"'), start_speed=1.0)
    with pytest.raises(cs.InputError, match="simulation diverges"):
        cs.evolve(stiff, engine="mujoco", **long)
    with pytest.raises(cs.InputError, match="No run of the sweep"), pytest.warns(match="reward"):
        cs.sweep(Broken(), seeds=1, out="sweep", **long)


def test_auto_stays_auto_for_a_later_phase_that_cannot_be_fused():
    @cs.settings
    class Special(Level):
        exotic: bool = cs.static(False)

        def reward(self, signals):
            return jax.scipy.special.i1e(signals["u"]) if self.exotic else signals["u"]

    with pytest.warns(match="bessel_i1e"):
        result = cs.evolve(Special(), phases=[{"at": 1, "set": {"exotic": True}}], **TINY)
    assert result.history["phase"].tolist() == [0, 1]
