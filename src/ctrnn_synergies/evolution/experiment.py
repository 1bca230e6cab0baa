"""All the constants of a search: what is evolved, by what, and how it is judged."""

import dataclasses
from typing import Annotated

import jax
import pydantic
from jaxtyping import PRNGKeyArray

from ctrnn_synergies.configuration import Count, configure, part, settings, static
from ctrnn_synergies.configuration.keys import is_group
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.evolution import changes, schedule
from ctrnn_synergies.evolution.aggregation import Aggregator
from ctrnn_synergies.evolution.optimiser import OPTIMISERS, Optimiser
from ctrnn_synergies.evolution.optimisers.truncation_ga import TruncationGA
from ctrnn_synergies.evolution.schedule import Stage
from ctrnn_synergies.evolution.shaping import Shaping
from ctrnn_synergies.evolution.veto import Veto
from ctrnn_synergies.extension import conformed
from ctrnn_synergies.rollout import Engine, Task, Trials, chosen
from ctrnn_synergies.rollout.checks import check_task

MAX_POPULATION = 1_000_000
MAX_GENES_IN_POPULATION = 500_000_000
MAX_GRADIENT_STEPS = 100_000
MAX_TRIALS = 10_000

Population = Annotated[int, pydantic.Field(ge=1, le=MAX_POPULATION)]
TrialCount = Annotated[int, pydantic.Field(ge=1, le=MAX_TRIALS)]


@settings
class Validation:
    """Fitness is noisy and changes between stages, so champions are chosen on fixed trials."""

    every: Count = static(25)  # generations
    trials: TrialCount = static(64)
    candidates: TrialCount = static(1)  # how many of the most promising genomes are tried
    # The newest candidate takes the title whatever its error, as in a study of final controllers.
    latest: bool = static(False)


@settings
class Experiment:
    """Everything that one search needs, as a pytree for the pure steps in `evolution.generation`.

        experiment = configure(Experiment(task=Stroke(), population=64))

    The task's settings have their own keys, such as `fitness.k`. `make_recipe(...).experiment`
    gives one with a preset's settings.

    The `optimiser` breeds a `population`, which runs on the `engine`. Everyone meets
    `trials_per_evaluation` random trials, or the `fixed_trials`. The `aggregator` combines their
    scores, and `vetoes` strike out degenerate solutions. `stages` and `shaping` change settings as
    the search goes on, and `validation` chooses its champion.
    """

    task: Task = part(inline=True)
    optimiser: Optimiser = part(TruncationGA(), registry=OPTIMISERS)
    population: Population = static(30)
    trials_per_evaluation: TrialCount = static(4)  # fresh each generation, and shared by everyone
    # Training trials by their chosen numbers. Their count becomes `trials_per_evaluation`.
    fixed_trials: chosen.FixedTrials = static(())
    aggregator: Aggregator = Aggregator()
    vetoes: tuple[Veto, ...] = ()
    stages: tuple[Stage, ...] = ()
    shaping: Shaping = Shaping()
    validation: Validation = Validation()
    engine: Engine = static("auto")
    # The steps that a gradient must cover. `configure` works it out.
    horizon: int | None = static(None, hidden=True)
    # The task of the validation and test trials, where that is not the one of the training.
    yardstick: Task | None = part(None, hidden=True)
    code_digest: bytes = static(b"", hidden=True)  # as the task's, for the optimiser's code

    def __post_init__(self) -> None:
        for name, base in (("task", Task), ("optimiser", Optimiser)):
            if is_group(given := getattr(self, name)):  # JAX also builds these around placeholders
                vars(self)[name] = conformed(given, base)

    @property
    def judged_task(self) -> Task:
        return self.yardstick or self.task

    @property
    def passes(self) -> int:
        """How often each step is simulated. A gradient goes forwards and backwards."""
        return 1 if self.horizon is None else 2

    def training_trials(self, key: PRNGKeyArray) -> Trials:
        """One generation's trials. What `fixed_trials` leaves open is still drawn afresh."""
        trials = Trials.draw(self.task.training_trial, key, self.trials_per_evaluation)
        if not self.fixed_trials:
            return trials
        return chosen.with_chosen(self.task, trials, chosen.columns_of(self.fixed_trials))

    def before_check(self) -> "Experiment":
        if (count := len(self.fixed_trials)) > MAX_TRIALS:
            raise InputError(
                f"fixed_trials has {count:,} trials, past the limit of {MAX_TRIALS:,}."
            )
        return dataclasses.replace(self, trials_per_evaluation=count or self.trials_per_evaluation)

    def check(self) -> "Experiment":
        check_task(self.task)
        if self.fixed_trials:
            with changes.made_in("fixed_trials"):
                jax.eval_shape(self.training_trials, jax.random.key(0))
        genes = self.task.controller.gene_count
        if genes == 0:
            raise InputError("Every module is frozen, so there is nothing to evolve.")
        if self.population * genes > MAX_GENES_IN_POPULATION:
            raise InputError(
                f"population = {self.population} with {genes} genes each is past the limit of "
                f"{MAX_GENES_IN_POPULATION:,} genes in all. Use a smaller population."
            )
        self.optimiser.check_population(self.population, genes)
        plain = dataclasses.replace(self, stages=())
        staged = [schedule.check_stage(n, stage, plain) for n, stage in enumerate(self.stages)]
        hardest = self.shaping.at_its_limits(dataclasses.replace(plain, shaping=Shaping()))
        versions = [hardest, *(changed for _, changed in staged)]
        if switches := changes.switches_needed(self, versions):
            return configure(self, switches)
        horizon = None
        if self.optimiser.uses_gradients:
            horizon = max(x.task.longest_trial for x in (self, *versions))
            if self.fixed_trials:  # they may choose their lengths
                lengths = self.training_trials(jax.random.key(0)).trial.steps
                horizon = max(horizon, int(lengths.max()))
            if horizon > MAX_GRADIENT_STEPS:
                raise InputError(
                    f"Gradients cover up to {MAX_GRADIENT_STEPS:,} steps a trial, not {horizon:,}."
                )
        return dataclasses.replace(
            self, stages=tuple(stage for stage, _ in staged), horizon=horizon
        )
