"""What a sweep does so that the host does not hold a GPU back, and loses nothing by it."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import processes
import pytest
from comparison import assert_trees_close
from toy_task import Push

import ctrnn_synergies as cs
from ctrnn_synergies import devices, fuse
from ctrnn_synergies.evolution import generation, many_runs
from ctrnn_synergies.fuse.footprint import equations
from ctrnn_synergies.studies import batches, chunks, confirmation, hardware

TOY, GRID = "toy_task:Push", {"optimiser.step_size": [0.05, 0.1, 0.2]}
MANY = {"seeds": 20, "population": 8, "generations": 4}
on_cpu = pytest.mark.skipif(jax.default_backend() != "cpu", reason="exact only on the CPU")


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return cs.sweep(TOY, GRID, **MANY, out=tmp_path_factory.mktemp("large"))


def test_the_leaders_and_a_sample_are_confirmed_and_the_table_says_which(table):
    is_confirmed = table["simulator"] == "C MuJoCo"
    assert set(table["simulator"]) == {"C MuJoCo", "MJX"}
    assert 16 <= is_confirmed.sum() <= 32
    assert is_confirmed[table["rank"] <= 8].all()
    assert is_confirmed[table["rank"] > 30].any()
    for row in table.groupby("simulator").head(2).itertuples():
        assert cs.load(row.champion).evaluation["simulator"] == row.simulator
        error = cs.evaluate(row.champion, trials=64)["error"]
        assert row.error == pytest.approx(error, rel=1e-3 if row.simulator == "MJX" else 1e-6)


def test_all_can_be_confirmed_later_with_no_run_repeated(table, tmp_path, monkeypatch):
    first = cs.sweep(TOY, GRID, **MANY, out=tmp_path, runs_per_chunk=7)
    assert first["simulator"].tolist() == table["simulator"].tolist()
    monkeypatch.setattr(batches._Work, "search", None)
    whole = cs.sweep(TOY, GRID, **MANY, out=tmp_path, confirm_all=True)
    assert set(whole["simulator"]) == {"C MuJoCo"}
    np.testing.assert_allclose(whole["error"], first["error"], rtol=1e-3)
    history = cs.load(whole["champion"][0]).history
    assert history["generation"].tolist() == [1, 2, 3, 4]


@cs.settings
class Flattered(Push):
    """Its error in float32, as MJX gives it, is the reverse of that in float64 C MuJoCo."""

    def score(self, trial, state, tally):
        score = super().score(trial, state, tally)
        return score._replace(error=score.error if tally.dtype == float else 2 - score.error)


def test_all_are_confirmed_when_the_simulators_disagree_about_the_leader(tmp_path):
    table = cs.sweep(Flattered(), **MANY | {"seeds": 40}, out=tmp_path)
    assert set(table["simulator"]) == {"C MuJoCo"}
    np.testing.assert_allclose(table["error"], table["gap"])


@pytest.mark.parametrize(
    ("confirmed", "expected"),
    [
        ({"a": 1.1, "b": 1.9, "f": 6.1}, ""),
        ({"a": 1.0, "b": 2.0, "f": np.nan}, ""),  # a poor run is worse still
        ({"a": 2.00001, "b": 2.0, "f": 6.0}, ""),  # a tie
        ({"a": 2.1, "b": 2.0, "f": 6.0}, "cde"),  # another run leads
        ({"a": np.nan, "b": 2.0, "f": 6.0}, "cde"),
        ({"a": 1.0, "b": 9.0, "c": 9.0}, "def"),  # another setting leads
        ({"a": 1.0, "b": 2.0, "f": 3.5}, "c"),  # so large a gain would put it first
    ],
)
def test_what_counts_as_a_disagreement(confirmed, expected):
    estimates = pd.Series([1.0, 2, 3, 4, 5, 6], list("abcdef"))
    settings = pd.Series([0, 0, 0, 1, 1, 1], estimates.index)
    assert confirmation.still_in_doubt(estimates, pd.Series(confirmed), settings) == {*expected}


LONG = {
    "population": 8,
    "generations": 4000,
    "phases": [{"at": 20, "set": {"optimiser.name": "ga"}}],
}
KILLED = f"""
import sys, time
import ctrnn_synergies as cs
from ctrnn_synergies.studies import batches
batches._SECONDS_PER_CHECKPOINT = 0
wait = lambda done, total: done > 0.4 and (print(flush=True), time.sleep(200))
cs.sweep({TOY!r}, seeds=4, settings={LONG}, out=sys.argv[1], runs_per_chunk=4, on_progress=wait)
"""


@on_cpu
def test_a_sweep_killed_inside_a_chunk_goes_on_from_its_checkpoint(tmp_path):
    killed, whole = tmp_path / "killed", tmp_path / "whole"
    process = processes.start("-c", KILLED, killed)
    assert process.stdout.readline(), process.communicate()[1]
    process.kill()
    process.communicate()
    assert [x.suffix for x in (killed / "runs").iterdir()] == [".checkpoint"]
    # A comparison repeats its finished steps first, in the same folder.
    batches.complete_all([], killed)
    seen = []
    table = cs.sweep(
        TOY, seeds=4, settings=LONG, out=killed, on_progress=lambda done, _: seen.append(done)
    )
    assert seen[0] > 0
    expected = cs.sweep(TOY, seeds=4, settings=LONG, out=whole)
    assert (killed / "results.csv").read_text() == (whole / "results.csv").read_text()
    for paths in zip(table["champion"], expected["champion"], strict=True):
        ours, theirs = map(cs.load, paths)
        pd.testing.assert_frame_equal(ours.history, theirs.history, check_exact=True)
        assert_trees_close(dict(ours.stored.champions), dict(theirs.stored.champions))
    assert {x.suffix for x in (killed / "runs").iterdir()} == {".npz"}


def test_a_damaged_checkpoint_only_costs_time(table, tmp_path):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cs.sweep(TOY, GRID, **MANY, out=tmp_path, on_progress=interrupt)
    (tmp_path / "runs" / "cut.checkpoint").write_bytes(b"PK")
    with pytest.warns(UserWarning, match="damaged, so its runs begin again"):
        again = cs.sweep(TOY, GRID, **MANY, out=tmp_path)
    assert again["error"].tolist() == table["error"].tolist()


def test_side_by_side_through_phases_and_restarts(tmp_path, monkeypatch):
    phases = [
        {"at": 2, "restart": True},
        {"at": 4, "set": {"optimiser.name": "gradient", "population": 2}},
    ]
    options = {"seeds": 3, "population": 8, "generations": 6, "phases": phases}
    options |= {"settings": {"optimiser.name": "ga"}}
    apart = cs.sweep(TOY, **options, out=tmp_path / "apart")
    monkeypatch.setattr(many_runs, "side_by_side", lambda: True)
    together = cs.sweep(TOY, **options, out=tmp_path / "together", runs_per_chunk=2)
    np.testing.assert_allclose(together["error"], apart["error"], rtol=1e-2)


def test_random_keys_pass_through_a_batch():
    rows = [(jax.random.key(n), {"x": float(n)}) for n in range(3)]
    function = jax.jit(lambda key, table, shared: (jax.random.fold_in(key, 1), table["x"] + shared))
    results, _ = many_runs.Team(4).run(function, rows, 0.5)
    for number, (key, x) in enumerate(results):
        assert (key, x) == (jax.random.fold_in(rows[number][0], 1), number + 0.5)


def outside_branches(jaxpr):
    """The names of the operations that run in every generation."""
    inside = [
        y.primitive.name
        for x in equations(jaxpr)
        if x.primitive.name == "cond" and "branches_platforms" not in x.params
        for branch in x.params["branches"]
        for y in equations(branch)
    ]
    counts = pd.Series([x.primitive.name for x in equations(jaxpr)]).value_counts()
    return counts.sub(pd.Series(inside).value_counts(), fill_value=0)


@pytest.mark.parametrize("optimiser", ["ga", "gradient", "CMA_ES"])
def test_rare_steps_stay_rare_when_runs_go_side_by_side(optimiser):
    experiment = cs.make_recipe(TOY, settings={"optimiser.name": optimiser}).experiment
    keys = jax.random.split(jax.random.key(0), 3)
    experiments = jax.tree.map(lambda x: jnp.stack([x] * 3), experiment)
    states = jax.vmap(generation.init)(keys, experiments)
    counts = outside_branches(jax.make_jaxpr(jax.vmap(generation.step))(keys, states, experiments))
    assert (counts["fused"], counts.get("eigh", 0)) == (1, 0)


def test_chunks_shrink_with_the_memory_and_with_the_kernels_scratch(monkeypatch):
    def fitting(steps, memory):
        monkeypatch.setattr(devices, "memory_bytes", lambda: memory)
        settings = {"optimiser.name": "gradient", "steps": steps, "population": 64}
        return chunks.runs_that_fit(cs.make_recipe(TOY, settings=settings))

    short, long, roomy = fitting(1000, 2**30), fitting(10_000, 2**30), fitting(10_000, 2**32)
    assert 1 < long < short / 5
    assert 4 * long <= roomy <= 4 * long + 4


def test_a_hidden_cpu_is_refused_before_anything_runs(monkeypatch):
    monkeypatch.setattr(type(jax.config), "values", {**jax.config.values, "jax_platforms": "cuda"})
    with pytest.raises(cs.InputError, match="JAX_PLATFORMS=cuda,cpu"):
        cs.evolve(TOY)


@dataclasses.dataclass(frozen=True)
class Card:
    platform: str = "gpu"


@pytest.mark.parametrize(
    ("rollouts", "uses_c_mujoco", "platform"),
    [(120, False, "cpu"), (12_000, False, "gpu"), (12_000, True, "cpu")],
)
def test_the_faster_device_is_chosen(rollouts, uses_c_mujoco, platform, monkeypatch):
    monkeypatch.setattr(devices, "current", Card)
    monkeypatch.setattr(fuse, "break_even_lanes", lambda card: 500)
    with jax.default_device(None):
        assert hardware._faster_device(rollouts, uses_c_mujoco).platform == platform
    with jax.default_device(devices.host()):  # the caller's choice stands
        assert hardware._faster_device(rollouts, uses_c_mujoco).platform == "gpu"
