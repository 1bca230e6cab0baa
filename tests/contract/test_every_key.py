"""Every key of every built-in task and optimiser, through each way of setting it.

A change is either refused, or alters what would run: the traced program, or a number that it reads.
"""

import collections
import dataclasses
import json
import typing
import zlib
from pathlib import Path

import jax
import numpy as np
import pytest
from small_tasks import Level

import ctrnn_synergies as cs
from ctrnn_synergies import names
from ctrnn_synergies.cli import options
from ctrnn_synergies.configuration import Choice, entries
from ctrnn_synergies.evolution import generation, schedule, shaping
from ctrnn_synergies.rollout.task import TASKS
from ctrnn_synergies.storage.controller_file import ControllerFile
from ctrnn_synergies.studies import identity, scoring, sweeps
from ctrnn_synergies.studies.whole_call import once, whole_call

OTHER_NAMES = {
    "module_name": "other",
    "neuron_model.name": "outside:EchoState",
    "monolith_model": "gru",
    "keyframe": "home",
    "glyphs": "C",
    "practised": "C",
    "thawed": ["up"],
    "senses": ["hand_x"],
    "body_genes": ["splay"],
    "optimiser.name": "hill-climber",
}


def another_value(key, entry, rng):
    if key in OTHER_NAMES:
        return "ga" if entry.plain == OTHER_NAMES[key] else OTHER_NAMES[key]
    if isinstance(entry.value, bool):
        return not entry.value
    if isinstance(entry.value, Choice):
        return str(rng.choice([x.name for x in type(entry.value) if x != entry.value]))
    if typing.get_origin(entry.limits[0]) is typing.Literal:
        return rng.choice([x for x in typing.get_args(entry.limits[0]) if x != entry.value]).item()
    if isinstance(entry.value, int):
        return entry.value + 1
    return entry.value * rng.uniform(0.8, 0.95) or 0.05


def signature(trace, group, *parts):
    leaves = zip(trace.paths, jax.tree.leaves(group), strict=True)
    read = once(
        (trace, parts),
        lambda: (trace.digest(*parts), {x for x in trace.paths if trace.reads(x, *parts)}),
    )
    return read[0], [np.float32(x).tobytes() for path, x in leaves if path in read[1]]


def what_runs(experiment, *parts):
    task_parts, own_parts = parts or identity.TASK_PARTS, parts or ("first", "training")
    return (
        signature(identity.task_trace(experiment.task), experiment.task, *task_parts),
        signature(identity.optimiser_trace(experiment), experiment.optimiser, *own_parts),
    )


class Captured(Exception):
    pass


def capture(*arguments):
    raise Captured(*arguments)


