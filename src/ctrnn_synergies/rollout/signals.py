"""The named signals that the methods of a `RewardTask` read."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any

import jax.numpy as jnp
import mujoco
from jaxtyping import Array

from ctrnn_synergies.bodies import signals as body_signals
from ctrnn_synergies.bodies.body import Body, BodyState
from ctrnn_synergies.errors import InputError

PREVIOUS, CONTROL = "previous.", ".control"
_MOST_LISTED = 60


class DerivedOnDemand(dict[str, Array]):
    """Stands in for a state's derived arrays, to find out which of them a task reads."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self.model = model

    def __missing__(self, field: str) -> Array:
        return self.setdefault(field, body_signals.blank_derived(self.model, field))


class SignalView(dict[str, Any]):
    """The usual signals, and others that are worked out if they are asked for by name."""

    def __init__(self, body: Body, state: BodyState) -> None:
        self.body, self.state = body, state
        self.previous: Mapping[str, Any] | None = None  # as they stood before the step
        self.origins: dict[str, str] = {}
        self.asked: set[str] = set()

    def add(self, origin: str, signals: Mapping[str, Any]) -> None:
        for name, value in signals.items():
            if name in self or self.body.reader_of(name):
                first = self.origins.get(name, "a signal of the body")
                raise InputError(f"{name!r} is both {first} and {origin}. Rename one of them.")
            self[name], self.origins[name] = value, origin

    def __getitem__(self, name: str) -> Any:
        self.asked.add(name)
        return super().__getitem__(name)

    def get(self, name: str, default: Any = None) -> Any:
        self.asked.add(name)
        value = super().get(name, None) if name in self else self._further(name)
        return default if value is None else value

    def __missing__(self, name: str) -> Any:
        if (value := self._further(name)) is None:
            raise InputError(f"There is no signal {name!r}. {self._choices(name)}")
        return value

    def _further(self, name: str) -> Any:
        if name.startswith(PREVIOUS) and self.previous is not None:
            return self.previous.get(name.removeprefix(PREVIOUS))
        if self.previous is not None and name == "data.ctrl":
            return self._controls()
        motor = name.removesuffix(CONTROL)
        if self.previous is not None and motor != name and motor in self.body.motors:
            return self._controls()[self.body.motors.index(motor)]
        reader = self.body.reader_of(name)
        return reader and reader(self.state)

    def _controls(self) -> Array:
        model, controls = self.body.model, self.body.controls(self.state, self)
        clipped = jnp.clip(controls, *jnp.array(model.actuator_ctrlrange.T.copy()))
        return jnp.where(model.actuator_ctrllimited.copy(), clipped, controls)

    def _choices(self, name: str) -> str:
        names: Iterable[str] = sorted(self)
        if len(self) > _MOST_LISTED:
            names = [*difflib.get_close_matches(name, self, _MOST_LISTED // 3, 0), "and more"]
        has_further = bool(self.body.reader_of("data.qpos"))
        further = f" On request there are also: {', '.join(body_signals.ON_REQUEST)}." * has_further
        return f"There are: {', '.join(names)}.{further}"
