import os
import subprocess
import sys
import warnings

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from comparison import assert_trees_close
from jax import lax

from ctrnn_synergies.fuse import (
    CannotFuseError,
    FallbackWarning,
    cache,
    cpu,
    device_check,
    fuse,
    placement,
)


def decay(rate, steps):
    return lax.fori_loop(0, steps, lambda _, x: x * jnp.exp(-rate), 1.0)


RATES, STEPS = np.linspace(0.1, 1, 5, dtype=np.float32), np.arange(7, dtype=np.int32)
EXPECTED = np.exp(-np.outer(RATES, STEPS))


def test_runs_alone_and_under_nested_vmap_and_scan():
    fused = fuse(decay)
    row = jax.vmap(fused, (None, 0))
    np.testing.assert_allclose(fused(0.5, 2), np.exp(-1), rtol=1e-6)
    np.testing.assert_allclose(jax.vmap(row, (0, None))(RATES, STEPS), EXPECTED, rtol=1e-5)
    np.testing.assert_allclose(lax.map(lambda r: row(r, STEPS), RATES), EXPECTED, rtol=1e-5)
    assert row(0.5, STEPS[:0]).shape == (0,)


def test_runs_under_shard_map_on_four_devices():
    code = """
import jax, numpy as np
from ctrnn_synergies.fuse import fuse
power = fuse(lambda x, n: jax.lax.fori_loop(0, n, lambda _, y: y * x, 1.0))
mesh, P = jax.sharding.Mesh(jax.devices("cpu"), "lanes"), jax.sharding.PartitionSpec
run = jax.shard_map(jax.vmap(power, (None, 0)), mesh=mesh, in_specs=(P(), P("lanes")),
                    out_specs=P("lanes"))
print(mesh.size, jax.jit(run)(2.0, np.arange(8)).tolist())
"""
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "4"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed.strip() == f"4 {[2.0**n for n in range(8)]}"


def test_pytrees_and_keys_pass_through():
    def function(tree):
        key, subkey = jax.random.split(tree["key"])
        return {"key": key, "draw": jax.random.bits(subkey) + tree["offsets"][0], "none": None}

    tree = {"key": jax.random.key(3), "offsets": (np.uint32(5), jnp.zeros(0))}
    got, wanted = fuse(function)(tree), function(tree)
    assert got["draw"] == wanted["draw"]
    assert got["key"] == wanted["key"]


def test_a_lane_does_not_depend_on_its_neighbours_or_its_place():
    run = jax.jit(jax.vmap(fuse(decay)))
    rates, steps = np.linspace(0.01, 0.1, 50, dtype=np.float32), np.arange(50, dtype=np.int32)
    clean = np.asarray(run(rates, steps))
    assert_trees_close(run(rates[::-1], steps[::-1]), clean[::-1])
    rates[1::3] = np.nan
    spoilt = np.asarray(run(rates, steps))
    np.testing.assert_array_equal(spoilt, np.where(np.isnan(rates), np.nan, clean))


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lax.lgamma, "lgamma"),
        (lambda x: x.astype(jnp.bfloat16) * 2, "bfloat16"),
        (lambda x: (jax.debug.print("{}", x), x)[1], "side effects"),
        (lambda x: jnp.ones((3000, 3000)) * x, "too large"),
    ],
)
def test_an_obstacle_is_an_error_that_names_it(function, cause):
    with pytest.raises(CannotFuseError, match=cause):
        fuse(function)(1.5)


def test_an_oversized_graph_is_refused(monkeypatch):
    monkeypatch.setattr(placement, "MAX_OPERATIONS", 100)
    with pytest.raises(CannotFuseError, match="the limit is 100"):
        fuse(lambda x: jnp.sin(x))(jnp.ones(20))


def test_a_closed_over_tracer_is_refused():
    with pytest.raises(CannotFuseError, match="as an argument"):
        jax.jit(lambda a: fuse(lambda x: x * a)(2.0))(3.0)


def test_fallback_warns_once_and_gives_the_result_of_xla():
    function = fuse(lambda x: lax.digamma(x), fallback=True)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        results = [function(2.5), function(2.5), jax.jit(function)(2.5)]
    assert [warning.category for warning in caught] == [FallbackWarning]
    assert "digamma" in str(caught[0].message)
    np.testing.assert_allclose(results, lax.digamma(2.5), rtol=1e-6)


@pytest.mark.parametrize("width", [4, 8])
def test_narrower_vectors_give_the_same_results(width, monkeypatch):
    monkeypatch.setattr(cpu, "vector_width", lambda: width)
    got = jax.vmap(fuse(lambda steps: decay(0.25, steps)))(np.arange(21))
    np.testing.assert_allclose(got, np.exp(-0.25 * np.arange(21)), rtol=1e-5)


class TestCache:
    @pytest.fixture(autouse=True)
    def folder(self, tmp_path, monkeypatch):
        monkeypatch.setenv("CTRNN_SYNERGIES_CACHE", str(tmp_path))

    def test_a_kernel_is_compiled_once_for_all_processes(self, monkeypatch):
        device_check._probe_problem.cache_clear()  # so that its verdict is in this folder too
        assert fuse(lambda x: x * 1234.5)(2.0) == 2469
        code = """
from ctrnn_synergies.fuse import cpu, fuse
cpu._compile = lambda text: 1 / 0
print(fuse(lambda x: x * 1234.5)(2.0))
"""
        assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "2469.0"

    @pytest.mark.parametrize("damage", [lambda b: b[:-1], lambda b: b"", lambda b: b[:-1] + b"?"])
    def test_a_damaged_entry_is_compiled_again(self, damage, tmp_path):
        cache.cached("key", lambda: b"first")
        entry = tmp_path / "key.kernel"
        entry.write_bytes(damage(entry.read_bytes()))
        assert cache.cached("key", lambda: b"second") == b"second"
        assert cache.cached("key", lambda: b"third") == b"second"

    def test_an_unwritable_folder_only_costs_a_compile(self, tmp_path, monkeypatch):
        (tmp_path / "file").touch()
        monkeypatch.setenv("CTRNN_SYNERGIES_CACHE", str(tmp_path / "file" / "below"))
        assert cache.cached("key", lambda: b"code") == b"code"

    def test_the_key_covers_code_and_target(self):
        assert len({cache.kernel_key(code, target) for code in "ab" for target in "xy"}) == 4
