import numpy as np
import pandas as pd
import pytest
from rich.console import Console
from small_tasks import TINY, Level

import ctrnn_synergies as cs
from ctrnn_synergies.studies import progress

pytestmark = pytest.mark.usefixtures("quick_compiles")

LONG = TINY | {"generations": 60, "validation.every": 5}


@pytest.fixture(scope="module")
def whole():
    return cs.evolve(Level(), **LONG)


def test_every_row_arrives_and_true_ends_the_run_there(whole, tmp_path):
    rows = []

    def log(row):
        rows.append(row)
        return np.int32(row["generation"]) == 37

    stopped = cs.evolve(Level(), on_generation=log, out=tmp_path, **LONG)
    assert rows == whole.history[:37].to_dict("records")
    assert stopped.evaluation == cs.evolve(Level(), **LONG | {"generations": 37}).evaluation
    assert cs.load(tmp_path).evaluation == stopped.evaluation
    # What a logger returns, such as a count of characters, does not stop it.
    resumed = cs.resume(tmp_path, on_generation=lambda row: rows.append(row) or 12)
    assert rows == whole.history.to_dict("records")
    pd.testing.assert_frame_equal(resumed.history, whole.history, check_exact=True)


def test_a_run_stops_at_the_first_champion_that_is_good_enough(whole):
    errors = whole.history["champion_error"]
    target = float(errors[30])
    result = cs.evolve(Level(), stop_at_error=target, **LONG)
    assert len(result.history) == (errors > target).sum() + 1 <= 30
    for name, value in {"stop_at_error": "0.1", "on_generation": "log.csv"}.items():
        with pytest.raises(cs.InputError, match=f"{name} must be"):
            cs.evolve(Level(), **{name: value})


def test_a_bar_shows_only_where_somebody_watches(capsys, monkeypatch):
    def shown(**options):
        cs.evolve(Level(), **LONG, **options)
        return capsys.readouterr()

    assert shown() == ("", "")
    monkeypatch.setattr(progress, "Console", lambda **x: Console(force_terminal=True, **x))
    assert "60/60" in shown().err
    assert shown(on_progress=False) == ("", "")


def test_a_notebook_gets_one_cell_that_is_updated(monkeypatch):
    class Cell(list):
        update = list.append

        def __bool__(self):
            return True

    cell = Cell()
    monkeypatch.setattr(progress, "Console", lambda **x: Console(force_jupyter=True, **x))
    monkeypatch.setattr("IPython.display.display", lambda *args, **options: cell)
    cs.evolve(Level(), **LONG)
    assert "60/60" in cell[-1]._repr_mimebundle_((), ())["text/html"]


def test_a_sweep_loads_as_its_table_and_its_runs_go_on(tmp_path):
    stages = [{"generations": 30}, {"generations": 35, "set": {"steps": 10}}, {}]
    shaping = {"on_success": {"bonus": 0.5}, "limit": {"bonus": 100.0}, "success": -10}
    settings = LONG | {"stages": stages, "shaping": shaping}
    table = cs.sweep(
        Level(), {"module_name": ["=1+1"]}, seeds=1, out=tmp_path / "sweep", **settings
    )
    loaded = cs.load(tmp_path / "sweep")
    pd.testing.assert_frame_equal(loaded, table, rtol=1e-12)
    with pytest.raises(cs.InputError, match="column `champion`"):
        cs.evaluate(tmp_path / "sweep")

    before = cs.load(loaded["champion"][0])
    after = cs.resume(loaded["champion"][0], generations=70, out=tmp_path / "longer")
    pd.testing.assert_frame_equal(after.history[:60], before.history)
    assert after.history["stage"][60:].tolist() == [1] * 5 + [2] * 5
    assert after.history["successes"].tolist() == list(range(1, 71))
    assert after.provenance["validation_error"] <= before.provenance["validation_error"] + 1e-6
    assert len(cs.resume(tmp_path / "longer", generations=71).history) == 71
    with pytest.raises(cs.InputError, match="no history to continue"):
        cs.resume("pretrained:stroke-up")
