import dataclasses

import numpy as np
import pandas as pd
import pytest
from toy_task import Push

import ctrnn_synergies as cs
from ctrnn_synergies.studies.comparison import arms

pytestmark = pytest.mark.usefixtures("quick_compiles")

BUDGET = 2e5


@cs.settings
class Steer(Push):
    """A second module tells the pusher where the mark is."""

    attached: dict[str, cs.Module] = dataclasses.field(
        default_factory=dict, metadata={"hidden": True}
    )

    @property
    def controller(self):
        own = cs.Module(wiring=cs.layered(["offset"], 2, ["gap"]), encoding=self.network)
        return cs.Controller(modules=super().controller.modules | self.attached | {"guide": own})

    def sense(self, trial, step, state, tally):
        return {"offset": trial.mark - state.qpos[0]}


def compare(out):
    easier = [{"set": {"bonus": 1.0}}]
    terms = {"stage_one": [Push()], "shaping": easier, "change": {"steps": 50}, "threshold": 0.4}
    return cs.compare(Steer(), seeds=2, budget=BUDGET, preset="thesis", out=out, **terms)


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    return compare(tmp_path_factory.mktemp("comparison"))


def test_every_arm_gets_the_same_budget_size_and_sensors(comparison):
    table = comparison.runs
    assert table["arm"].unique().tolist() == list(arms.ARMS)
    assert table["steps"].between(0.9 * BUDGET, BUDGET).all()
    assert table["parameters"].max() < 1.15 * table["parameters"].min()
    champions = [cs.load(path) for path in table.query("seed == 0")["champion"]]
    assert [len(champion.evolved_modules) for champion in champions] == [1, 1, 2, 1, 1]
    assert all(champion.controller.sensors == {"offset"} for champion in champions)
    charged, shared, at_once, _, shaped = (champion.history for champion in champions)
    assert len(charged) < len(shared) < len(at_once)
    assert shaped["stage"].unique().tolist() == [0, 1]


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
