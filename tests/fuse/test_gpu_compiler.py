"""Whole generations through XLA's real GPU compiler and NVIDIA's assembler, with no card."""

import re

import jax
import numpy as np
import pytest
from jax.experimental import topologies
from ptxas import assemble

import ctrnn_synergies as cs
from ctrnn_synergies import fuse
from ctrnn_synergies.evolution import generation, many_runs
from ctrnn_synergies.fuse import cuda

pytestmark = pytest.mark.gpu_compiler


H100 = """
platform_name: "CUDA"
device_description_str: "NVIDIA H100"
gpu_device_info {
  cuda_compute_capability { major: 9 minor: 0 }
  core_count: 132  fpus_per_core: 128  clock_rate_ghz: 1.98
  threads_per_warp: 32  threads_per_block_limit: 1024  threads_per_core_limit: 2048
  block_dim_limit_x: 2147483647  block_dim_limit_y: 65535  block_dim_limit_z: 65535
  registers_per_core_limit: 65536  registers_per_block_limit: 65536
  shared_memory_per_block: 49152  shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472  l2_cache_size: 52428800
  device_memory_size: 85000000000  memory_bandwidth: 3350000000000
}
"""


@pytest.fixture(scope="module")
def cards():
    return topologies.get_topology_desc("", "cuda", target_config=H100, topology="1x1x4").devices


@pytest.fixture
def kernels(monkeypatch):
    """The PTX of each kernel that is handed to XLA, by name."""
    seen, compile_ptx = {}, cuda.compile_ptx

    def spy(*arguments):
        name, seen[name] = compile_ptx(*arguments)
        return name, seen[name]

    monkeypatch.setattr(cuda, "compile_ptx", spy)
    return seen


def placed(tree, sharding):
    shapes = jax.eval_shape(lambda x: x, tree)
    return jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding), shapes)


def row_of(experiment):
    key = jax.random.key(0)
    return key, generation.init(key, experiment), experiment


def require_sound(program, kernels, folder):
    launched = set(re.findall(r"fused_[0-9a-f]{40}", program.as_text()))
    assert launched == kernels.keys() != set()
    for name, ptx in kernels.items():
        assert f"Compiling entry function '{name}'" in assemble(ptx, "sm_90", folder)


@pytest.mark.parametrize(
    ("task", "preset", "phase"),
    [("stroke-up", "default", 0), ("stroke-up", "best", 1), ("fetch", "chapter", 0)],
)
def test_a_run(task, preset, phase, cards, kernels, tmp_path):
    row = row_of(cs.make_recipe(task, preset).phase(phase))
    there = jax.NamedSharding(jax.sharding.Mesh(cards[:1], "runs"), jax.P())
    program = generation.loop.lower(*placed((*row, 3), there)).compile()
    require_sound(program, kernels, tmp_path)


@pytest.mark.parametrize(("preset", "phase"), [("thesis", 0), ("best", 1)])
def test_a_sweep_over_four_cards(preset, phase, cards, kernels, tmp_path):
    row, runs = row_of(cs.make_recipe("stroke-up", preset).phase(phase)), 400
    mesh = jax.sharding.Mesh(cards, "runs")
    [stacked] = many_runs._stacked([row], runs)
    inputs = (
        placed(stacked, jax.NamedSharding(mesh, jax.P("runs"))),
        placed((np.int32(3),), jax.NamedSharding(mesh, jax.P())),
    )
    program = many_runs.sharded.lower(generation.loop, mesh, True, *inputs).compile()
    require_sound(program, kernels, tmp_path)
    assert not re.search("all-(gather|reduce|to-all)|collective-permute", program.as_text())
    # Chunks are sized by this estimate, so it must cover what the compiler really sets aside.
    estimate = runs / 4 * fuse.peak_bytes(generation.loop.trace(*row, 3).jaxpr)
    memory = program.memory_analysis()
    real = memory.temp_size_in_bytes + memory.argument_size_in_bytes + memory.output_size_in_bytes
    assert real <= estimate <= 6 * real
