"""The contract between a task and everything that runs it."""

import abc
import copy
import dataclasses
import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import jax
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray

from ctrnn_synergies import names
from ctrnn_synergies.bodies.body import Body, BodyState
from ctrnn_synergies.bodies.mjcf import NoBody
from ctrnn_synergies.configuration import part, settings, static
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.extension import Registry, conformed
from ctrnn_synergies.networks import composition
from ctrnn_synergies.networks.composition import Architecture, Match
from ctrnn_synergies.networks.controller import Controller, NeuronStates
from ctrnn_synergies.networks.genome import Encoding
from ctrnn_synergies.networks.module import NEURON_MODELS, Module, Signals
from ctrnn_synergies.rollout.noise import NO_NOISE, Noise

Trial = Any  # a pytree of arrays, with an integer field `steps`
Tally = Any  # a pytree of running totals, of a fixed size


class Score(NamedTuple):
    """The outcome of one trial.

    Selection goes by the `fitness`, and champions by the lowest `error`. `metrics` holds further
    numbers by name.
    """

    fitness: Float[Array, ""]  # what selection sees: higher is better, NaN if the trial diverged
    error: Float[Array, ""]  # what champions are chosen by: lower is better
    metrics: dict[str, Array]


@settings
class Task(abc.ABC):
    """What is evolved, in which trials, and how it is scored. Subclass it under `@settings`.

    The methods of a trial are pure, are traced by JAX, and describe one individual in one trial.
    Seven members are required, and the other hooks have defaults. `RewardTask` fills in all seven
    from a wiring and a reward.

    Every task has a `body`, the ranges of its `network`, a `neuron_model` and `noise`.
    `module_name` renames its own module, and `thawed` names the attached ones that evolve further.
    `architecture` can evolve them all at once, or a monolith that `match` sizes, of the kind
    `monolith_model`.
    """

    body: Body = NoBody()
    network: Encoding = Encoding()
    neuron_model: Module = part(Module(), registry=NEURON_MODELS)
    noise: Noise = NO_NOISE
    module_name: str = static("")  # in place of the name that the task gives its only module
    # Trained modules that run beside the task's own, frozen unless they are named in `thawed`.
    attached: dict[str, Module] = part(dict, hidden=True)
    thawed: tuple[str, ...] = static(())
    # `all-at-once` evolves every module from scratch, and `monolithic` one network in their place.
    architecture: Architecture = static("as-given")
    match: Match = static("parameters")  # what a monolith has as many of as the modules
    monolith_model: str = static("")  # its neuron model, if that is not the modules'
    # JAX reuses a program while a task's class and shapes stay the same. This tells it of the rest.
    code_digest: bytes = static(b"", hidden=True)

    # A TOML file with a table of settings for each preset.
    presets: ClassVar[Path] = Path(__file__).with_name("presets.toml")
    # Signals that are 0 unless the task or a module gives them.
    idle_signals: ClassVar[tuple[str, ...]] = ()
    # Settings that say what the robot or its job is, as `body.*` do. Unlike a swept reward constant
    # or range of trials, they also hold in the trials by which a sweep ranks its runs. A subclass's
    # add to its parents'.
    defining_settings: ClassVar[tuple[str, ...]] = ()
    # The error that `compare` counts as a success, and the simulated steps that it gives each run.
    success_threshold: ClassVar[float] = 0.25
    comparison_budget: ClassVar[float] = 3e8

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        owner = next(base for base in cls.__mro__ if "controller" in vars(base))
        own = vars(owner)["controller"]
        if owner is cls or not issubclass(owner, Task):
            read = own.__get__ if hasattr(own, "__get__") else lambda _: own
            cls.controller = property(functools.partial(_composed, read))  # type: ignore[assignment, method-assign]

    # The required members.

    @property
    @abc.abstractmethod
    def controller(self) -> Controller:
        """Return the task's own modules, of which those without parameters evolve.

        Whoever reads it gets the whole controller: `attach`, `thawed`, `architecture`,
        `neuron_model` and `module_name` are applied to what you return.
        """

    @property
    @abc.abstractmethod
    def longest_trial(self) -> int:
        """The most steps that a training trial can have."""

    @abc.abstractmethod
    def training_trial(self, key: PRNGKeyArray, number: Int[Array, ""]) -> Trial:
        """A random trial. `number` counts the trials of one evaluation, for spreading them out."""

    @abc.abstractmethod
    def start(self, trial: Trial) -> tuple[BodyState, Tally]:
        """The body's first state, and the running totals before any step."""

    @abc.abstractmethod
    def sense(self, trial: Trial, step: Int[Array, ""], state: BodyState, tally: Tally) -> Signals:
        """The sensor values that the controller may read in this step."""

    @abc.abstractmethod
    def observe(
        self, trial: Trial, step: Int[Array, ""], state: BodyState, signals: Signals, tally: Tally
    ) -> Tally:
        """Account for one step, given its signals and the state that it led to."""

    @abc.abstractmethod
    def score(self, trial: Trial, state: BodyState, tally: Tally) -> Score:
        """The outcome, from the last state and the totals."""

    # Hooks of a trial.

    def test_trial(self, key: PRNGKeyArray, number: Int[Array, ""]) -> Trial:
        """A random trial for validation and testing. By default it is drawn as in training."""
        return self.training_trial(key, number)

    def chosen_trial(self, trial: Trial, values: Mapping[str, Array]) -> Trial:
        """A random trial with some of its numbers chosen by name, as in `fixed_trials`.

        By default the names are the trial's fields, with dots between those that are nested.
        """
        return with_entries(trial, values)

    def is_over(self, trial: Trial, tally: Tally) -> ArrayLike:
        """Whether the trial ends before its `steps` are up. By default it never does."""
        return False

    def first_states(self, trial: Trial, neurons: NeuronStates) -> NeuronStates:
        """The neurons' first states by module, given those that the modules would choose."""
        return neurons

    def body_in(self, trial: Trial) -> Body:
        """The body that is simulated in this trial, if its numbers differ between trials."""
        return self.body

    @property
    def physics_steps(self) -> int:
        """How many steps the body takes for each step of the controller."""
        return 1

    @property
    def control_period(self) -> float:
        """The seconds between two steps of the controller."""
        return self.physics_steps * self.body.timestep

    # Hooks of a run. They are called on the host, with plain numbers.

    def check(self) -> Self | None:
        """Raise `InputError` if the settings do not fit together, or return a completed copy."""
        return None

    def modules_beside(self) -> Mapping[str, Module]:
        """Those of the attached modules that run. By default that is all of them."""
        return self.attached

    def first_modules(self) -> dict[str, Module]:
        """Modules with the parameters from which a search starts, in place of random ones."""
        return {}

    def adopt(self, modules: dict[str, Module]) -> dict[str, Module]:
        """The modules that `start_from` found, as this task can use them."""
        return modules

    def shaping_stages(self) -> list[dict[str, Any]]:
        """Stages of easier versions of the task, for the shaped monolith of `compare`."""
        return []

    def changed_settings(self) -> dict[str, Any]:
        """A change to which `compare` lets the champions adapt."""
        return {}

    def lessons(self) -> list[dict[str, Any]]:
        """Changes of the settings, which `compare_series` teaches one after another."""
        return []

    def hand_coded_baseline(self, controller: Controller) -> tuple["Task", Controller]:
        """The task and the controller with a fixed script in place of what evolved."""
        raise InputError("This champion has no coordinator, so it has no hand-coded baseline.")

    def further_scores(self, controller: Controller, seed: int) -> dict[str, Any]:
        """JSON values that `evaluate` reports beside the means of the trials."""
        return {}

    def save_pictures(
        self, controller: Controller, scores: Mapping[str, Any] | None, title: str, folder: Path
    ) -> list[Path]:
        """Write pictures of a champion for `plot`, given its evaluation if it has one."""
        return []

    def trial_to_film(self, **options: Any) -> Trial:
        """The trial that `animate` films, if it is given options for the task."""
        raise InputError(f"This task's films take no option {', '.join(options)}.")

    def policy_inputs(self, controller: Controller) -> tuple[str, ...]:
        """The signals, in order, that an exported policy takes as its observation."""
        read = (name for module in controller.modules.values() for name in module.wiring.inputs)
        return tuple(name for name in dict.fromkeys(read) if name in controller.sensors)


