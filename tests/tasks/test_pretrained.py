"""The shipped controllers meet their targets in C MuJoCo, on trials that they never saw."""

import dataclasses
import functools
import json
import string

import jax
import numpy as np
import pytest
from PIL import Image

import ctrnn_synergies as cs
from ctrnn_synergies.studies import results, scoring
from ctrnn_synergies.studies.sources import shipped_files
from ctrnn_synergies.tasks.arm.task import DIRECTIONS
from ctrnn_synergies.tasks.legged import courses
from ctrnn_synergies.tasks.legged import scores as fetch_scores

pytestmark = pytest.mark.usefixtures("quick_compiles")

STROKE = {"angle_error": 0.04, "length_error": 0.08, "rest_torque": 1e-3}
LAST_POLISH = {
    "generations": 8000,
    "optimiser": {"decay_generations": 8000, "learning_rate": 0.002},
}
TARGETS = {
    **{f"stroke-{direction}": STROKE for direction in DIRECTIONS},
    "position": {"distance": 0.05},
    "diagonal": {"angle_error": 0.06, "length_error": 0.10},
    "sequence": {"length_error": 0.08, "distance_ratio": 0.05},
    "curve": {"arc_distance": 0.05},
}


@pytest.mark.parametrize("name", TARGETS)
def test_meets_its_targets(name):
    scores = cs.evaluate(f"pretrained:{name}", trials=50, seed=1)
    assert {
        metric: scores[metric] for metric, top in TARGETS[name].items() if not scores[metric] <= top
    } == {}


def test_position_works_among_all_78_neurons():
    others = [f"pretrained:stroke-{direction}" for direction in DIRECTIONS]
    scores = cs.evaluate("pretrained:position", attach=others, trials=30, seed=1)
    assert (scores["neurons"], scores["distance"] <= 0.07) == (66, True)
    others.remove("pretrained:stroke-up")  # it has that one already
    scores = cs.evaluate("pretrained:sequence", attach=others, trials=20, seed=1)
    assert (scores["neurons"], scores["distance_ratio"] <= 0.05) == (78, True)


def test_speed_follows_a_graded_signal_and_idle_modules_are_silent_anywhere():
    blend = cs.load("pretrained:blend")
    for changes, metric, top in [
        ({"trials.graded_share": 1, "trials.silent_share": 0}, "tracking_error", 0.05),
        ({"trials.silent_share": 1}, "rest_torque", 0.01),
    ]:
        task = cs.configure(blend.task, changes)
        trials = cs.Trials.draw(task.training_trial, jax.random.key(1), 64)
        assert scoring.measure(task, blend.controller, trials)[metric].mean() < top


@pytest.mark.parametrize("name", ["letter-S", "letter-Z", "letter-CLZ"])
def test_letters_are_within_six_percent(name):
    letter = cs.load(f"pretrained:{name}")
    trials = results.fresh_trials(letter.task, 99)
    errors = scoring.measure(letter.task, letter.controller, trials)["error"]
    assert errors.reshape(-1, len(letter.task.glyphs)).mean(axis=0).max() <= 0.06


@pytest.mark.slow
def test_one_coordinator_writes_at_other_sizes_and_with_another_arm(tmp_path):
    errors = cs.motor_equivalence(out=tmp_path).set_index("case")["error"]
    assert (len(errors), errors.max() < 0.15, errors["as evolved"] < 0.06) == (6, True, True)
    assert (tmp_path / "equivalence.png").exists()


@pytest.mark.parametrize(("name", "distance"), [("fetch", 3.92), ("fetch-hexapod", 3.0)])
def test_the_robots_fetch(name, distance, monkeypatch, tmp_path):
    monkeypatch.setattr(fetch_scores, "DISTANCES", distance + np.arange(4) / 25)
    monkeypatch.setattr(courses, "grid", functools.partial(courses.grid, 1.25))
    robot = cs.load(f"pretrained:{name}")
    scores = fetch_scores.report(robot.task, robot.controller)
    assert scores["confirmed_distance"] >= distance
    if name == "fetch":  # the hexapod cannot turn
        assert scores["generalisation"] > 0.8
        files = cs.plot(dataclasses.replace(robot, evaluation=scores), tmp_path)
        assert [file.name for file in files] == ["generalisation.png", "gait.png", "fetch.gif"]
        assert Image.open(files[-1]).n_frames > 30


def test_the_quadruped_walks_and_does_not_depend_on_its_physics_step():
    usual, finer = (
        cs.evaluate_trials(
            "pretrained:fetch",
            [{"place": x} for x in ([1, 0], [2, 1.5], [3, -3], [4, 0], [4.5, 4], [2, -4])],
            settings=settings,
        )
        for settings in ({}, {"body.substeps": 8})
    )
    assert min(usual["success"].sum(), finer["success"].sum()) >= 5
    assert usual["airborne"].mean() <= 0.1


@pytest.mark.parametrize("name", sorted(set(shipped_files()) - set(list(TARGETS)[:4])))
def test_its_preset_is_the_recipe_that_made_it(name):
    shipped = cs.load(f"pretrained:{name}")
    stored, ending = shipped.provenance["settings"], name.rpartition("-")[2]
    presets = {"dry": "dry", "rubbing": "rubbing", "position": "best", "blend": "polish"}
    presets |= {"fetch": "polish", "hexapod": "hexapod", "CLZ": "several", "joint": "three-joint"}
    presets |= {"writer": "together", "monolith": "monolith"}
    presets |= dict.fromkeys(string.ascii_uppercase + string.digits, "one-try")
    given = {key: stored[key] for key in ("seed", "start_from", "glyphs") if key in stored}
    given |= LAST_POLISH if name == "blend" else {}
    recipe = cs.make_recipe(shipped.provenance["task"], presets.get(ending, "default"), given)
    described = json.loads(json.dumps(cs.describe(recipe)))
    made_with = json.loads(json.dumps(cs.describe(shipped.recipe)))
    if made_with.get("body.pen_contact") is False:  # so nothing read the pen's friction
        for stage in made_with["stages"]:
            stage["set"].pop("body.pen_friction", None)
    assert made_with == described
    for module, given in shipped.stored.attached.items():  # they are the ones that ship now
        np.testing.assert_array_equal(
            given.numbers.weights, recipe.experiment.task.attached[module].numbers.weights
        )
