import json
import socket
import time

import jax
import numpy as np
import pandas as pd
import processes
import pytest
from comparison import assert_trees_close

import ctrnn_synergies as cs
from ctrnn_synergies.evolution import many_runs
from ctrnn_synergies.storage.tables import write_table

TOY, GRID = "toy_task:Push", {"optimiser.step_size": [0.05, 0.1, 0.2]}
SMALL = {"population": 16, "generations": 300}
CALL = f"cs.sweep({TOY!r}, {GRID}, seeds=2, settings={SMALL}, out=sys.argv[1], runs_per_chunk=%s)"
SCRIPT = "import sys, jax\n%s\nimport ctrnn_synergies as cs\n" + CALL
pytestmark = pytest.mark.skipif(jax.default_backend() != "cpu", reason="exact only on the CPU")


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return cs.sweep(TOY, GRID, seeds=2, settings=SMALL, out=tmp_path_factory.mktemp("sweep"))


def assert_same_table(folder, table):
    assert (folder / "results.csv").read_text() == (table.attrs["out"] / "results.csv").read_text()


def test_the_table_and_its_files(table):
    assert list(table.columns[:4]) == ["optimiser.step_size", "seed", "rank", "error"]
    assert table.sort_values("rank")["error"].is_monotonic_increasing
    assert (table["steps"] == 300 * 16 * 4 * 60).all()
    assert len(pd.read_csv(table.attrs["out"] / "results.csv")) == 6
    assert {"heat_maps.png", "learning.png"} <= {path.name for path in table.attrs["out"].iterdir()}
    assert cs.by_setting(table)["runs"].tolist() == [2, 2, 2]


def test_each_cell_is_the_single_run_bit_for_bit(table):
    for row in table.iloc[[0, 3, 5]].to_dict("records"):
        changes = {key: row[key] for key in ("seed", "optimiser.step_size")}
        single, cell = cs.evolve(TOY, settings=SMALL | changes), cs.load(row["champion"])
        assert_trees_close(cell.controller, single.controller)
        pd.testing.assert_frame_equal(cell.history, single.history, check_exact=True)
        assert cs.evaluate(cell, trials=64)["error"] == row["error"]


def test_a_gradient_phase_runs_in_a_sweep_as_it_does_alone(tmp_path):
    phase = {"at": 3, "set": {"optimiser.name": "gradient", "population": 2}}
    settings = SMALL | {"generations": 8, "phases": [phase]}
    [champion] = cs.sweep(TOY, seeds=1, settings=settings, out=tmp_path)["champion"]
    single = cs.evolve(TOY, settings=settings)
    pd.testing.assert_frame_equal(cs.load(champion).history, single.history, check_exact=True)


def test_other_values_of_the_same_shape_compile_nothing(table, compilations, tmp_path):
    with compilations() as seen:
        steps = {"optimiser.step_size": (0.01, 1)}
        other = cs.sweep(TOY, sample=steps, samples=6, seeds=1, settings=SMALL, out=tmp_path)
    assert seen == []
    assert other["optimiser.step_size"].between(0.01, 1).all()
    assert other["optimiser.step_size"].nunique() == 6


def test_a_sweep_that_was_killed_gives_the_same_table(table, tmp_path):
    process = processes.start("-c", SCRIPT % ("", None), tmp_path)
    while process.poll() is None and not list(tmp_path.glob("runs/*.npz")):
        time.sleep(0.005)
    process.kill()
    process.communicate()
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("runs/*.npz")}
    assert 0 < len(kept) < 6
    cs.sweep(TOY, GRID, seeds=2, settings=SMALL, out=tmp_path)
    assert_same_table(tmp_path, table)
    assert kept == {path: path.stat().st_mtime_ns for path in kept}


def test_four_devices_give_the_same_table(table, tmp_path):
    script = SCRIPT % ("assert jax.device_count() == 4", None)
    processes.finish(processes.start("-c", script, tmp_path, JAX_NUM_CPU_DEVICES="4"))
    assert_same_table(tmp_path, table)


def test_two_processes_give_the_same_table(table, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    arguments = f"{address!r}, 2, int(sys.argv[2]), coordinator_bind_address={address!r}"
    join = f"jax.distributed.initialize({arguments})"
    pair = [processes.start("-c", SCRIPT % (join, 4), tmp_path, number) for number in (0, 1)]
    try:
        for process in reversed(pair):  # if the second fails, the first would wait for it
            processes.finish(process)
    finally:
        pair[0].kill()
    assert_same_table(tmp_path, table)


def test_runs_side_by_side_as_on_a_gpu(table, tmp_path, monkeypatch):
    monkeypatch.setattr(many_runs, "side_by_side", lambda: True)
    together = cs.sweep(TOY, GRID, seeds=2, settings=SMALL, out=tmp_path)
    for ours, theirs in zip(together["champion"], table["champion"], strict=True):
        first, second = (cs.load(path).history["best_fitness"] for path in (ours, theirs))
        assert first[0] == pytest.approx(second[0], abs=1e-5)
    assert together["error"].median() < 2 * table["error"].max()


def test_shapes_are_grouped_and_a_sweep_can_grow_but_not_be_replaced(tmp_path):
    def run(grid, seeds):
        return cs.sweep(TOY, grid, seeds=seeds, preset="thesis", generations=3, out=tmp_path)

    grid = {"population": [4, 6], "aggregator.rule": ["mean", "worst"]}
    first = run(grid, 1)
    assert first["steps"].tolist() == [3 * size * 4 * 60 for size in (4, 4, 6, 6)]
    assert run(grid, 2).query("seed == 0")["champion"].tolist() == first["champion"].tolist()
    with pytest.raises(cs.InputError, match="runs that this one lacks"):
        run({"population": [5]}, 2)
    assert len(json.loads((tmp_path / "sweep.json").read_text())["runs"]) == 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": {"bonsu": [1]}}, "Did you mean bonus"),
        ({"grid": {"bonus": [1, np.nan]}}, "bonus = nan"),
        ({"grid": {"bonus": []}}, "one or more values"),
        ({"grid": {"bonus": [1, 1.0]}}, "each of them once"),
        ({"grid": {"seed": [1, 2]}}, "seed is varied twice"),
        ({"sample": {"bonus": (2, 1)}}, "a low and a high"),
        ({"seeds": 10**9}, "1 to 100,000 runs"),
    ],
)
def test_a_bad_sweep_is_refused_before_it_starts(options, message, tmp_path):
    with pytest.raises(cs.InputError, match=message):
        cs.sweep(TOY, **options, out=tmp_path)
    assert not list(tmp_path.iterdir())


def test_text_in_a_table_stays_text(tmp_path):
    write_table(tmp_path / "t.csv", pd.DataFrame({"=a": ["=1+1", "fine"], "b": [-1.5, 2]}))
    assert (tmp_path / "t.csv").read_text().split() == ["'=a,b", "'=1+1,-1.5", "fine,2.0"]
