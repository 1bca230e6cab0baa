"""One way from a name to an object and back, for the built-in ones and for a user's."""

import dataclasses
import difflib
import importlib
import importlib.util
import inspect
import operator
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ctrnn_synergies.errors import InputError
from ctrnn_synergies.extension.contract import conformed, require_no_stray_names


class Named(str):
    """A name that brings along an object which cannot be imported. It is stored as text."""

    value: Any


@dataclasses.dataclass(frozen=True)
class Registry[T]:
    noun: str
    table: Mapping[str, str]  # short names for `module:object`
    base: Callable[[], type[T]]
    keyword: str  # how one that cannot be imported is passed in

    def find(self, wanted: Any, never_from: Path | None = None) -> T:
        """An object from its short name, from `module:object`, from its class, or itself.

        Nothing is imported from inside the folder `never_from`.
        """
        wanted = wanted.value if isinstance(wanted, Named) else wanted
        label = wanted if isinstance(wanted, str) else ""
        found = self._imported(wanted, never_from) if isinstance(wanted, str) else wanted
        if isinstance(found, type):
            if inspect.isabstract(found):
                missing = ", ".join(sorted(found.__abstractmethods__))  # type: ignore[attr-defined]
                raise InputError(f"The {self.noun} {found.__name__} lacks {missing}.")
            try:
                found = found()
            except TypeError as error:
                raise InputError(
                    f"Cannot make the {self.noun} {found.__name__}: {error}."
                ) from None
        found = conformed(found, self.base(), label)
        kind: type = type(found)
        require_no_stray_names(kind)
        return found

    def name_of(self, given: Any) -> str:
        """The name under which `find` gives an object of this kind, apart from its settings."""
        cls = type(given)
        for name, target in self.table.items():
            if target.startswith(f"{cls.__module__}:"):
                known = self._imported(name, None)
                is_instance = type(known) is cls and _variant(known) == _variant(given)
                if known is cls or is_instance:
                    return name
        return f"{cls.__module__}:{cls.__qualname__}"

    def named(self, given: Any) -> Named:
        found = self.find(given)
        name = Named(self.name_of(found))
        name.value = found
        return name

    def _imported(self, name: str, never_from: Path | None) -> Any:
        module_name, colon, attribute = self.table.get(name, name).partition(":")
        if not colon:
            by_case = {known.lower(): known for known in self.table}
            close = difflib.get_close_matches(name.lower(), by_case, cutoff=0.75) or by_case
            raise InputError(
                f"Unknown {self.noun} {name!r}. "
                f"Choose from {', '.join(map(by_case.__getitem__, close))}, "
                "or give module:object."
            )
        search_path = sys.path
        sys.path = [*search_path, ""]  # a console script does not search the working folder
        try:
            if never_from is not None and _lies_in(module_name.partition(".")[0], never_from):
                raise ImportError("its code lies in the run's folder, and is not run from there")
            return operator.attrgetter(attribute)(importlib.import_module(module_name))
        except InputError:
            raise
        except (ImportError, AttributeError, ValueError) as error:
            remedy = f" From Python, pass it to `load` or `resume` as {self.keyword}." * (
                "<" in name or "__main__" in name
            )
            raise InputError(f"Cannot load the {self.noun} {name!r}: {error}.{remedy}") from None
        finally:
            sys.path = search_path


def _variant(given: Any) -> list[Any]:
    """What tells apart built-in objects of one class: the names that they keep out of sight."""
    hidden = (getattr(given, x.name) for x in dataclasses.fields(given) if x.metadata.get("hidden"))
    return [value for value in hidden if isinstance(value, str)]


def _lies_in(package: str, folder: Path) -> bool:
    """Whether importing from this top-level package could run a file in the folder."""
    spec = None if package in sys.modules else importlib.util.find_spec(package)
    if spec is None:
        return False
    folder = folder.resolve()
    roots = [Path(root).resolve() for root in spec.submodule_search_locations or ()]
    inside = spec.has_location and Path(str(spec.origin)).resolve().is_relative_to(folder)
    return inside or any(folder.is_relative_to(root) for root in roots)
