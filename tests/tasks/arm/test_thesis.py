"""`reproduce thesis`, on a few of its rows. The whole takes minutes."""

import pytest

import ctrnn_synergies as cs
from ctrnn_synergies.studies import runs
from ctrnn_synergies.tasks.arm.thesis import figures, module_sets, report, rotation, tables

pytestmark = pytest.mark.usefixtures("quick_compiles")


@pytest.fixture(scope="module")
def shipped():
    return module_sets.shipped_module_sets()


def test_every_row_can_be_module_set(shipped):
    assert {row.table for row in tables.ROWS} == set(tables.TITLES) == set(range(1, 7))
    assert all(tables.setup_for(row, shipped[module_sets.BEST]) for row in tables.ROWS)


def test_the_report_sets_our_figures_beside_the_published(shipped, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "evolved_module_set", lambda *_: shipped[module_sets.DRY])
    monkeypatch.setattr(tables, "ROWS", [tables.ROWS[2], tables.ROWS[12]])
    monkeypatch.setattr(figures, "all_figures", lambda _, turned: [(9, figures._rotation(turned))])
    table = cs.reproduce_thesis(tmp_path).set_index(["case", "metric"])
    line = table.loc["L", "angle_error"]
    assert line["published"] == 0.4128
    assert max(line[module_sets.DRY], line[module_sets.BEST]) < 0.2
    written = (tmp_path / "report.md").read_text()
    assert "| L | angle_error | 0.413 |" in written
    assert "0.000 with no pen friction" in written
    assert (tmp_path / "figure-09.png").exists()


def test_only_pyramidal_friction_knows_the_worlds_axes(shipped):
    turned = rotation.compare_frictions(
        shipped[module_sets.DRY].setup(cs.Stroke(direction="left"), "L")
    )
    assert turned["pyramidal friction"].difference > 0.01
    assert max(turned["elliptic friction"].difference, turned["no pen friction"].difference) < 1e-3


def test_finished_work_is_loaded_and_other_work_is_not_mixed_in(tmp_path):
    recipe = cs.make_recipe("toy_task:Push", settings={"population": 16, "generations": 2})
    assert runs.complete(recipe, tmp_path).evaluation is not None
    stamp = (tmp_path / "champion.npz").stat().st_mtime_ns
    assert len(runs.complete(recipe, tmp_path).history) == 2
    assert (tmp_path / "champion.npz").stat().st_mtime_ns == stamp
    with pytest.raises(cs.InputError, match="generations = 2, not 3"):
        runs.complete(cs.configure(recipe, {"generations": 3}), tmp_path)
