"""Put together the networks that write."""

from collections.abc import Iterable
from typing import NamedTuple

from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.module import Module
from ctrnn_synergies.studies import results
from ctrnn_synergies.studies.results import Source
from ctrnn_synergies.tasks.arm.body import PEN_LIFT, Arm
from ctrnn_synergies.tasks.arm.task import SYNERGIES
from ctrnn_synergies.tasks.arm.writing.steering import Steering

_DEFAULT = "pretrained:writer"
# Its strokes answer their signals as any trained stroke does, so others can take their places.
_INTERCHANGEABLE = "pretrained:steering"


class Writer(NamedTuple):
    modules: dict[str, Module]
    look_ahead: float  # seconds


def assemble(
    arm: Arm, source: Source | None, synergies: Iterable[Source], feedback: bool
) -> Writer:
    """A later source's synergy replaces an earlier one's of the same name, and the writer's."""
    if source is not None and not feedback:
        raise InputError("Without feedback no network steers, so a writer would have no effect.")
    own: dict[str, Module] = {}
    for given in [synergies] if isinstance(synergies, Source) else synergies:
        found = {n: x for n, x in results.load(given).evolved_modules.items() if n in SYNERGIES}
        if not found:
            raise InputError(f"{given} has none of the synergies {', '.join(SYNERGIES)}.")
        own |= found
    is_usual = feedback and not own and arm.drive == "joints"
    writer = results.load(source or (_DEFAULT if is_usual else _INTERCHANGEABLE))
    if not isinstance(task := writer.task, Steering):
        raise InputError(f"A writer is a run of the task `steering`, and {source} is not.")
    modules = dict(writer.controller.modules)
    if task.architecture == "monolithic" and own:
        raise InputError("A monolithic writer has no synergies that yours could replace.")
    modules |= own
    if arm.drive == "ideal":
        modules = {name: x for name, x in modules.items() if name not in SYNERGIES}
    if not feedback:
        modules = {name: x for name, x in modules.items() if name in SYNERGIES}
    for name, module in modules.items():
        emitted = {output.signal for output in module.wiring.outputs} - {PEN_LIFT, *SYNERGIES}
        if emitted and emitted != {*arm.commands}:
            raise InputError(f"Writing needs a module {name!r} that was trained for this arm.")
    return Writer(modules, task.look_ahead if feedback else 0.0)
