import numpy as np
import pandas as pd
import pytest
from PIL import Image

import ctrnn_synergies as cs
from ctrnn_synergies.studies import batches
from ctrnn_synergies.studies.jobs import Job
from ctrnn_synergies.tasks.legged import scores as fetch_scores
from ctrnn_synergies.tasks.legged.chapter import cells, report

pytestmark = pytest.mark.usefixtures("quick_compiles")


def test_every_cell_has_the_same_budget_and_search():
    recipes = [cell.recipe(0, 7, 0.04) for cell in cells.all_cells()]
    searches = {(x.generations, x.experiment.population, x.experiment.optimiser) for x in recipes}
    assert len(searches) == 1
    # Regimes 2 and 4 are two of the sensor sets, and are run once.
    assert len({Job.of(recipe).file for recipe in recipes}) == len(recipes) - 2


def test_a_small_study_is_written_up_and_not_repeated(tmp_path, monkeypatch):
    monkeypatch.setattr(
        cells, "REGIMES", {"2: all feet down": {}, "3: far": {"trials.distance": 2}}
    )
    monkeypatch.setattr(fetch_scores, "DISTANCES", np.array([0, 0.04]))
    monkeypatch.setattr("ctrnn_synergies.tasks.legged.fetch.TEST_STEPS", 150)
    options = {"runs": 2, "generations": 3, "studies": ["regimes"]}
    table = cs.reproduce_shaping(tmp_path, **options)
    assert table["seed"].tolist() == [0, 1, 0, 1]
    assert table["steps"].between(3 * 32 * 100, 3 * 32 * 110).all()
    assert "| hexapod | 3: far | 0.00 (0.00 to 0.00) |" in (tmp_path / "report.md").read_text()
    assert Image.open(tmp_path / "figure-5.5.png").width > 500
    monkeypatch.delattr(batches._Work, "search")
    pd.testing.assert_frame_equal(cs.reproduce_shaping(tmp_path, **options), table)


def test_a_claim_is_tested_in_its_own_direction():
    rows = [
        ("locomotion", "hexapod", name, best + run)
        for name, best in (("spine", 10), ("front", 0))
        for run in range(6)
    ]
    table = pd.DataFrame(rows, columns=["study", "robot", "condition", "metres"])
    assert report._claims(table)[1] == ["hexapod, metres: spine > front", "1.00", "0.0022"]


@pytest.mark.parametrize("options", [{"runs": 101}, {"studies": ["gaits"]}, {"generations": 0}])
def test_bad_options_are_refused(options, tmp_path):
    with pytest.raises(cs.InputError):
        cs.reproduce_shaping(tmp_path, **options)
