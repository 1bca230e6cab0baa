import json
import sys

import numpy as np
import pandas as pd
import pytest
from comparison import assert_trees_close

import ctrnn_synergies as cs
from ctrnn_synergies.studies.first_genomes import Start, first_genomes
from ctrnn_synergies.studies.jobs import jobs_over_seeds
from ctrnn_synergies.studies.search import Search, champions_of, ready

TOY = "toy_task:Push"
SMALL = {"population": 16, "validation.every": 4}
GRADIENT_PHASE = {"optimiser.name": "gradient", "population": 2}


def assert_same_result(a, b):
    assert_trees_close(a.controller, b.controller)
    pd.testing.assert_frame_equal(a.history, b.history, check_exact=True)
    assert a.provenance == b.provenance


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return cs.evolve(TOY, settings=SMALL, generations=14, out=tmp_path_factory.mktemp("run"))


def test_a_run_folder_holds_everything_and_loads_whole(finished):
    names = {path.name for path in finished.folder.glob("[!.]*")}
    assert names == {
        "run.json", "checkpoint-a.npz", "checkpoint-b.npz", "champion.npz", "history.csv",
        "evaluation.json", "fitness.png",
    }  # fmt: skip
    description = json.loads((finished.folder / "run.json").read_text())
    assert (description["format_version"], description["engine"]) == (2, "fused")
    assert description["settings"]["engine"] == "auto"
    assert {"jax", "mujoco", "python"} <= set(description["versions"])
    assert_same_result(cs.load(finished.folder), finished)
    assert cs.evaluate(finished.folder) == finished.evaluation
    assert finished.history["generation"].tolist() == list(range(1, 15))


def test_a_split_run_equals_a_whole_one(finished, tmp_path):
    cs.evolve(TOY, settings=SMALL, generations=5, out=tmp_path)
    assert_same_result(cs.resume(tmp_path, generations=14), finished)
    with pytest.raises(cs.InputError, match="done 14 generations already"):
        cs.resume(tmp_path, generations=3)


def test_ctrl_c_leaves_a_run_that_resumes(finished, tmp_path):
    def interrupt(progress):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cs.evolve(TOY, settings=SMALL, generations=14, out=tmp_path, on_progress=interrupt)
    assert len(cs.load(tmp_path).history) == 1
    assert_same_result(cs.resume(tmp_path), finished)


def test_phases_change_the_optimiser_and_split_anywhere(tmp_path):
    phases = [{"at": 4, "set": GRADIENT_PHASE}, {"at": 40, "set": {"network.max_weight": 9}}]
    settings = SMALL | {"phases": phases}
    whole = cs.evolve(TOY, settings=settings, generations=44)
    assert whole.history["phase"].tolist() == [0] * 4 + [1] * 36 + [2] * 4
    errors = whole.history["champion_error"]
    assert errors[39] < errors[3]
    assert errors[43] <= errors[39] + 1e-5  # the champion carries over, into the wider ranges
    cs.evolve(TOY, settings=settings, generations=4, out=tmp_path)
    cs.resume(tmp_path, generations=20)
    assert_same_result(cs.resume(tmp_path, generations=44), whole)


def test_a_restart_forgets_the_population_but_not_the_champion():
    phases = [{"at": 8, "restart": True}, {"at": 9}]
    first = Search.start(cs.make_recipe(TOY, settings=SMALL | {"phases": phases}), Start()).advance(
        8
    )
    second, champion = ready([first])[0], champions_of([first])[0].genome
    np.testing.assert_allclose(second.state.champion.genome, champion, atol=1e-5)
    assert np.linalg.norm(second.population() - champion, axis=1).min() > 0.5
    second = second.advance(1)
    [third], [champion] = ready([second]), champions_of([second])
    np.testing.assert_allclose(third.population()[0], champion.genome, atol=1e-5)


