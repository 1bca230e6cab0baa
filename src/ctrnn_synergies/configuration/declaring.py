"""Declare groups of settings, and let subclasses override their fields."""

import copy
import dataclasses
import functools
import inspect
import textwrap
import typing
from typing import Any, ClassVar, dataclass_transform

import jax
import pydantic

from ctrnn_synergies.errors import InputError

_LONGEST_REPR = 300


def static(default: Any = dataclasses.MISSING, *, hidden: bool = False) -> Any:
    """Declare a setting that fixes shapes or code, with a `default`, as in `static(3)`.

    Python's `if` and `range` may use it. Changing it costs a compile, so a stage cannot. A
    `hidden` field has no key, and so is neither configured nor stored.
    """
    return dataclasses.field(default=default, metadata={"static": True, "hidden": hidden})


def part(
    default: Any = dataclasses.MISSING,
    *,
    inline: bool = False,
    hidden: bool = False,
    registry: Any = None,
) -> Any:
    """Declare a field that holds a pytree. The default `dict` stands for a new, empty one.

    The keys of an `inline` part appear without the field's name, and a `hidden` one has none.
    With a `registry`, the key `<field>.name` replaces the part by another kind.
    """
    metadata = {"inline": inline, "hidden": hidden, "registry": registry}
    if default is dict:
        return dataclasses.field(default_factory=dict, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


@dataclass_transform(frozen_default=True, kw_only_default=True)
def settings[T](cls: type[T]) -> type[T]:
    """Declare the class `cls` as a group of settings: a frozen dataclass that JAX can trace.

    Every annotated attribute is a setting. A subclass overrides one with or without an
    annotation, and the setting keeps its limits and stays `static` if it was. A method `check`
    may test the fields against each other, and may return a completed copy.

        @settings
        class Longer(MyTask):
            steps = 2000
    """
    _adopt_overrides(cls)
    cls.__pydantic_config__ = pydantic.ConfigDict(extra="forbid")  # type: ignore[attr-defined]
    if cls.__repr__ is object.__repr__:
        cls.__repr__ = short_repr  # type: ignore[assignment, method-assign]
    try:
        cls = dataclasses.dataclass(frozen=True, kw_only=True, repr=False)(cls)
    except ValueError as error:
        raise InputError(
            f"{cls.__name__} has a setting that could be changed in place: use a tuple or a "
            f"number. Python says: {error}."
        ) from None
    _remember_keywords(cls)
    return jax.tree_util.register_dataclass(cls)


def short_repr(group: Any, *more: str) -> str:
    """The settings that differ from the class's, and any more text. `describe` lists them all."""
    shown = (field for field in dataclasses.fields(group) if not field.metadata.get("hidden"))
    texts = ((x.name, repr(getattr(group, x.name)), repr(_default_of(x))) for x in shown)
    changed = [f"{name}={text}" for name, text, usual in texts if text != usual]
    inner = textwrap.shorten(", ".join([*changed, *more]), _LONGEST_REPR, placeholder=" ...")
    return f"{type(group).__name__}({inner})"


def _default_of(field: dataclasses.Field[Any]) -> Any:
    return (
        field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
    )


def is_declared(cls: type) -> bool:
    """Whether this very class has the decorator, and not only one of its bases."""
    return "__pydantic_config__" in vars(cls)


def require_declared(cls: type) -> None:
    if not is_declared(cls):
        raise InputError(f"The class {cls.__name__} needs the decorator @settings.")


def _adopt_overrides(cls: type) -> None:
    """Turn whatever hides an inherited field, here or in a plain mixin, into its new default."""
    annotations = dict(inspect.get_annotations(cls))
    inherited = {
        field.name: field
        for base in reversed(cls.__mro__[1:])
        if is_declared(base)
        for field in dataclasses.fields(base)
    }
    for name, field in inherited.items():
        owner = next((base for base in cls.__mro__ if name in vars(base)), None)
        if owner is None or (owner is not cls and is_declared(owner) and _has_field(owner, name)):
            continue
        value = vars(owner)[name]
        if isinstance(value, property | functools.cached_property):
            annotations[name] = ClassVar  # it is worked out now, so it cannot be set
            continue
        if _is_class_variable(annotations.get(name, ClassVar)):
            annotations[name] = Any  # `limits` still finds the inherited annotations
        is_field = isinstance(value, dataclasses.Field)
        override = copy.copy(value) if is_field else dataclasses.field(default=value)
        override.metadata = override.metadata or field.metadata
        setattr(cls, name, override)
    for name, value in vars(cls).items():
        if isinstance(value, dataclasses.Field):
            annotations.setdefault(name, type(value.default))
    cls.__annotations__ = annotations


def _has_field(cls: type, name: str) -> bool:
    return any(field.name == name for field in dataclasses.fields(cls))


def _is_class_variable(annotation: Any) -> bool:
    return ClassVar in (annotation, typing.get_origin(annotation))


def _remember_keywords(cls: type) -> None:
    """A keyword must beat a preset even where it repeats the class's default."""
    initialise, count = cls.__init__, len(dataclasses.fields(cls))  # type: ignore[misc]

    @functools.wraps(initialise)
    def remembering(self: Any, **keywords: Any) -> None:
        initialise(self, **keywords)
        if len(keywords) < count:  # copies, and JAX, give them all
            vars(self)["_keywords"] = tuple(keywords)

    cls.__init__ = remembering  # type: ignore[misc]


@functools.lru_cache(maxsize=4096)
def limits(cls: type, name: str) -> tuple[Any, ...]:
    """Every annotation of a field, from its last override to its first declaration."""
    found = []
    for base in cls.__mro__:
        if is_declared(base) and name in inspect.get_annotations(base) and _has_field(base, name):
            holder = type("Holder", (), {"__module__": base.__module__})
            holder.__annotations__ = {name: inspect.get_annotations(base)[name]}
            try:
                found.append(typing.get_type_hints(holder, include_extras=True)[name])
            except NameError as error:
                raise InputError(
                    f"Cannot read the type of {cls.__name__}.{name}: {error}."
                ) from None
    return tuple(x for x in found if x is not Any)


def first_default(cls: type, name: str) -> Any:
    """A field's default where it was first declared."""
    for base in reversed(cls.__mro__):
        if is_declared(base) and _has_field(base, name):
            return vars(base)["__dataclass_fields__"][name].default
    return dataclasses.MISSING
