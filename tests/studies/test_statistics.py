import numpy as np
import pytest

from ctrnn_synergies.studies import statistics

# Each draws errors, and has a known median. Runs often fall into two camps, or diverge.
DISTRIBUTIONS = {
    "normal": (lambda rng, shape: rng.normal(size=shape), 0),
    "skewed": (lambda rng, shape: rng.lognormal(0, 2, shape), 1),
    "two camps": (lambda rng, shape: rng.random(shape) + 50 * (rng.random(shape) < 0.375), 0.8),
    "diverging": (
        lambda rng, shape: np.where(rng.random(shape) < 0.2, np.nan, rng.random(shape)),
        0.625,
    ),
}


def test_the_median_ranks_divergence_last():
    assert statistics.median([0, 1, 2, 3, 4, 900, np.nan]) == (3, 0, np.inf, "95%")
    assert statistics.median(np.arange(12)) == (5.5, 2, 9, "95%")


@pytest.mark.parametrize("seeds", [1, 3, 5, 6, 8, 12, 30])
@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_what_is_labelled_95_percent_covers_the_truth_and_the_rest_is_the_range(name, seeds):
    draw, truth = DISTRIBUTIONS[name]
    samples = draw(np.random.default_rng(seeds), (seeds, 4000))
    _, low, high, interval = statistics.median(samples)
    assert interval == ("95%" if seeds >= 6 else "range")
    if interval == "95%":
        assert np.mean((low <= truth) & (truth <= high)) >= 0.94
    else:
        ordered = np.sort(np.where(np.isnan(samples), np.inf, samples), axis=0)
        np.testing.assert_array_equal([low, high], ordered[[0, -1]])


@pytest.mark.parametrize("seeds", [3, 5, 12])
def test_a_success_rates_interval_covers_every_true_rate(seeds):
    by_count = [statistics.success_rate(np.arange(seeds) < n) for n in range(seeds + 1)]
    assert {x.interval for x in by_count} == {"95%"}
    low, high = np.array([x[1:3] for x in by_count]).T
    rates = np.linspace(0.02, 0.98, 25)
    counts = np.random.default_rng(0).binomial(seeds, rates, (4000, len(rates)))
    assert ((low[counts] <= rates) & (rates <= high[counts])).mean(axis=0).min() >= 0.94


def test_a_mean_comes_with_the_range():
    assert statistics.mean([1, 2, 9]) == (4, 1, 9, "range")


def test_failed_runs_are_censored():
    costs, succeeded = [1, 2, 3, 4], np.array([True, False, True, False])
    assert statistics.expected_cost(costs, succeeded) == 5
    assert statistics.expected_cost(costs, [False] * 4) == np.inf
    _, chances = statistics.cost_distribution(costs, succeeded)
    np.testing.assert_allclose(chances, [0.25, 0.25, 1 - 0.75 / 2, 1 - 0.75 / 2])


def test_contrast_and_holm():
    assert statistics.contrast([1, 2, 3], [4, 5, np.nan]) == pytest.approx((1, 2 / 20))
    assert statistics.contrast([1, 4], [2, 3])[0] == 0.5
    np.testing.assert_allclose(statistics.holm([0.04, 0.01, 0.03]), [0.06, 0.03, 0.06])
