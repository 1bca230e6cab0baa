"""Find tasks, optimisers and neuron models by name, and hold them to their base class."""

from ctrnn_synergies.extension.contract import conformed, require_no_stray_names
from ctrnn_synergies.extension.registry import Registry

__all__ = ["Registry", "conformed", "require_no_stray_names"]
