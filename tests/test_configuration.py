import json

import jax
import numpy as np
import pytest

import ctrnn_synergies as cs
from ctrnn_synergies.studies.presets import read_config


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"fitness.kk": 1}, "Unknown setting 'fitness.kk'. Did you mean fitness.k"),
        ({"colour": 1}, "Unknown setting 'colour'. Known: "),
        ({"fitness.k": float("nan")}, "fitness.k = nan.*finite"),
        ({"fitness.k": "much"}, "fitness.k = 'much'"),
        ({"fitness.k": True}, "fitness.k = 'true'"),
        ({"fitness.k": -1}, "fitness.k = -1"),
        ({"network.min_time_constant": 0.005}, r"0.005 s \(network.min_time_constant\) is below"),
        ({"population": 10**9}, "population = 1000000000.*1000000"),
        ({"population": 10**6, "hidden_neurons": 100}, "population = 1000000 with"),
        ({"population": 0}, "population = 0"),
        ({"population": 7, "optimiser.name": "Open_ES"}, "Open_ES cannot use population = 7"),
        ({"population": 1}, "CMA_ES cannot use population = 1"),
        ({"seed": -1}, "seed = -1"),
        ({"engine": "gpu"}, "engine = 'gpu'.*'auto', 'fused', 'xla' or 'mujoco'"),
        ({"optimiser.name": "cmaes"}, "'cmaes'. Choose from CMA_ES"),
        ({"optimiser.mutation_size": 1}, "Unknown setting 'optimiser.mutation_size'"),
        ({"aggregator.rule": "median"}, "mean, product, worst, rank_weighted"),
        ({"trials.min_steps": 5000}, "trials.min_steps = 5000 is above trials.max_steps"),
        ({"trials.min_tail": 5000}, "cannot hold"),
        ({"starts.max_radius": 9}, "workspace"),
        ({"thawed": ["up"]}, "no such module"),
        ({"phases": [{"at": 5, "set": {"seed": 1}}]}, "In phases.0: Unknown setting 'seed'"),
        ({"phases": [{"at": 5}, {"at": 5}]}, "in order"),
    ],
)
def test_bad_settings_are_named_before_anything_is_simulated(changes, message):
    with pytest.raises(cs.InputError, match=message):
        cs.make_recipe("stroke-up", settings=changes)


def test_numbers_are_leaves_and_shapes_are_not():
    def structure(**changes):
        return jax.tree.structure(cs.make_recipe("stroke-up", settings=changes).experiment)

    swept = {
        "fitness.k": 1,
        "body.damping": 2,
        "aggregator.rule": "worst",
        "stages.1.generations": 3,
    }
    assert structure(**swept) == structure() != structure(population=8)


def test_values_are_normalised():
    recipe = cs.make_recipe("stroke-up", settings={"fitness": {"k": np.int64(5)}, "seed": "7"})
    assert (repr(recipe.experiment.task.fitness.k), recipe.seed) == ("5.0", 7)


def test_a_task_object_keeps_its_own_settings_under_a_preset():
    task = cs.make_recipe(cs.Stroke(direction="left", body=cs.DRY_ARM)).experiment.task
    assert (task.direction, task.body, task.fitness.kind) == ("left", cs.DRY_ARM, "tracking")


@pytest.mark.parametrize("task", ["stroke-up", "position", "sequence", "diagonal", "curve"])
@pytest.mark.parametrize("preset", ["default", "thesis"])
def test_a_description_rebuilds_its_recipe_from_any_other(task, preset):
    description = json.loads(json.dumps(cs.describe(cs.make_recipe(task, preset))))
    other = cs.make_recipe(task, "thesis" if preset == "default" else "default")
    assert cs.describe(cs.configure(other, description)) == description


def test_the_thesis_preset_is_the_thesis():
    described = cs.describe(cs.make_recipe("stroke-up", "thesis"))
    stated = {
        "population": 30, "trials_per_evaluation": 4, "optimiser.name": "ga", "stages": [],
        "body.damping": 0, "body.joint_friction": 0.3, "body.pen_contact": False,
        "trials.min_steps": 1500, "trials.max_steps": 4000, "fitness.kind": "thesis",
    }  # fmt: skip
    assert {key: described[key] for key in stated} == stated


def test_an_unknown_preset_lists_the_known():
    with pytest.raises(cs.InputError, match="thesis, default"):
        cs.make_recipe("stroke-up", "fast")


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_config_files_as_people_save_them(ending, encoding, tmp_path):
    path = tmp_path / "réglages.toml"
    lines = ["# größer", "seed\t=\t3", "", "[fitness]  ", "  k = 5", "[body]"]
    path.write_bytes(ending.join(lines).encode(encoding))
    assert read_config(path) == {"seed": 3, "fitness.k": 5}


@pytest.mark.parametrize(
    ("content", "message"), [(b"seed = ", "line 1|end of"), (b"\xff\xfes", "UTF-8")]
)
def test_a_broken_config_file_is_named(content, message, tmp_path):
    (tmp_path / "bad.toml").write_bytes(content)
    with pytest.raises(cs.InputError, match=f"bad.toml.*({message})"):
        read_config(tmp_path / "bad.toml")
