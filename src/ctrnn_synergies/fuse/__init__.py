"""Compile a JAX function and its loops into one CPU or CUDA kernel."""

from ctrnn_synergies.fuse.flatten import exactly
from ctrnn_synergies.fuse.footprint import peak_bytes
from ctrnn_synergies.fuse.graph import CannotFuseError
from ctrnn_synergies.fuse.transform import (
    FallbackWarning,
    break_even_lanes,
    checked_obstacle,
    fuse,
    obstacle,
    report,
)

__all__ = [
    "CannotFuseError",
    "FallbackWarning",
    "break_even_lanes",
    "checked_obstacle",
    "exactly",
    "fuse",
    "obstacle",
    "peak_bytes",
    "report",
]
