"""Close the loop between controller and body, for any task, on any engine."""

from ctrnn_synergies.rollout.batch import evaluate, record
from ctrnn_synergies.rollout.closed_loop import Moment, with_traits
from ctrnn_synergies.rollout.engines import Engine, resolve_engine
from ctrnn_synergies.rollout.task import Score, Task, check_task
from ctrnn_synergies.rollout.trials import Trials

__all__ = [
    "Engine",
    "Moment",
    "Score",
    "Task",
    "Trials",
    "check_task",
    "evaluate",
    "record",
    "resolve_engine",
    "with_traits",
]
