import numpy as np
import pandas as pd
import pytest
from toy_task import Push, Steer

import ctrnn_synergies as cs
from ctrnn_synergies.studies.comparison import arms, budgets, curves, report, tuning
from ctrnn_synergies.studies.presets import build_recipe

pytestmark = pytest.mark.usefixtures("quick_compiles")

BUDGET = 2e5
ARMS = [
    "modular, stage one charged",
    "modular, stage one shared",
    "modular, all at once",
    "monolithic",
    "monolithic, shaped",
    "monolithic, MLP",
    "monolithic, GRU",
]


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
    assert table["arm"].unique().tolist() == ARMS
    assert table["steps"].between(0.9 * BUDGET, BUDGET).all()
    assert table["parameters"].max() <= 1.15 * table["parameters"].min()
    champions = [cs.load(path) for path in table.query("seed == 0")["champion"]]
    kinds = [[x.kind for x in champion.evolved_modules.values()] for champion in champions]
    assert kinds == [["ctrnn"]] * 2 + [["ctrnn"] * 2] + [["ctrnn"]] * 2 + [["mlp"], ["gru"]]
    assert all(champion.controller.sensors == {"offset"} for champion in champions)
    assert all("push" in champion.controller.outputs for champion in champions)
    charged, shared, at_once, _, shaped = (champion.history for champion in champions[:5])
    assert len(charged) < len(shared) < len(at_once)
    assert shaped["stage"].unique().tolist() == [0, 1]


def test_each_search_runs_with_the_tuning_that_suited_it(comparison):
    tries = pd.read_csv(comparison.folder / "tuning.csv")
    assert (tries["search"].value_counts() == len(tuning.TUNINGS)).all()
    assert not tries["seed"].isin(comparison.runs["seed"]).any()
    best = tries.loc[tries.groupby("search")["error"].idxmin()].set_index("search")["tuning"]
    searches = ["coordinator"] * 2 + [ARMS[2]] + ["monolithic"] * 2 + ARMS[5:]
    assert comparison.runs.query("seed == 0")["tuning"].tolist() == best[searches].tolist()
    stored = [cs.load(path).provenance for path in comparison.folder.glob("runs/seed-0-*")]
    [stage_one] = [run["settings"] for run in stored if run["task"].endswith(":Push")]
    assert stage_one["network.initial_spread"] == best.drop(searches).item()


def test_coordinators_are_tuned_on_the_best_synergies(comparison):
    runs = [cs.load(x) for x in comparison.folder.glob(f"runs/seed-{tuning.spare_seed(0)}-*")]
    firsts = [x for x in runs if [*x.evolved_modules] == ["pusher"]]
    best = min(firsts, key=lambda x: x.provenance["validation_error"])
    finished = best.controller.modules["pusher"]
    synergies = [x.controller.modules["pusher"] for x in runs if [*x.evolved_modules] == ["guide"]]
    assert len(synergies) == len(tuning.TUNINGS)
    for synergy in synergies:
        np.testing.assert_array_equal(synergy.numbers.weights, finished.numbers.weights)


def test_curves_span_two_decades_and_begin_after_stage_one(comparison):
    by_arm = dict(iter(comparison.curves.groupby("arm")))
    for arm, curve in by_arm.items():
        assert curve["steps"].iloc[[0, -1]].tolist() == [BUDGET / 100, BUDGET]
        errors = comparison.runs.set_index("arm").loc[arm, "error"]
        last = curve.iloc[-1][["error_low", "error", "error_high"]].tolist()
        assert last == pytest.approx([errors.min(), errors.median(), errors.max()])
        assert set(curve["interval"]) == {"range"}
    starts = [by_arm[arm].dropna()["steps"].min() / BUDGET for arm in ARMS[:3]]
    assert starts == pytest.approx([2 / 3, 2 / 9, 0], abs=0.1)


def test_the_report(comparison):
    table, summary, contrasts, folder = comparison
    assert np.isfinite(table[["error", "mutational_damage", "adapted_error"]]).all(axis=None)
    assert table["success"].equals(table["error"] <= 0.4)
    assert (
        summary["success_rate"].tolist()
        == table.groupby("arm", sort=False)["success"].mean().tolist()
    )
    assert len(contrasts) == 21
    assert (contrasts["p_holm"] >= contrasts["p"]).all()
    assert (folder / "comparison.png").exists()


def test_repeating_it_evolves_nothing_again(comparison):
    stamps = {path: path.stat().st_mtime_ns for path in comparison.folder.glob("runs/*")}
    pd.testing.assert_frame_equal(compare(comparison.folder).runs, comparison.runs)
    assert stamps == {path: path.stat().st_mtime_ns for path in comparison.folder.glob("runs/*")}


