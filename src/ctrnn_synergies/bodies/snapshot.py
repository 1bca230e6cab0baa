"""A model as it stands now, so that what is cached for it is found by its content."""

import copy
import dataclasses
import hashlib

import mujoco
import numpy as np


@dataclasses.dataclass(frozen=True)
class Snapshot:
    digest: str
    model: mujoco.MjModel = dataclasses.field(compare=False)  # a copy that nobody changes


def digest_of(model: mujoco.MjModel) -> str:
    content = np.empty(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, None, content)
    return hashlib.sha256(content).hexdigest()


def snapshot(model: mujoco.MjModel) -> Snapshot:
    return Snapshot(digest_of(model), copy.copy(model))
