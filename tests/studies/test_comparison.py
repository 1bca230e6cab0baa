import numpy as np
import pandas as pd
import pytest
from toy_task import Push

import ctrnn_synergies as cs
from ctrnn_synergies.studies.comparison import contenders, tuning

pytestmark = pytest.mark.usefixtures("quick_compiles")

BUDGET = 2e5


@cs.settings
class Steer(Push):
    """A second module tells the pusher where the mark is."""

    @property
    def controller(self):
        own = cs.Module(wiring=cs.layered(["offset"], 2, ["gap"]), encoding=self.network)
        return cs.Controller(modules={"guide": own})

    def sense(self, trial, step, state, tally):
        return {"offset": trial.mark - state.qpos[0]}


def compare(out):
    easier = [{"set": {"bonus": 1.0}}]
    terms = {"stage_one": [Push()], "shaping": easier, "change": {"steps": 50}, "threshold": 0.4}
    terms |= {"seeds": 2, "tuning_seeds": 1, "budget": BUDGET}
    return cs.compare(Steer(), preset="thesis", out=out, **terms)


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    return compare(tmp_path_factory.mktemp("comparison"))


def test_every_arm_gets_the_same_budget_size_and_sensors(comparison):
    table = comparison.runs
    assert table["arm"].unique().tolist() == list(contenders.ARMS)
    assert table["steps"].between(0.9 * BUDGET, BUDGET).all()
    assert table["parameters"].max() < 1.15 * table["parameters"].min()
    champions = [cs.load(path) for path in table.query("seed == 0")["champion"]]
    assert [len(champion.evolved_modules) for champion in champions] == [1, 1, 2, 1, 1]
    assert all(champion.controller.sensors == {"offset"} for champion in champions)
    charged, shared, at_once, _, shaped = (champion.history for champion in champions)
    assert len(charged) < len(shared) < len(at_once)
    assert shaped["stage"].unique().tolist() == [0, 1]


def test_each_search_runs_with_the_tuning_that_suited_it(comparison):
    tries = pd.read_csv(comparison.folder / "tuning.csv")
    assert (tries["search"].value_counts() == len(tuning.TUNINGS)).all()
    best = tries.loc[tries.groupby("search")["error"].idxmin()].set_index("search")["tuning"]
    assert comparison.runs["tuning"].tolist() == best[comparison.runs["arm"]].tolist()
    stored = [cs.load(path).provenance for path in comparison.folder.glob("runs/seed-0-*")]
    [stage_one] = [run["settings"] for run in stored if run["task"].endswith(":Push")]
    assert stage_one["network.initial_spread"] == best.drop(list(contenders.ARMS)).item()


def test_coordinators_are_tuned_on_finished_synergies(comparison):
    champion = cs.load(comparison.runs["champion"][0])
    tries = map(cs.load, comparison.folder.glob(f"runs/seed-{tuning.spare_seed(0)}-*"))
    synergies = [x.controller.modules["pusher"] for x in tries if [*x.evolved_modules] == ["guide"]]
    assert len(synergies) == 2 * len(tuning.TUNINGS)
    for synergy in synergies:
        np.testing.assert_array_equal(
            synergy.numbers.weights, champion.controller.modules["pusher"].numbers.weights
        )


def test_the_report(comparison):
    table, summary, contrasts, folder = comparison
    assert np.isfinite(table[["error", "mutational_damage", "adapted_error"]]).all(axis=None)
    assert table["success"].equals(table["error"] <= 0.4)
    assert (
        summary["success_rate"].tolist()
        == table.groupby("arm", sort=False)["success"].mean().tolist()
    )
    assert len(contrasts) == 10
    assert (contrasts["p_holm"] >= contrasts["p"]).all()
    assert (folder / "comparison.png").exists()


def test_repeating_it_evolves_nothing_again(comparison):
    stamps = {path: path.stat().st_mtime_ns for path in comparison.folder.glob("runs/*")}
    pd.testing.assert_frame_equal(compare(comparison.folder).runs, comparison.runs)
    assert stamps == {path: path.stat().st_mtime_ns for path in comparison.folder.glob("runs/*")}
