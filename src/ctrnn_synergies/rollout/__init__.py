"""Tasks, and the closed loop between controller and body on any engine."""

from ctrnn_synergies.rollout.batch import evaluate, record
from ctrnn_synergies.rollout.closed_loop import Moment, with_traits
from ctrnn_synergies.rollout.engines import Engine, resolve_engine
from ctrnn_synergies.rollout.task import Score, Task, as_task
from ctrnn_synergies.rollout.trials import Trials

__all__ = [
    "Engine",
    "Moment",
    "Score",
    "Task",
    "Trials",
    "as_task",
    "evaluate",
    "record",
    "resolve_engine",
    "with_traits",
]
