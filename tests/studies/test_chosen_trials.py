import jax
import numpy as np
import pandas as pd
import pytest
from small_tasks import TINY

import ctrnn_synergies as cs
from ctrnn_synergies.evolution import generation

pytestmark = pytest.mark.usefixtures("quick_compiles")


@cs.settings
class Echo(cs.RewardTask):
    """Its scores give the trial away."""

    wiring = cs.fully_connected(["x"], size=1, signals=["u"])
    steps = 10

    def initial_world(self, key):
        x, other = jax.random.uniform(key, (2,))
        return {"x": x, "other": other, "count": 0}

    def next_world(self, signals):
        return {"count": signals["count"] + 1}

    def ends_trial(self, signals):
        return signals["count"] >= signals["x"]

    def final_reward(self, signals):
        return 100 * signals["count"] + signals["x"]

    def final_metrics(self, signals):
        return {"x": signals["x"], "drawn": signals["other"]}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    cs.evolve(Echo(), fixed_trials=cs.trial_grid(x=np.array([2, 3, 7])), out=out, **TINY)
    return cs.load(out, task=Echo())


def test_fixed_trials_are_trained_on_and_never_validated_or_tested_on(result):
    resumed = cs.resume(result.folder, task=Echo(), generations=3)
    assert resumed.history["x"].tolist() == [4, 4, 4]
    assert resumed.history["steps"].tolist() == [4 * 12] * 3
    assert resumed.history["drawn"].nunique() == 3
    assert 0.4 < resumed.evaluation["x"] < 0.6
    assert generation.validation_trials(resumed.recipe.experiment).trial.world["x"].max() < 1


def test_chosen_trials_are_scored_from_the_state_in_which_each_ends(result):
    table = cs.evaluate_trials(result, pd.DataFrame({"x": [2.5, 50]}))
    assert list(table) == ["x", "fitness", "error", "drawn", "task_x"]
    assert table["fitness"].tolist() == [302.5, 1050]
    assert cs.evaluate_trials(result, [{"x": 50}], settings={"steps": 4})["fitness"][0] == 450
    assert cs.record(result, trials=[{"x": 2}]).signals["x"][0, 0] == 2


def test_the_trials_of_any_task_can_be_chosen():
    chosen = [{"timing.steps": 30}, {"timing.steps": 50_000}]
    experiment = cs.make_recipe("position", "best", {"fixed_trials": chosen}).experiments[-1]
    assert experiment.training_trials(jax.random.key(0)).trial.steps.tolist() == [30, 50_000]
    assert experiment.horizon == 50_000


@pytest.mark.parametrize(
    ("trials", "message"),
    [
        ([{"y": 1}], "no 'y' to choose. They have: count, other, x"),
        ([{"x": 1}, {"other": 1}], "trial 0 has x and trial 1 has other"),
        ([{"x": "far"}], "'x' must be finite numbers"),
        ([{"x": float("nan")}], "'x' must be finite numbers"),
        ([{"x": [1, 2]}], r"has the shape \(\), not \(2,\)"),
        ([1, 2], "trial_grid"),
        ([{"x": 1}] * 100_001, "10,000|100,000"),
    ],
)
def test_unusable_trials_are_explained(result, trials, message):
    with pytest.raises(cs.InputError, match=message):
        cs.evaluate_trials(result, trials)
    with pytest.raises(cs.InputError, match=message):
        cs.make_recipe(Echo(), settings={"fixed_trials": trials})


def test_a_count_of_trials_that_the_list_would_replace_is_refused():
    with pytest.raises(cs.InputError, match="trials_per_evaluation would have no effect"):
        cs.make_recipe(Echo(), settings={"fixed_trials": [{"x": 1}], "trials_per_evaluation": 9})
    with pytest.raises(cs.InputError, match="not 1,000,000,000,000"):
        cs.trial_grid(a=range(10**4), b=range(10**4), c=range(10**4))