def with_entries(tree: Any, values: Mapping[str, Array]) -> Any:
    """A pytree with chosen values in place of some arrays, which are named by their paths."""
    leaves, structure = jax.tree.flatten_with_path(tree)
    arrays = {jax.tree_util.keystr(path, simple=True, separator="."): x for path, x in leaves}
    for name, value in values.items():
        if name not in arrays:
            raise InputError(
                f"This task's trials have no {name!r} to choose. They have: "
                f"{', '.join(arrays) or 'nothing'}."
            )
        if value.shape != arrays[name].shape:
            raise InputError(
                f"In one trial, {name!r} has the shape {arrays[name].shape}, not {value.shape}."
            )
        arrays[name] = value.astype(arrays[name].dtype)
    return jax.tree.unflatten(structure, arrays.values())


def without_composition(task: Task) -> Task:
    bare = copy.copy(task)
    vars(bare).update(attached={}, thawed=(), architecture="as-given", module_name="")
    return bare


def _composed(read_own: Callable[[Task], Controller], task: Task) -> Controller:
    # On a bare copy, `super().controller` gives the parent's own modules and no more.
    own = composition.with_neuron_model(read_own(without_composition(task)), task.neuron_model)
    if task.module_name and task.architecture != "monolithic":
        own = composition.renamed(own, task.module_name)
    beside = {n: m.thawed() if n in task.thawed else m for n, m in task.modules_beside().items()}
    for name in sorted(beside.keys() & own.modules.keys()):
        raise InputError(f"This task has a module {name!r}, so no attached one can have that name.")
    whole = own.with_modules(beside | own.modules)
    if task.architecture == "as-given":
        return whole
    whole = composition.all_thawed(whole)
    if task.architecture == "all-at-once":
        return whole
    # It gets the ranges of the task's own module, which for a coordinator are the widest.
    like = dataclasses.replace(task.neuron_model, encoding=task.network)
    like, motors = next(iter(own.evolving.values()), like), (*task.body.commands, *task.body.motors)
    if task.monolith_model:
        like = dataclasses.replace(NEURON_MODELS.find(task.monolith_model), encoding=like.encoding)
    monolith = composition.monolith_for(whole, like, task.match, motors, task.idle_signals)
    return whole.with_modules({task.module_name or "monolith": monolith})


def as_task(candidate: Any) -> Task:
    """Any `@settings` object with the required members, as a `Task`."""
    return conformed(candidate, Task)


TASKS: Registry[Task] = Registry("task", names.TASKS, lambda: Task, "task=...")
