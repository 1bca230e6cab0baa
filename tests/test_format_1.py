"""What the first release stored opens, scores the same and resumes.

Each run in format_1/ stopped after four generations. `continued.json` has the best fitness of each
generation when that release took it on to six.
"""

import json
import shutil
from pathlib import Path

import format_1_task
import numpy as np
import pandas as pd
import pytest

import ctrnn_synergies as cs

pytestmark = [
    pytest.mark.usefixtures("quick_compiles"),
    pytest.mark.filterwarnings("error::UserWarning"),
]

STORED = Path(__file__).with_name("format_1")
RUNS = sorted(path.parent.name for path in STORED.glob("*/run.json"))
# That release gave these Adam in place of their own updates, so they now go on differently.
REPAIRED = {"own-task", "own-task-xnes"}


@pytest.fixture
def copied(tmp_path):
    return lambda name: shutil.copytree(STORED / name, tmp_path / name)


@pytest.mark.parametrize("name", RUNS)
def test_a_run(name, copied, monkeypatch):
    monkeypatch.setattr(cs.Fetch, "further_scores", lambda *_: {})  # its grid takes a minute
    monkeypatch.setattr(cs.Fetch, "save_pictures", lambda *_: [])
    folder = copied(name)
    stored = cs.load(folder)
    done, scores = len(stored.history), cs.evaluate(stored)
    for key in stored.evaluation["standard_deviations"]:
        assert scores[key] == pytest.approx(stored.evaluation[key], rel=1e-3, abs=1e-6), key
    assert max(stored.champions()) <= stored.provenance["generation"]
    resumed = cs.resume(folder, generations=done + 2)
    pd.testing.assert_frame_equal(resumed.history[:done], stored.history, check_exact=True)
    if not stored.provenance["settings"].get("validation.latest"):
        assert (
            resumed.history["champion_error"].iloc[-1] <= stored.history["champion_error"].iloc[-1]
        )
    if (folder / "continued.json").exists():
        count = done + (1 if name in REPAIRED else 2)
        expected = json.loads((folder / "continued.json").read_text())[:count]
        np.testing.assert_allclose(resumed.history["best_fitness"][:count], expected, rtol=0.02)
    assert cs.load(folder).provenance == resumed.provenance


SMALL = {
    "preset": "thesis",
    "generations": 4,
    "settings": {"validation.every": 2, "validation.trials": 4},
}


@pytest.mark.parametrize(
    ("name", "task", "grid", "population"),
    [
        ("sweep", format_1_task.Park(), {"effort_cost": [0.01, 0.1]}, 6),
        ("sweep-stroke", "stroke-up", {"fitness.k": [10, 100]}, 4),
    ],
)
def test_a_sweep_is_taken_up_with_no_run_repeated(
    name, task, grid, population, copied, monkeypatch
):
    folder = copied(name)
    before = pd.read_csv(folder / "results.csv")
    old = [cs.load(folder / file) for file in before["champion"]]
    np.testing.assert_allclose(
        [cs.evaluate(x, trials=64)["error"] for x in old], before["error"], 1e-4
    )
    monkeypatch.setattr("ctrnn_synergies.studies.batches._Work.search", None)
    table = cs.sweep(task, grid, seeds=1, population=population, out=folder, **SMALL)
    for file, earlier in zip(table["champion"], old, strict=True):
        pd.testing.assert_frame_equal(cs.load(file).history, earlier.history)
    assert table["error"][0] == pytest.approx(before["error"][0], rel=1e-4)


def test_an_old_sweep_is_not_taken_up_for_an_edited_task(copied, monkeypatch):
    monkeypatch.setattr(format_1_task.Park, "reward", lambda self, x: -self.effort_cost * x["push"])
    with pytest.raises(cs.InputError, match="runs that this one lacks"):
        cs.sweep(
            format_1_task.Park(),
            {"effort_cost": [0.01, 0.1]},
            seeds=1,
            population=6,
            out=copied("sweep"),
            **SMALL,
        )
