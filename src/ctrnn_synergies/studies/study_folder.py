"""The folder of a study, which may be repeated or extended there, but not replaced."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from ctrnn_synergies.errors import InputError
from ctrnn_synergies.storage import archive
from ctrnn_synergies.storage.controller_file import save_controller
from ctrnn_synergies.storage.run_folder import locked
from ctrnn_synergies.studies import identity, results, scoring
from ctrnn_synergies.studies.jobs import Job, digest_of
from ctrnn_synergies.studies.results import Result

Scorer = Callable[[Result], dict[str, Any]]

# A release may state these otherwise for the same run, or for one of like quality.
_RENAMED = ("attach", "engine", "yardstick", "optimiser.decompose_every")


def is_lead() -> bool:
    """Among the processes of `jax.distributed`, the one that writes the summaries."""
    return jax.process_index() == 0


@contextlib.contextmanager
def study_folder(
    folder: Path, record: str, names: Sequence[str], jobs: Sequence[Job] = ()
) -> Iterator[None]:
    """Be the only writer of a study's folder, if every run that it has recorded is in `names`."""
    path = folder / record
    earlier = archive.read_metadata(path) if path.exists() else {}
    lacking = set(earlier.get("runs", ())) - set(names)
    if lacking and earlier.get("library") != identity.library_digest():
        # Another release named its files otherwise. Only those that exist can be told apart.
        lacking = {x for x in lacking if not x.startswith("runs/") or (folder / x).exists()}
        lacking -= {old for old, _ in _counterparts(jobs, folder)}
    if lacking:
        raise InputError(
            f"{folder} holds a study with runs that this one lacks. Repeat the earlier command, "
            "add only seeds or values to it, or choose another folder. A task or an optimiser "
            "whose code has changed needs another folder."
        )
    if not path.exists() and any(folder.glob("[!.]*")):
        raise InputError(f"{folder} is not empty. Choose a new or empty folder.")
    multihost_utils.sync_global_devices("the folder is checked")
    with locked(folder) if is_lead() else contextlib.nullcontext():
        if is_lead():
            facts = {"library": identity.library_digest(), **identity.environment()}
            archive.write_metadata(path, {"runs": list(names), **facts})
        yield


def adopt_older_runs(jobs: Sequence[Job], folder: Path, score: Scorer) -> None:
    """Copy what another release has finished of these jobs to their present names."""
    for old, job in _counterparts(jobs, folder):
        stored = results.load(folder / old).stored
        provenance = (
            stored.provenance | job.recipe.description | {"code": identity.code_of(job.recipe)}
        )
        stored = stored._replace(provenance=provenance)
        result = Result(stored, known_task=job.recipe.experiment.task, known_recipe=job.recipe)
        provenance["held_out"] = score(result)
        save_controller(folder / job.file, stored)


def _counterparts(jobs: Sequence[Job], folder: Path) -> list[tuple[str, Job]]:
    """Files of another release with the settings of a job, whose champions still score the same."""
    wanted = {job.file for job in jobs}
    others = [x for x in sorted(folder.glob("runs/*.npz")) if f"runs/{x.name}" not in wanted]
    examples = {job.recipe.task_name: job.recipe for job in jobs}
    by_settings, found = dict[str, Job](), []
    for path in others:
        with contextlib.suppress(InputError):  # a damaged or unrelated run is no counterpart
            old = results.load(path)
            is_ours = old.provenance.get("code", {}).get("library") == identity.library_digest()
            if is_ours or (example := examples.get(old.provenance["task"])) is None:
                continue
            by_settings = by_settings or {digest_of(job.recipe, _RENAMED): job for job in jobs}
            optimisers = [experiment.optimiser for experiment in example.experiments]
            old = results.load(old, task=example.experiment.task, optimiser=optimisers)
            job = by_settings.get(digest_of(old.recipe, _RENAMED))
            if job is not None and ((folder / job.file).exists() or _scores_as_stored(old)):
                found.append((f"runs/{path.name}", job))
    return found


def _scores_as_stored(result: Result) -> bool:
    """Digests of code do not carry over between releases, but behaviour does."""
    if identity.is_built_in(result.task):
        return True
    stored: Any = result.evaluation
    task = identity.stamped_task(result.task, result.controller)
    now = scoring.held_out(task, result.controller, stored["trials"])
    names = ("fitness", "error")
    return np.allclose([now[x] for x in names], [stored[x] for x in names], 1e-4, 1e-7, True)
