"""Compile a program for this processor: one lane per SIMD element, tiles spread over threads."""

import ctypes
import functools
import os
import threading
from collections.abc import Sequence
from importlib import resources

import jax
import llvmlite.binding as llvm

from ctrnn_synergies.fuse import cache
from ctrnn_synergies.fuse.emit import LaneFunction, emit
from ctrnn_synergies.fuse.instructions import Spelling
from ctrnn_synergies.fuse.program import Program
from ctrnn_synergies.fuse.tiles import run_tiled

# Without these, LLVM splits 512-bit vectors in two on most Intel processors.
_ATTRIBUTES = (
    'attributes #0 = { nounwind "prefer-vector-width"="512" "min-legal-vector-width"="512" }'
)

# XLA keeps a handler for the life of the process, so its code must stay loaded.
_loaded: dict[str, llvm.ResourceTracker] = {}
_loading = threading.Lock()


@functools.cache
def _host() -> tuple[str, str]:
    """The processor's name and features."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def vector_width() -> int:
    """Lanes per tile: one AVX-512 or AVX2 register of float32, or two of NEON."""
    return 16 if "+avx512f" in _host()[1].split(",") else 8


def thread_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def machine_name() -> str:
    return f"{llvm.get_process_triple()} {_host()}"


def description() -> str:
    return f"{_host()[0]}, {thread_count()} threads of {vector_width()} lanes"


def linking_problem() -> str | None:
    """Why no kernel can be loaded on this system, as on Windows."""
    try:
        _linker()
    except RuntimeError as error:
        return f"LLVM cannot load kernels on this system ({error})"
    return None


@functools.lru_cache(maxsize=8)
def lane_function(program: Program) -> LaneFunction:
    return emit(program, Spelling(vector_width()), vector_width())


def run(program: Program, buffers: Sequence[jax.Array]) -> list[jax.Array]:
    """Run the program on buffers of shape [lane, cell]."""
    return _run_tiles(lane_function(program), buffers)


def run_lanes_singly(program: Program, buffers: Sequence[jax.Array]) -> list[jax.Array]:
    """The same with no vectors, tiles or approximations, for other kernels to be checked by."""
    return _run_tiles(emit(program, Spelling(1), 1), buffers)


def _run_tiles(function: LaneFunction, buffers: Sequence[jax.Array]) -> list[jax.Array]:
    place_count = len(function.buffer_types) + 1
    call = function.call([f"%buffer{n}" for n in range(place_count)], "%tile", "%worker", "0")
    return run_on_host(function, call, buffers, thread_count())


def run_on_host(
    function: LaneFunction, tile_code: str, buffers: Sequence[jax.Array], max_workers: int | None
) -> list[jax.Array]:
    """`tile_code` runs tile `%tile` as worker `%worker`, on `%buffer0`, `%buffer1` and so on."""
    pointers = "\n".join(
        f"%buffer{n}.at = getelementptr ptr, ptr %buffers, i64 {n}\n"
        f"%buffer{n} = load ptr, ptr %buffer{n}.at"
        for n in range(len(function.buffer_types) + 1)
    )
    parts = [
        function.text,
        "define internal void @run_tile(ptr %buffers, i64 %tile, i64 %worker) {",
        pointers,
        tile_code,
        "ret void\n}",
        resources.files(__package__).joinpath("xla_handler.ll").read_text(),
        _ATTRIBUTES,
    ]
    target = _register("\n".join(parts))
    return run_tiled(
        function, lambda shapes, xs: jax.ffi.ffi_call(target, shapes)(*xs), max_workers, buffers
    )


def _machine() -> llvm.TargetMachine:
    name, features = _host()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=name, features=features, opt=2, reloc="pic", codemodel="small", jit=True
    )


@functools.cache
def _linker() -> llvm.LLJIT:
    """JITLink keeps code beside its constants. MCJIT can map them too far apart, and aborts."""
    return llvm.create_lljit_compiler(_machine(), use_jit_link=True)


def _compile(module_text: str) -> bytes:
    machine, module = _machine(), llvm.parse_assembly(module_text)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    # The graph is already simplified, so LLVM only selects instructions and allocates registers.
    return machine.emit_object(module)


def _register(module_text: str) -> str:
    """Load a module's handler into XLA, and return the name that calls it."""
    key = cache.kernel_key(module_text, machine_name())
    name = f"ctrnn_synergies_{key}"
    with _loading:
        if name not in _loaded:
            code = cache.cached(key, functools.partial(_compile, module_text))
            builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
            library = builder.export_symbol("handler").link(_linker(), name)
            handler = jax.ffi.pycapsule(ctypes.c_void_p(library["handler"]))
            jax.ffi.register_ffi_target(name, handler, platform="cpu")
            _loaded[name] = library
    return name
