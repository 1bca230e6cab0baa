"""What must hold for every task, whatever its own `check` does."""

import collections

from ctrnn_synergies.errors import InputError
from ctrnn_synergies.extension import require_no_stray_names
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.networks.module import Module
from ctrnn_synergies.rollout.task import Task


def check_task(task: Task) -> None:
    require_no_stray_names(type(task.body))
    if {*task.module_name} & {*"./"}:
        raise InputError(f"module_name = {task.module_name!r} must have no dot or slash.")
    for name in task.thawed:
        if name not in task.attached:
            known = f" There are: {', '.join(task.attached)}." if task.attached else ""
            raise InputError(f"thawed names {name!r}, but no such module is attached.{known}")
    for name in ("wiring", "encoding", "parameters"):
        if getattr(task.neuron_model, name) != getattr(Module(), name):
            raise InputError(
                f"neuron_model was given its own {name}, which the task would replace. Set the "
                "task's `wiring` and `network` instead."
            )
    check_modules(task.controller, task.control_period)


def check_modules(controller: Controller, period: float) -> None:
    for name, module in controller.modules.items():
        _check_module(name, module, period)


def _check_module(name: str, module: Module, period: float) -> None:
    if (fastest := module.shortest_time_constant()) < period * (1 - 1e-6):
        culprit = "network.min_time_constant" if module.parameters is None else f"module {name!r}"
        raise InputError(
            f"The time constant {fastest:g} s ({culprit}) is below the time step of "
            f"{period:g} s, where Euler steps overshoot. Raise it to at least that."
        )
    counts = collections.Counter(output.signal for output in module.wiring.outputs)
    for signal in (signal for signal, count in counts.items() if count > 1):
        raise InputError(f"Module {name!r} has two outputs named {signal!r}. Rename one of them.")