class Ways:
    """Each method makes a change in one way, and returns what would run with and without it."""

    def __init__(self, task, settings):
        self.recipe = cs.make_recipe(task, settings=settings)
        self.experiment = self.recipe.experiment
        self.task, self.optimiser = self.experiment.task, self.experiment.optimiser
        self.usual = what_runs(self.experiment)

    def _with(self, settings):
        return cs.make_recipe(self.recipe, settings=settings)

    def _as_object(self, key, value, make):
        field = key.removeprefix("optimiser.").partition(".")[0]
        owner = self.optimiser if key.startswith("optimiser.") and field != "name" else self.task
        if key == "optimiser.name":
            owner = cs.configure(self.experiment, {key: value}).optimiser
            return what_runs(self._with({"optimiser": owner}).experiment), self.usual
        changed = cs.configure(owner, {key.removeprefix("optimiser."): value}, check=False)
        fields = {x.name: getattr(owner, x.name) for x in dataclasses.fields(owner)}
        fields = {name: x for name, x in fields.items() if name not in (field, "code_digest")}
        made = make(type(owner), fields, {field: getattr(changed, field)})
        if owner is self.optimiser:
            return what_runs(self._with({"optimiser": made}).experiment), self.usual
        search = {"optimiser": self.optimiser, "population": self.experiment.population}
        plain = {"stages": [], "phases": [], "shaping": {}}
        return what_runs(cs.make_recipe(made, settings=search | plain).experiment), self.usual

    def class_attribute(self, key, value):
        def make(cls, others, change):
            return cs.settings(type(cls.__name__, (cls,), change))(**others)

        return self._as_object(key, value, make)

    def keyword(self, key, value):
        return self._as_object(key, value, lambda cls, others, change: cls(**others | change))

    def command_line_and_config(self, key, value):
        Path("config.toml").write_text(f"{key} = {json.dumps(value)}")
        typed = options.gather(None, [f"{key}={json.dumps(value)}"])
        assert options.gather(Path("config.toml"), None) == typed
        return what_runs(self._with(typed).experiment), self.usual

    def change_to_a_recipe(self, key, value):
        return what_runs(
            cs.make_recipe(cs.configure(self.recipe, {key: value})).phase(0)
        ), self.usual

    def phase(self, key, value):
        recipe = self._with({"phases": [{"at": 5, "set": {key: value}}]})
        parts = () if key.startswith("optimiser.") else identity.TASK_PARTS[1:]
        return what_runs(recipe.phase(1), *parts), what_runs(self.experiment, *parts)

    def _in_the_loop(self, experiment):
        """The second stage, after one success. The genes must still mean what they did."""
        one = np.int32(1)
        state = generation.State(
            one, None, schedule.Progress(one, 0, 0), None, shaping.State(one, 0 * one, 0), {}
        )
        now = generation.current(state, experiment)
        now = jax.tree.map(
            lambda x, like: type(like)(x) if type(like) in (int, float) else x, now, experiment
        )
        assert what_runs(now, "decoding")[0] == what_runs(experiment, "decoding")[0]
        return what_runs(now, "training"), what_runs(experiment, "training")

    def stage(self, key, value):
        return self._in_the_loop(self._with({"stages": [{}, {"set": {key: value}}]}).experiment)

    def shaping(self, key, value):
        usual = entries(self.experiment)[key].value
        step = value - usual if type(usual) in (int, float) else value
        return self._in_the_loop(
            self._with({"shaping": {"on_success": {key: step}, "limit": {key: value}}}).experiment
        )

    def sweep(self, key, value):
        with pytest.raises(Captured) as caught:
            cs.sweep(self.recipe, {key: [value]}, seeds=1)
        return what_runs(caught.value.args[3][0].recipe.phase(0)), self.usual

    def evaluate(self, key, value):
        blank = self.task.controller
        controller = once("controller", lambda: blank.decode(np.full(blank.gene_count, 0.5)))
        stored = ControllerFile(controller, {"task": "any", "phase": 0})
        with pytest.raises(Captured) as caught:
            cs.evaluate(cs.Result(stored, known_recipe=self.recipe), settings={key: value})
        tasks = (dataclasses.replace(x, code_digest=b"") for x in (caught.value.args[0], self.task))
        return [signature(identity.task_trace(x, controller), x, "scores") for x in tasks]


WAYS = [name for name in vars(Ways) if not name.startswith("_")]


@pytest.fixture(autouse=True)
def nothing_runs(monkeypatch):
    monkeypatch.setattr(sweeps, "study_folder", capture)
    monkeypatch.setattr(scoring, "held_out", capture)


def walk(task, settings, is_wanted, seed):
    """How many keys took effect in each way."""
    effective, rng = collections.Counter(), np.random.default_rng(zlib.crc32(seed.encode()))
    with whole_call():
        ways = Ways(task, settings)
        for key, entry in entries(ways.experiment).items():
            value = another_value(key, entry, rng) if is_wanted(entry) else None
            for way in WAYS if is_wanted(entry) else ():
                try:
                    changed, usual = getattr(ways, way)(key, value)
                except cs.InputError:
                    continue
                assert changed != usual, f"{key} = {value!r} is accepted by {way}, and does nothing"
                effective[way] += 1
    return effective


# One of each family is walked in every test run, and the others under `-m slow`.
ALWAYS = ("letter", "fetch", "Hopper-v5")


@pytest.mark.parametrize(
    "name", [pytest.param(x, marks=[pytest.mark.slow] * (x not in ALWAYS)) for x in names.TASKS]
)
def test_a_task(name):
    plain = {"stages": [], "phases": [], "optimiser.name": "ga", "population": 4}
    effective = walk(TASKS.find(name), plain, lambda entry: entry.path[0] == "task", name)
    assert min(effective[way] for way in WAYS) >= 5, effective


@pytest.mark.parametrize("name", names.OPTIMISERS)
def test_an_optimiser(name):
    settings = {"optimiser.name": name, "population": 8}
    effective = walk(Level(), settings, lambda entry: entry.path[0] == "optimiser", name)
    has_no_step = name in ("DifferentialEvolution", "DiffusionEvolution", "PSO", "RandomSearch")
    assert (effective["sweep"] == 1) == has_no_step, effective  # the name always counts
