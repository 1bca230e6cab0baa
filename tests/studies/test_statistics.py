import numpy as np
import pytest

from ctrnn_synergies.studies import statistics


def test_the_interquartile_mean_ignores_the_tails_and_ranks_divergence_last():
    estimate = statistics.interquartile_mean([0, 1, 2, 3, 4, 5, 900, np.nan])
    assert estimate.value == 3.5
    assert estimate.low < 3.5 < estimate.high


def test_the_interval_covers_the_truth_about_as_often_as_it_says():
    samples = np.random.default_rng(0).normal(size=(24, 200))
    _, low, high = statistics.interquartile_mean(samples)
    assert 0.9 <= np.mean((low < 0) & (high > 0)) <= 0.99


def test_success_rate():
    assert statistics.success_rate([True] * 5 + [False] * 5) == pytest.approx(
        (0.5, 0.2366, 0.7634), abs=1e-4
    )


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


def test_resampling_in_blocks_changes_no_interval(monkeypatch):
    curves = np.random.default_rng(1).random((10, 4))
    whole = statistics.interquartile_mean(curves)
    monkeypatch.setattr(statistics, "_NUMBERS_AT_ONCE", 300)
    np.testing.assert_array_equal(statistics.interquartile_mean(curves), whole)
