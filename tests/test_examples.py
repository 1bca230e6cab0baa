"""The examples and the manual's code, as written, but with every run cut short."""

import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

import ctrnn_synergies as cs
from ctrnn_synergies.rollout import resolve_engine
from ctrnn_synergies.studies import presets, sweeps
from ctrnn_synergies.studies.comparison import budgets

pytestmark = pytest.mark.usefixtures("quick_compiles")

ROOT = Path(__file__).parents[1]
GENERATIONS, BUDGET = 2, 3e6
PAGES = [
    pytest.param(page, id=page.name, marks=[pytest.mark.slow] * (page.stem == "comparison"))
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in page.read_text()
]


@pytest.fixture(autouse=True)
def small(monkeypatch, tmp_path):
    build_recipe = presets.build_recipe

    def short(*args, **options):
        return cs.configure(build_recipe(*args, **options), {"generations": GENERATIONS})

    for home in (presets, sweeps):
        monkeypatch.setattr(home, "build_recipe", short)
    monkeypatch.setattr(budgets, "budget_for", lambda *args, **options: BUDGET)
    monkeypatch.chdir(tmp_path)


def example(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")


def test_first_stroke():
    assert len(example("first_stroke")["result"].history) == GENERATIONS
    assert len(cs.read_network("runs/first-stroke/up.ns").trailing) == 5


def test_two_stages():
    modules = cs.load(example("two_stages")["diagonal"].folder).controller.modules
    assert sorted(modules) == ["coordinator", "left", "up"]
    evolved = cs.load("runs/two-stages/up").controller.modules["up"]
    np.testing.assert_array_equal(modules["up"].numbers.weights, evolved.numbers.weights)


def test_sweep_constants():
    assert example("sweep_constants")["table"]["fitness.k"].tolist() == [10, 10, 1000, 1000]


@pytest.mark.slow
def test_compare_architectures_is_fair():
    table, summary, contrasts, folder = example("compare_architectures")["comparison"]
    assert (len(table), len(summary), len(contrasts)) == (28, 7, 21)
    assert table["steps"].between(0.8 * BUDGET, BUDGET).all()
    assert table["parameters"].between(0.95 * 600, 1.05 * 600).all()
    assert np.isfinite(table[["error", "mutational_damage", "adapted_error"]]).all(axis=None)
    champions = [cs.load(path) for path in table.query("seed == 0")["champion"]]
    assert [len(champion.evolved_modules) for champion in champions] == [1, 1, 5, 1, 1, 1, 1]
    assert len({frozenset(champion.controller.sensors) for champion in champions}) == 1
    assert len({champion.recipe.experiment.optimiser.name for champion in champions}) == 1
    assert champions[4].history["stage"].max() > champions[3].history["stage"].max()
    assert (folder / "comparison.png").exists()


def test_own_body():
    result = example("own_body")["result"]
    assert (resolve_engine(result.task, "auto"), result.evaluation["diverged"]) == ("fused", 0)


def test_notebook():
    cells = example("notebook")
    assert (len(cells["table"]), resolve_engine(cells["result"].task, "auto")) == (201, "fused")


def test_a_plastic_champion_of_swapped_motors_scores_the_same_after_loading(monkeypatch):
    def one_run(task, grid, **options):
        return sweeps.sweep(
            task, {key: x[1:2] for key, x in grid.items()}, **options | {"seeds": 1}
        )

    monkeypatch.setattr(cs, "sweep", one_run)
    names = example("swapped_motors")
    table = cs.load("runs/swapped")
    champion = cs.load(table["champion"][0], task=names["Swapped"]())
    assert type(champion.controller.modules["brain"]) is cs.Plastic
    assert cs.evaluate(champion, trials=64)["error"] == names["table"]["error"][0]


def test_map_of_gaits():
    code = (ROOT / "examples" / "map_of_gaits.py").read_text()
    Path("short.py").write_text(re.sub(r"ROUNDS = \d+", "ROUNDS = 3", code))
    archive = runpy.run_path("short.py")["archive"]
    assert archive.stats.num_elites > 5
    speed = cs.load("fastest.npz").evaluation["fitness"]
    assert speed == pytest.approx(archive.stats.obj_max, abs=0.02)
    assert Path("gaits.png").exists()


def test_pure_steps():
    best = example("pure_steps")["best"]
    assert best[-10:].mean() > best[:10].mean()


@pytest.mark.parametrize("page", PAGES)
def test_the_code_in_the_manual_runs(page):
    shutil.copy(ROOT / "examples" / "cart_pole.xml", ".")
    blocks = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    Path("page.py").write_text("\n".join(blocks))
    assert "cs" in runpy.run_path("page.py", run_name="__main__")
