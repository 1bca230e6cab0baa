"""Compile a program for NVIDIA GPUs: one lane per thread, launched by XLA on its own stream."""

import functools
from collections.abc import Sequence

import jax
import llvmlite.binding as llvm

from ctrnn_synergies import devices
from ctrnn_synergies.fuse import cache
from ctrnn_synergies.fuse.emit import LaneFunction, emit
from ctrnn_synergies.fuse.instructions import GpuSpelling
from ctrnn_synergies.fuse.program import Program
from ctrnn_synergies.fuse.tiles import run_in_waves

# One warp per block: rollouts share nothing, and small blocks reach more multiprocessors.
BLOCK_THREADS = 32
LANES_THAT_START_AT_ONCE = 4096  # on even a small card, so their order does not matter
_SCRATCH_SHARE = 0.7  # of the card's memory. More lanes than that holds take turns.
_TRIPLE = "nvptx64-nvidia-cuda"
_OLDEST_GPU = "sm_70"  # the driver compiles this PTX for any later card
# Subnormal numbers count as zero, as they do under XLA on the CPU.
_FLUSH = '"denormal-fp-math-f32"="preserve-sign,preserve-sign"'


@functools.lru_cache(maxsize=8)
def lane_function(program: Program) -> LaneFunction:
    return emit(program, GpuSpelling(), BLOCK_THREADS)


def thread_function(program: Program) -> tuple[LaneFunction, str]:
    """The scalar function, and the code with which thread `%lane` of block `%tile` calls it."""
    function = lane_function(program)
    buffers = [f"%buffer{n}" for n in range(len(function.buffer_types) + 1)]
    return function, function.call(buffers, "%tile", "%tile", "%lane")


def compile_ptx(function: LaneFunction, thread_code: str) -> tuple[str, str]:
    """The kernel's name and its PTX."""
    parameters = ", ".join(f"ptr noalias %buffer{n}" for n in range(len(function.buffer_types) + 1))
    module_text = f"""{function.text}
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
define ptx_kernel void @kernel({parameters}) #1 {{
%block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
%thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
%tile = zext i32 %block to i64
%lane = zext i32 %thread to i64
{thread_code}
ret void
}}
attributes #0 = {{ alwaysinline nounwind {_FLUSH} }}
attributes #1 = {{ {_FLUSH} }}
"""
    key = cache.kernel_key(module_text, f"{_TRIPLE} {_OLDEST_GPU}")
    name = f"fused_{key}"
    return name, cache.cached(key, functools.partial(_compile, module_text, name)).decode()


def _compile(module_text: str, name: str) -> bytes:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(_TRIPLE).create_target_machine(cpu=_OLDEST_GPU, opt=2)
    module = llvm.parse_assembly(module_text)
    module.triple, module.data_layout = _TRIPLE, str(machine.target_data)
    module.get_function("kernel").name = name
    module.verify()
    passes = llvm.create_new_module_pass_manager()
    passes.add_always_inliner_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    return machine.emit_assembly(module).encode()


def _launch_settings(name: str, ptx: str, blocks: int) -> str:
    """The MLIR dictionary that `KernelCall::Parse` in XLA's kernel_call.cc reads."""
    escaped = ptx.translate({ord(character): f"\\{ord(character):02X}" for character in '\\"\n\t'})
    return (
        f'{{name = "{name}", kernel_type = "ptx", kernel_data = "{escaped}", '
        f"grid_x = {blocks}, grid_y = 1, grid_z = 1, "
        f"block_x = {BLOCK_THREADS}, block_y = 1, block_z = 1, shared_mem_bytes = 0}}"
    )


def run(program: Program, buffers: Sequence[jax.Array]) -> list[jax.Array]:
    """Run the program on buffers of shape [lane, cell]."""
    function, thread_code = thread_function(program)
    name, ptx = compile_ptx(function, thread_code)

    def launch(shapes: list[jax.ShapeDtypeStruct], inputs: list[jax.Array]) -> Sequence[jax.Array]:
        # With no `output_indices`, XLA passes the inputs' pointers and then the outputs'.
        settings = _launch_settings(name, ptx, blocks=len(inputs[0]))
        return jax.ffi.ffi_call(
            "__gpu$xla.gpu.ptx", shapes, custom_call_api_version=2, legacy_backend_config=settings
        )(*inputs)

    return run_in_waves(function, launch, buffers, int(devices.memory_bytes() * _SCRATCH_SHARE))
