"""The experiments that the thesis proposes in its sections 5.2.1 and 5.2.3."""

from ctrnn_synergies.tasks.arm.proposals.equivalence import motor_equivalence
from ctrnn_synergies.tasks.arm.proposals.options import compare_options, linear_synergy

__all__ = ["compare_options", "linear_synergy", "motor_equivalence"]
