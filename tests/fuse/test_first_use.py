"""Kernels that are broken on purpose must not be used."""

import jax
import jax.numpy as jnp
import llvmlite.binding as llvm
import numpy as np
import pytest
from toy_task import Push

import ctrnn_synergies as cs
from ctrnn_synergies import devices, rollout
from ctrnn_synergies.fuse import (
    CannotFuseError,
    FallbackWarning,
    cpu,
    cuda,
    device_check,
    fuse,
    report,
)

pytestmark = pytest.mark.usefixtures("quick_compiles")

SHORT = {"min_steps": 300, "max_steps": 400, "min_onset": 30, "min_duration": 100, "min_tail": 30}
STROKE = cs.configure(cs.Stroke(), {"trials": SHORT, "fitness.kind": "tracking"})


def forget():
    """As a new process would, which still has the disk."""
    device_check._failed.clear()
    device_check._probe_problem.cache_clear()
    report.cache_clear()


@pytest.fixture(autouse=True)
def first_use(tmp_path, monkeypatch):
    monkeypatch.setenv("CTRNN_SYNERGIES_CACHE", str(tmp_path))
    forget()
    yield
    forget()


@pytest.fixture
def breaking(monkeypatch):
    """`breaking(change)` passes the float results of every rollout's kernel through `change`."""
    target = cpu if devices.current().platform == "cpu" else cuda
    run = target.run
    assert rollout.engines.suited_to(Push(), "fused", 1) == "fused"  # this uses a kernel too
    assert device_check._probe_problem(devices.current()) is None

    def install(change):
        def broken(program, buffers):
            first, *others = run(program, buffers)
            return [change(first, program), *others]

        monkeypatch.setattr(target, "run", broken)

    return install


def zero_gradient(results, program):
    """The gradient follows the fitness, the error, the metrics and the steps, which are scalars."""
    for slot in program.output_slots:
        if slot.buffer == 0 and slot.shape:
            results = results.at[:, slot.start : slot.start + np.prod(slot.shape)].set(0)
    return results


FAULTS = {
    "swapped outputs": lambda x, _: x.at[:, :2].set(x[:, 1::-1]),
    "one wrong lane in each block": lambda x, _: x.at[5::32].set(x[4:-1:32]),
    "one lane a little off": lambda x, _: x.at[37].multiply(1.0001),
    "lanes in reverse": lambda x, _: x[::-1],
    "one result a tenth too large": lambda x, _: x.at[:, 1].multiply(1.1),
    "not a number": lambda x, _: x.at[:, 0].set(jnp.nan),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_rollout_is_caught(fault, breaking):
    breaking(FAULTS[fault])
    with pytest.raises(CannotFuseError, match="differ"):
        rollout.resolve_engine(Push(), "fused")


def test_a_fault_of_all_kernels_shows_in_the_probe(monkeypatch):
    run = cpu.run_on_host
    monkeypatch.setattr(cpu, "run_on_host", lambda *args: [-x for x in run(*args)])
    with jax.default_device(devices.host()), pytest.raises(CannotFuseError, match="differ"):
        fuse(jnp.tan)(1.0)


def test_a_zero_gradient_of_a_stroke_is_caught(breaking):
    breaking(zero_gradient)
    assert rollout.resolve_engine(STROKE, "fused") == "fused"
    with pytest.raises(CannotFuseError, match="differ from the reference"):
        rollout.resolve_engine(STROKE, "fused", horizon=400)


def test_a_sound_gradient_passes_once_and_for_all(monkeypatch):
    assert rollout.resolve_engine(STROKE, "fused", horizon=400) == "fused"
    forget()
    monkeypatch.setattr(device_check, "disagreement", None)
    assert rollout.resolve_engine(STROKE, "fused", horizon=400) == "fused"


def test_a_run_goes_on_under_xla_and_the_failure_is_remembered(breaking, monkeypatch):
    small = {"generations": 3, "population": 8}
    task = Push()
    breaking(FAULTS["swapped outputs"])
    jax.clear_caches()
    with pytest.warns(FallbackWarning, match="differ from the reference"):
        history = cs.evolve(task, **small).history
    np.testing.assert_array_equal(history, cs.evolve(task, engine="xla", **small).history)
    forget()
    monkeypatch.setattr(device_check, "disagreement", None)
    with pytest.raises(CannotFuseError, match="differ from the reference"):
        rollout.resolve_engine(task, "fused")
    jax.clear_caches()


def test_a_kernel_that_does_not_start_is_tried_again_next_time(monkeypatch):
    with monkeypatch.context() as patch, jax.default_device(devices.host()):
        patch.setattr(cpu, "run", cuda.run)
        with pytest.raises(CannotFuseError, match="did not run"):
            fuse(jnp.sin)(1.0)
    forget()
    assert fuse(jnp.sin)(1.0) == pytest.approx(np.sin(1))


def test_a_system_that_cannot_load_kernels_falls_back(monkeypatch):
    def refuse(*_, **__):
        raise RuntimeError("JITLink is unsupported on Windows.")

    monkeypatch.setattr(llvm, "create_lljit_compiler", refuse)
    monkeypatch.setattr(cpu, "_linker", cpu._linker.__wrapped__)
    with jax.default_device(devices.host()), pytest.warns(FallbackWarning, match="on Windows"):
        assert fuse(jnp.cos, fallback=True)(1.0) == pytest.approx(np.cos(1))