def report_on(errors_by_arm, threshold):
    """The verdict on made-up runs, whose errors fall in a straight line from a first one."""
    rows = [
        {"arm": arm, "first": first, "error": last + seed / 1000, "cost": 1}
        for arm, (first, last) in errors_by_arm.items()
        for seed in range(8)
    ]
    table = pd.DataFrame(rows).eval(f"success = error <= {threshold}")
    errors = np.linspace(table["first"], table["error"], 5, axis=1)
    bands = curves.of_arms(table["arm"], errors, np.array([10, 20, 30, 40, 50]))
    whole = report.Comparison(table, report.summary_of(table), report.contrasts_of(table), None)
    return list(report.verdict(whole, bands, threshold))


def test_the_verdict_says_who_leads_where_and_where_curves_cross():
    lines = report_on({"hare": (0.5, 0.4), "tortoise": (0.9, 0.1)}, threshold=0.2)
    assert lines[0].startswith("'tortoise' ends with the lowest median error")
    assert "100% of its runs" in lines[0]
    assert lines[1].endswith("below 0.05: 'hare'.")
    assert lines[3:5] == ["- From 10 to 30 steps: hare", "- From 40 to 50 steps: tortoise"]
    assert lines[-1] == "- At 40 steps, 'tortoise' passes 'hare'."


def test_without_success_the_verdict_first_says_that_it_cannot_rank():
    lines = report_on({"hare": (0.5, 0.4), "tortoise": (0.9, 0.1)}, threshold=0.01)
    assert lines[0].startswith("This comparison cannot rank the arms")


@pytest.mark.parametrize("factor", [0.05, 3])
@pytest.mark.parametrize(
    ("task", "preset"), [("diagonal", "default"), ("stroke-up", "best"), ("letter", "default")]
)
def test_a_scaled_recipe_keeps_the_shares_of_its_phases_stages_and_schedule(task, preset, factor):
    whole = cs.make_recipe(task, preset=preset)
    budget = factor * budgets.cost_of(whole)
    scaled = budgets.scaled_to(whole, budget)
    assert budgets.cost_of(scaled) == pytest.approx(budget, rel=0.01)
    assert [x.at for x in scaled.phases] == [round(factor * x.at) for x in whole.phases]
    before, after = (cs.describe(x.experiments[-1]) for x in (whole, scaled))
    decay = "optimiser.decay_generations"
    assert after[decay] == round(factor * before[decay])
    for short, long in zip(after["stages"][:-1], before["stages"][:-1], strict=True):
        assert short["generations"] == round(factor * long["generations"])


@cs.settings
class Mute(Push):
    @property
    def controller(self):
        return cs.Controller(modules={"mute": cs.Module(wiring=cs.layered(["gap"], 2, ["hum"]))})


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ({"stage_one": [Mute()]}, "No module drives a motor"),
        ({"stage_one": None}, "no modules to evolve first"),
        ({"arms": ["monolithic"]}, "two or more arms"),
        ({"arms": ["monolithic", "modular"]}, "no arm 'modular'"),
        ({"arms": ["monolithic", "shaped"]}, "needs `shaping`"),
        ({"architecture": "monolithic"}, "leave out architecture"),
        ({"budget": 1e6, "generations": 5}, "Give one"),
        ({"change": {"stepz": 3}}, "stepz"),
    ],
)
def test_an_unfair_or_mistaken_comparison_is_refused_before_anything_runs(terms, cause, tmp_path):
    with pytest.raises(cs.InputError, match=cause):
        cs.compare(Steer(), **{"stage_one": [Push()]} | terms, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@cs.settings
class ManySensors(Push):
    """One unit of a GRU has more parameters than these modules."""

    @property
    def controller(self):
        inputs = [f"sensor_{n}" for n in range(12)]
        wide = cs.Module(wiring=cs.layered(inputs, 1, motors=[f"motor_{n}" for n in range(6)]))
        return cs.Controller(modules={"wide": wide})


def test_a_baseline_that_cannot_have_the_size_is_left_out_or_refused():
    recipe = build_recipe(ManySensors())
    with pytest.warns(UserWarning, match="GRU' is left out"):
        assert [arm.name for arm in arms.usual(recipe, can_shape=True)] == ARMS[:-1]
    asked = arms.chosen(["all-at-once", "gru"], can_shape=False)
    with pytest.raises(cs.InputError, match="cannot be given the same size"):
        arms.require_alike({x.name: arms.recipe_for(x, recipe).experiment.task for x in asked})
