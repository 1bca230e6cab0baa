"""Modular against monolithic controllers that follow a moving point, at an equal cost."""

import ctrnn_synergies as cs

comparison = cs.compare("trace", seeds=4)
print(comparison.verdict)
print(comparison.summary[["arm", "error", "success_rate", "expected_cost"]])
