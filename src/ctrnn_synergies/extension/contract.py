"""Hold a user's class to the base class that declares its hooks."""

import abc
import dataclasses
import difflib
import functools
import inspect
import types
from collections.abc import Collection, Iterator
from typing import Any

from ctrnn_synergies.configuration import settings
from ctrnn_synergies.configuration.declaring import require_declared
from ctrnn_synergies.errors import InputError


def conformed(candidate: Any, base: Any, label: str = "") -> Any:
    """The candidate as an instance of the base class.

    A class that has the required members but does not inherit gets the base's other hooks.
    """
    cls: Any = type(candidate)
    if not isinstance(candidate, base):
        required = sorted(getattr(base, "__abstractmethods__", ()))
        missing = [name for name in required if name not in dir(candidate)]
        if missing or not required:
            cause = f"it lacks {', '.join(missing)}" if missing else "it does not inherit from it"
            raise InputError(f"{label or cls.__name__} is no {base.__name__}: {cause}.")
    require_declared(cls)
    if isinstance(candidate, base):
        return candidate
    values = {field.name: getattr(candidate, field.name) for field in dataclasses.fields(candidate)}
    joined = _with_base(cls, base)
    for name in values.keys() - {field.name for field in dataclasses.fields(joined)}:
        if values.pop(name) is not getattr(cls, name, None):
            raise InputError(f"{cls.__name__}.{name} must be a property, and not a field.")
    return joined(**values)


@functools.lru_cache(maxsize=256)
def _with_base(cls: type, base: type) -> type:
    namespace = {"__module__": cls.__module__, "__qualname__": cls.__qualname__}
    joined: Any = settings(
        types.new_class(cls.__name__, (cls, base), {}, lambda x: x.update(namespace))
    )
    # A field with no default meets an abstract member too, which `abc` cannot see.
    joined.__abstractmethods__ = frozenset()
    return joined


@functools.lru_cache(maxsize=256)
def require_no_stray_names(cls: type, reserved: Collection[str] = ()) -> None:
    """Refuse a member that nothing uses, if it is nearly a hook's or a setting's name.

    So too if it has one of the `reserved` names, which belong to settings that live elsewhere,
    or one of the class's `_foreign_names`, which other libraries use for the same thing.
    """
    own = [base for base in cls.__mro__ if not _is_ours(base)]
    used = {name for base in own for member in vars(base).values() for name in _names_in(member)}
    for base in own:
        others = [x for x in cls.__mro__ if not issubclass(x, base)]
        inherited = {name for x in others for name in _members(x)}
        for name in _members(base) - inherited - used:
            if name in reserved:
                raise InputError(
                    f"{base.__name__}.{name} would be ignored, because {name} is a setting of the "
                    f"run. Give it to the call instead, as in evolve(task, {name}=...)."
                )
            # A field that only nearly has a method's name is no attempt to override it.
            is_method = callable(vars(base).get(name))
            open_names = [
                x
                for x in inherited - _members(base)
                if callable(getattr(cls, x, None)) == is_method
            ]
            wanted = getattr(cls, "_foreign_names", {}).get(name, name.lower())
            for meant in difflib.get_close_matches(wanted, open_names, n=1, cutoff=0.8):
                raise InputError(
                    f"Nothing uses {base.__name__}.{name}. Did you mean {meant}? If not, begin its "
                    "name with an underscore."
                )


def is_mentioned(name: str, cls: type, methods: Collection[str]) -> bool:
    """Whether a user's own version of one of these methods mentions an attribute."""
    own = (vars(base).get(x) for base in cls.__mro__ if not _is_ours(base) for x in methods)
    return any(name in _names_in(method) for method in own)


def _is_ours(cls: type) -> bool:
    return cls is abc.ABC or cls.__module__.partition(".")[0] in (
        "ctrnn_synergies",
        "builtins",
        "typing",
    )


def _members(cls: type) -> set[str]:
    return {name for name in (*vars(cls), *inspect.get_annotations(cls)) if name[0] != "_"}


def _names_in(member: Any) -> Iterator[str]:
    """The attributes that a method's code mentions."""
    if isinstance(member, types.CodeType):
        yield from member.co_names
        for constant in member.co_consts:
            yield from _names_in(constant)
    elif isinstance(member, types.FunctionType) and not member.__name__.startswith("__"):
        yield from _names_in(inspect.unwrap(member).__code__)
    elif isinstance(member, property):
        yield from _names_in(member.fget)
    elif isinstance(member, functools.cached_property):
        yield from _names_in(member.func)
    elif isinstance(member, staticmethod | classmethod):
        yield from _names_in(member.__func__)
