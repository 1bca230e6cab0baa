import jax.numpy as jnp
import pandas as pd
import pytest
from toy_task import Push, Steer, Trial

import ctrnn_synergies as cs

pytestmark = pytest.mark.usefixtures("quick_compiles")

BUDGET = 4e6


@cs.settings
class Unmarked(Steer):
    """Nothing shows where the mark is, so a network that learns a new one must lose the old."""

    defining_settings = ("mark",)
    mark: float = 0.5
    hidden: int = cs.static(2)

    @property
    def controller(self):
        own = cs.Module(wiring=cs.layered(["offset"], self.hidden, ["gap"]), encoding=self.network)
        return cs.Controller(modules={"guide": own})

    def training_trial(self, key, number):
        return Trial(jnp.float32(self.mark), jnp.int32(self.steps))

    def sense(self, trial, step, state, tally):
        return {"offset": -state.qpos[0]}


def series(lessons, out):
    terms = {"stage_one": [Push()], "seeds": 2, "tuning_seeds": 0, "stage_one_share": 0.3}
    return cs.compare_series(Unmarked(), lessons, budget=BUDGET, threshold=0.1, out=out, **terms)


def test_one_network_loses_the_earlier_lesson_and_added_ones_keep_it(tmp_path):
    lessons = [{"mark": -0.5}, {}]  # the second undoes the first
    runs, summary, folder = series(lessons, tmp_path)
    assert len(runs) == 4 * 2 * 2
    assert runs["success"].all()
    first, second = (summary.query(f"lesson == {n}").set_index("arm") for n in (1, 2))
    carried, added = (
        ["modules, one coordinator", "one monolith"],
        ["modules, a coordinator each", "a monolith each"],
    )
    assert first.loc[carried, "final_error"].tolist() == pytest.approx([1, 1], abs=0.1)
    assert first["kept_rate"][carried + added].tolist() == [0, 0, 1, 1]
    assert (second["parameters"] > first["parameters"])[added].all()
    assert (second["parameters"] == first["parameters"])[carried].all()
    stage_one = 0.3 * 2 * BUDGET
    assert first.loc[added[0], "cost"] > 0.95 * stage_one > second.loc[added[0], "cost"]
    assert (folder / "series.png").exists()
    stamps = {path: path.stat().st_mtime_ns for path in folder.glob("runs/*")}
    pd.testing.assert_frame_equal(series(lessons, folder).runs, runs)
    assert stamps == {path: path.stat().st_mtime_ns for path in folder.glob("runs/*")}


@pytest.mark.parametrize(
    ("lessons", "cause"),
    [
        (None, "needs 2 to 100 lessons"),
        ([{"mark": 1}, {"marc": 2}], "marc"),
        ([{"hidden": 2}, {"hidden": 3}], "none may change the wiring"),
    ],
)
def test_mistaken_lessons_are_refused(lessons, cause, tmp_path):
    with pytest.raises(cs.InputError, match=cause):
        series(lessons, tmp_path / "out")
    assert not (tmp_path / "out").exists()
