"""Which evolves better at an equal cost: modules in two stages, or one network?"""

from ctrnn_synergies.studies.comparison.report import Comparison
from ctrnn_synergies.studies.comparison.running import compare
from ctrnn_synergies.studies.comparison.series import Series, compare_series

__all__ = ["Comparison", "Series", "compare", "compare_series"]
