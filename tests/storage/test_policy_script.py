import ast
import runpy

import jax
import numpy as np
import pytest
from small_tasks import Level

import ctrnn_synergies as cs
from ctrnn_synergies import rollout
from ctrnn_synergies.storage.controller_file import ControllerFile
from ctrnn_synergies.studies.results import fresh_trials

pytestmark = pytest.mark.usefixtures("quick_compiles")

AWKWARD = '"""\nimport os\n\'\\{x}'


@cs.settings
class Awkward(Level):
    wiring = cs.layered([AWKWARD], 2, ["u"], ["v"])
    network = cs.Encoding(method="rk4")

    def initial_world(self, key):
        return {AWKWARD: 0.3}


def untrained(task):
    recipe = cs.make_recipe(task)
    controller = task.controller.decode(task.controller.random_genome(jax.random.key(0)))
    return cs.Result(ControllerFile(controller, {"task": AWKWARD, "phase": 0}), known_recipe=recipe)


@pytest.mark.parametrize(
    "source", ["pretrained:sequence", "pretrained:letter-S", "pretrained:fetch", Awkward()]
)
def test_the_exported_policy_gives_the_recorded_controls(source, tmp_path):
    result = cs.load(source) if isinstance(source, str) else untrained(source)
    path = cs.export(result, tmp_path / "policy.py")
    tree, script = ast.parse(path.read_text()), runpy.run_path(str(path))
    imports = {
        getattr(x, "module", None) or x.names[0].name
        for x in ast.walk(tree)
        if isinstance(x, ast.Import | ast.ImportFrom)
    }
    assert (imports, script["TASK"]) == (
        {"collections.abc", "typing", "numpy"},
        result.provenance["task"],
    )
    task, policy = result.task, script["Policy"]()
    _, moments = rollout.record(
        task, result.controller, fresh_trials(task, 1), engine="mujoco", steps=20
    )
    for name, network in policy.networks.items():
        noise = network.arrays["state_noise"]
        np.testing.assert_allclose(
            network.arrays["first_states"], moments.neurons[name][0, 0], atol=noise + 1e-5
        )
        network.states = moments.neurons[name][0, 0]
    for step in range(20):
        signals = {name: values[0, step] for name, values in moments.signals.items()}
        wanted = [signals.get(name, 0) for name in script["ACTION"]]
        np.testing.assert_allclose(policy(signals), wanted, atol=1e-4)
    assert script["ACTION"] == list(task.body.motors or ("u", "v"))


def test_a_file_that_is_no_exported_policy_is_not_overwritten(tmp_path):
    path = tmp_path / "train.py"
    path.write_text("print('mine')")
    with pytest.raises(cs.InputError, match="no exported policy"):
        cs.export("pretrained:stroke-up", path)
    assert path.read_text() == "print('mine')"