def test_a_stroke_can_start_from_its_opposite():
    recipe = cs.make_recipe("stroke-left", settings={"start_from": "pretrained:stroke-right"})
    left = recipe.experiment.task.controller.decode(first_genomes(recipe).genomes[0]).modules[
        "left"
    ]
    right = cs.load("pretrained:stroke-right").controller.modules["right"]

    def torque(module):
        states = -module.numbers.biases
        for _ in range(40):
            states = module.advance(
                module.network, states, dict.fromkeys(module.wiring.inputs, 1.0), 0.01
            )
        return float(dict(module.emit(module.network, states))["elbow_torque"])

    assert torque(left) == pytest.approx(-torque(right), rel=1e-3)
    assert abs(torque(left)) > 0.01


def test_a_run_can_start_from_an_evolved_population(finished):
    settings = SMALL | {"start_from": str(finished.folder), "seed": 5}
    seeded = cs.evolve(TOY, settings=settings, generations=1)
    assert seeded.provenance["validation_error"] <= finished.provenance["validation_error"] + 1e-5


def test_the_history_of_champions(finished):
    champions = cs.load(finished.folder).champions()
    errors = finished.history.set_index("generation")["champion_error"].replace(np.inf, 1e9)
    assert list(champions) == errors.index[errors.diff() < 0].tolist()
    assert champions[4].modules["pusher"].numbers.weights.shape == (10,)


def test_thawed_modules_start_as_they_were_attached():
    changes = {"thawed": ["up"], "population": 4}
    recipe = cs.make_recipe("diagonal", settings=changes)
    task, genomes = recipe.experiment.task, first_genomes(recipe).genomes
    assert genomes.shape == (4, 97 + 109)
    up = task.controller.decode(genomes[3]).modules["up"]
    assert_trees_close(up.numbers, task.attached["up"].numbers, rtol=1e-4, atol=1e-5)
    assert np.ptp(genomes[:, 0]) > 0


def test_nothing_is_overwritten(finished, tmp_path):
    before = {path: path.read_bytes() for path in finished.folder.iterdir()}
    with pytest.raises(cs.InputError, match="already holds a run"):
        cs.evolve(TOY, out=finished.folder)
    with pytest.raises(cs.InputError, match=r"ending \.ns"):
        cs.export(finished, finished.folder / "champion.npz")
    assert before == {path: path.read_bytes() for path in finished.folder.iterdir()}
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(cs.InputError, match="not empty"):
        cs.evolve(TOY, out=tmp_path)


def test_export_has_beers_layout_and_then_the_gains(finished, tmp_path):
    numbers = np.array(cs.export(finished, tmp_path / "m.ns").read_text().split(), float)
    module = finished.controller.modules["pusher"]
    parts = [
        [5],
        *map(np.ravel, module.network),
        module.numbers.sensor_gains,
        module.numbers.motor_gains,
    ]
    np.testing.assert_array_equal(numbers, np.concatenate(parts))


def test_code_in_a_run_folder_is_never_run(finished, tmp_path, monkeypatch):
    for path in finished.folder.iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes().replace(b'"toy_task:', b'"planted:'))
    (tmp_path / "planted.py").write_text("Push = None")
    monkeypatch.chdir(tmp_path)
    assert len(cs.load(".").history) == 14
    with pytest.raises(cs.InputError, match="not run from there"):
        cs.resume(".")
    assert "planted" not in sys.modules


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("stroke-upp", "Choose from stroke-up"),
        ("no_such_module:task", "No module named"),
        ("json:loads", "is no Task: it lacks"),
    ],
)
def test_an_unknown_task_is_named(name, message):
    with pytest.raises(cs.InputError, match=message):
        cs.evolve(name)


def test_a_study_starts_each_seed_as_its_single_run_would():
    changes = {"thawed": ["up"], "population": 4}
    jobs = jobs_over_seeds(cs.make_recipe("diagonal", settings=changes), 2)
    alone = cs.make_recipe("diagonal", settings=changes | {"seed": 1})
    assert jobs[1].recipe.description == alone.description
    np.testing.assert_array_equal(jobs[1].first.genomes, first_genomes(alone).genomes)
    assert (jobs[0].first.genomes != jobs[1].first.genomes).any()
