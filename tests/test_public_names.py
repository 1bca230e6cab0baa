"""What a user sees of each public name at a prompt: its docstring and its repr."""

import dataclasses
import doctest
import inspect
import re
import textwrap

import jax.numpy as jnp
import pytest

import ctrnn_synergies as cs
from ctrnn_synergies.studies import presets

PUBLIC = {name: getattr(cs, name) for name in cs.__all__}
DOCUMENTED = {
    name: x
    for name, x in PUBLIC.items()
    if callable(x) and x.__module__.startswith("ctrnn_synergies")
}
NOT_MADE_BY_USERS = ("InputError", "Result", "Writing")


def arguments_of(thing):
    if dataclasses.is_dataclass(thing):
        inherited = {
            x for base in thing.__bases__ for x in getattr(base, "__dataclass_fields__", ())
        }
        shown = (x.name for x in dataclasses.fields(thing) if not x.metadata.get("hidden"))
        return [name for name in shown if name not in inherited]
    parameters = inspect.signature(thing).parameters.values()
    return [x.name for x in parameters if x.kind not in (x.VAR_KEYWORD, x.VAR_POSITIONAL)]


@pytest.mark.parametrize("name", DOCUMENTED)
def test_the_docstring_names_every_argument(name):
    text = DOCUMENTED[name].__doc__
    assert text
    assert not text.startswith(f"{name}(")  # as Python makes one up
    arguments = () if name in NOT_MADE_BY_USERS else arguments_of(DOCUMENTED[name])
    assert [x for x in arguments if not re.search(rf"\b{x}\b", text)] == []


@pytest.mark.usefixtures("quick_compiles")
@pytest.mark.parametrize("name", [x for x in DOCUMENTED if ">>>" in (DOCUMENTED[x].__doc__ or "")])
def test_an_example_gives_the_output_that_it_shows(name, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    test = doctest.DocTestParser().get_doctest(DOCUMENTED[name].__doc__, {**PUBLIC}, name, None, 0)
    assert doctest.DocTestRunner().run(test).failed == 0


def code_in(thing):
    """The indented blocks of a docstring, apart from formulas."""
    blocks = re.findall(r"\n\n((?:    .*\n*)+)", inspect.cleandoc(thing.__doc__ or ""))
    return "\n".join(textwrap.dedent(block) for block in blocks if "(" in block)


@pytest.mark.slow
@pytest.mark.usefixtures("quick_compiles")
@pytest.mark.parametrize("name", [x for x in DOCUMENTED if code_in(DOCUMENTED[x])])
def test_a_longer_example_runs(name, monkeypatch, tmp_path, pytestconfig):
    build_recipe = presets.build_recipe
    monkeypatch.setattr(
        presets, "build_recipe", lambda *x: cs.configure(build_recipe(*x), {"generations": 1})
    )
    monkeypatch.chdir(tmp_path)
    for file in ("cart_pole.xml", "robot.xml"):
        (tmp_path / file).write_bytes(
            (pytestconfig.rootpath / "examples/cart_pole.xml").read_bytes()
        )
    names = PUBLIC | {"jnp": jnp, "__name__": __name__, "MyTask": cs.OneLeg}
    names["recipe"] = cs.make_recipe("stroke-up")
    before = dict(names)
    exec(code_in(DOCUMENTED[name]), names)
    made = [x for x in names if x != "__builtins__" and names[x] is not before.get(x)]
    assert made or len(list(tmp_path.iterdir())) > 2 or name == "Wiring"


def test_reprs_are_short():
    result = cs.load("pretrained:sequence")
    module = result.controller.modules["up"]
    things = [result, result.controller, module, module.wiring, result.task, result.recipe]
    assert max(len(repr(x)) for x in [*things, result.recipe.experiment]) < 350
    assert repr(cs.Categorical(avoid="diamond")) == "Categorical(avoid='diamond')"
