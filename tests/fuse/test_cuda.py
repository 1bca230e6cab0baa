"""The CUDA kernel without a GPU, and on one where there is one."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from comparison import assert_trees_close
from jax.extend.mlir import ir
from ptxas import assemble, find_ptxas

from ctrnn_synergies import Arm, Stroke, Trials, configure, rollout
from ctrnn_synergies.fuse import (
    cpu,
    cuda,
    fuse,
    operation,
    probe,
    tiles,
)
from ctrnn_synergies.fuse.program import build_program, pack

pytestmark = pytest.mark.usefixtures("quick_compiles")

HOST = jax.devices("cpu")[0]


def run_threads_on_host(program, buffers):
    """Each block's threads one after another, with the very code that a GPU thread runs."""
    function, thread_code = cuda.thread_function(program)
    block_code = f"""br label %first
first:
br label %thread
thread:
%lane = phi i64 [0, %first], [%next, %thread]
{thread_code}
%next = add i64 %lane, 1
%more = icmp ult i64 %next, {cuda.BLOCK_THREADS}
br i1 %more, label %thread, label %done
done:"""
    return cpu.run_on_host(function, block_code, buffers, max_workers=None)


@functools.cache
def arm_rollouts():
    """The program of a rollout with pen contact, and buffers for 40 short trials."""
    times = {"min_steps": 90, "max_steps": 120, "min_onset": 9, "min_duration": 40, "min_tail": 9}
    task = configure(Stroke(body=Arm(pen_contact=True)), {"trials": times})
    loop = rollout.engines.on_engine("xla", rollout.closed_loop.run)

    def episode(trials):
        controller = task.controller.decode(task.controller.random_genome(trials.key))
        return rollout.trials.episode_of(task, controller, trials)._replace(key=None)

    episodes = jax.jit(jax.vmap(episode))(Trials.draw(task.training_trial, jax.random.key(0), 40))
    leaves, tree = jax.tree.flatten(episodes)
    jaxpr = jax.make_jaxpr(lambda *xs: loop(tree.unflatten(xs)).score.metrics["tracking_error"])
    program = build_program(jaxpr(*(x[0] for x in leaves)))
    return program, jax.device_put(
        jax.vmap(lambda *xs: pack(xs, program.input_slots))(*leaves), HOST
    )


@functools.cache
def program_with_scratch():
    def function(xs, flag):
        sums = jax.lax.scan(lambda total, x: (total + x, total), 0.0, xs)[1]
        return jax.lax.scan(lambda total, x: (total / 2 + x, None), 0.0, sums[::-1])[0], ~flag

    return build_program(jax.make_jaxpr(function)(jnp.ones(1200), True))


@functools.cache
def program_with_a_copy():
    return build_program(
        jax.make_jaxpr(lambda w, x: x @ w.at[3, 5].set(0))(jnp.eye(40), jnp.ones(40))
    )


def all_programs():
    return arm_rollouts()[0], program_with_scratch(), program_with_a_copy()


def test_the_scalar_form_of_a_rollout_matches_xla():
    program, buffers = arm_rollouts()
    threads = jax.jit(functools.partial(run_threads_on_host, program))(buffers)
    expected = jax.jit(functools.partial(operation.run_with_xla, program))(buffers)
    assert_trees_close(threads, expected, atol=2e-3)
    assert np.median(abs(threads[0] - expected[0])) < 1e-5


def test_lanes_take_turns_when_their_scratch_would_not_fit():
    program, rng = program_with_scratch(), np.random.default_rng(0)
    buffers = [rng.random((70, 1200), np.float32), rng.random((70, 1)) < 0.5]
    function, sizes = cuda.lane_function(program), []

    def launch(shapes, inputs):
        sizes.append(shapes[-1].size)
        lanes = [x.swapaxes(1, 2).reshape(-1, x.shape[1]) for x in inputs]
        outputs = run_threads_on_host(program, lanes)
        return [*(x.reshape(-1, 32, x.shape[1]).swapaxes(1, 2) for x in outputs), None]

    limit = 40 * function.scratch_bytes
    with jax.default_device(HOST):
        in_waves = tiles.run_in_waves(function, launch, buffers, limit)
        assert_trees_close(in_waves, run_threads_on_host(program, buffers))
    assert 0 < max(sizes) <= limit


def test_sorting_lanes_by_effort_leaves_each_result_in_its_place(monkeypatch):
    program, seen = probe.program(), []
    buffers = probe.buffers(np.random.default_rng(0).integers(1, 50, 100))
    monkeypatch.setattr(cuda, "LANES_THAT_START_AT_ONCE", 10)
    monkeypatch.setattr(cuda, "run", lambda *x: seen.append(x[1][1]) or run_threads_on_host(*x))
    with jax.default_device(HOST):
        got = operation._on_cuda(*map(jnp.asarray, (*buffers, buffers[1])), program=program)
        assert_trees_close(got, run_threads_on_host(program, buffers))
    assert seen[0].ravel().tolist() == sorted(buffers[1].ravel(), reverse=True)


@pytest.mark.skipif(not find_ptxas(), reason="ptxas is not installed")
@pytest.mark.parametrize("gpu", ["sm_75", "sm_90"])
def test_the_ptx_assembles(gpu, tmp_path):
    for program in all_programs():
        name, ptx = cuda.compile_ptx(*cuda.thread_function(program))
        assert f"Compiling entry function '{name}'" in assemble(ptx, gpu, tmp_path)
        assert "call" not in ptx  # nothing is left for a maths library to supply


def test_lowering_for_cuda_hands_xla_a_launch_that_it_can_parse():
    traced = jax.jit(jax.vmap(fuse(lambda x: jnp.sin(x)))).trace(jnp.ones(70))
    module = traced.lower(lowering_platforms=("cuda",)).compiler_ir()
    calls = []

    def visit(operation):
        calls.extend([operation] * (operation.name == "stablehlo.custom_call"))
        return ir.WalkResult.ADVANCE

    module.operation.walk(visit)
    (call,) = calls
    assert call.attributes["call_target_name"].value == "__gpu$xla.gpu.ptx"
    launch = ir.Attribute.parse(call.attributes["backend_config"].value, module.context)
    assert (launch["grid_x"].value, launch["block_x"].value) == (3, 32)
    ptx = launch["kernel_data"].value
    assert f".entry {launch['name'].value}(" in ptx
    assert ptx.count(".param .u64") == len(call.operands) + len(call.results)


@pytest.mark.skipif(jax.default_backend() != "gpu", reason="needs a GPU")
def test_the_kernel_matches_xla_on_this_gpu():
    program, buffers = arm_rollouts()
    expected = jax.jit(functools.partial(operation.run_with_xla, program))(buffers)
    got = operation.run_kernel(program, jax.device_put(buffers, jax.devices()[0]))
    assert got[0].device.platform == "gpu"
    assert np.median(abs(np.asarray(got[0]) - np.asarray(expected[0]))) < 1e-5
