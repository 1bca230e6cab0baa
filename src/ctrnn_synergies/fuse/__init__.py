"""Compile a JAX function and its loops into one CPU or CUDA kernel."""

from ctrnn_synergies.fuse.flatten import exactly
from ctrnn_synergies.fuse.graph import CannotFuseError
from ctrnn_synergies.fuse.transform import FallbackWarning, fuse, obstacle, report

__all__ = ["CannotFuseError", "FallbackWarning", "exactly", "fuse", "obstacle", "report"]
