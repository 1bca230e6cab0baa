"""The runs of a sweep are ranked on the same trials, by the same error."""

import numpy as np
import pytest
from small_tasks import TINY, Level, Slide

import ctrnn_synergies as cs
from ctrnn_synergies.studies.presets import build_recipe
from ctrnn_synergies.studies.yardstick import with_shared_yardstick


def test_a_bonus_that_changes_no_behaviour_changes_no_rank():
    table = cs.sweep(Level(), {"bonus": [0.0, 8.0]}, seeds=1, out="sweep", **TINY)
    plain, paid = map(cs.load, table["champion"])
    assert table["error"][0] == pytest.approx(table["error"][1], abs=1e-6)
    assert plain.provenance["validation_error"] == pytest.approx(
        paid.provenance["validation_error"]
    )
    np.testing.assert_allclose(
        paid.history["mean_fitness"], plain.history["mean_fitness"] + 8, 1e-5
    )
    assert cs.evaluate(paid, trials=64)["error"] == table["error"][1]
    assert set(table["scored_on"]) == {"shared trials"}


def test_a_swept_body_is_tested_as_itself_and_the_table_says_so():
    table = cs.sweep(Slide(), {"body.damping_scale": [2, 500]}, seeds=1, out="sweep", **TINY)
    assert [cs.load(x).task.body.damping_scale for x in table["champion"]] == [2, 500]
    assert table["error"][1] == pytest.approx(1, abs=0.05)  # it hardly moves
    for scores in (table, cs.by_setting(table)):
        assert set(scores["scored_on"]) == {
            "shared trials, each run with its own body.damping_scale"
        }


@pytest.mark.parametrize(
    ("task", "point", "is_shared"),
    [
        (Slide(), {"noise.sensor": 0.5}, True),
        (Slide(), {"start_speed": 3.0, "steps": 9, "mass_spread": 0.5, "sum_rewards": True}, True),
        (Level(), {"phases": [{"at": 1, "set": {"bonus": 5.0}}]}, True),
        ("stroke-up", {"fitness.sampling": "distance"}, True),
        ("locomotion", {"trials.steps": 7}, True),
        (Slide(), {"frame_skip": 2}, False),
        (Slide(), {"network.max_weight": 1.0}, False),
        ("stroke-up", {"hidden_neurons": 2}, False),
        ("fetch", {"sensor_contrast": 1.0}, False),
    ],
)
def test_only_what_defines_the_robot_reaches_validation_and_tests(task, point, is_shared):
    base, swept = build_recipe(task), build_recipe(task, settings=point)
    recipe, _ = with_shared_yardstick(swept, base, point)
    judged, trained = recipe.experiments[-1].judged_task, swept.experiments[-1].task
    assert recipe.experiments[-1].task == trained
    wanted = cs.describe(base.experiments[-1].task if is_shared else trained)
    switches = dict.fromkeys(("noise.enabled", "varies_body"))  # they only compile in sizes of 0
    assert cs.describe(judged) | switches == wanted | switches
