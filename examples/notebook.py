# %% [markdown]
# # From a task of your own to an analysed circuit
#
# Two neurons get a short cue, which is either positive or negative. Long after it has gone, they
# must say which it was. How do they remember?
#
# VS Code and Spyder run this file cell by cell. For JupyterLab, install `jupytext` and choose
# *Open With, Notebook*.

# %%
import jax
import jax.numpy as jnp
import numpy as np

import ctrnn_synergies as cs


@cs.settings
class Remember(cs.RewardTask):
    body = cs.NoBody(dt=0.1)
    wiring = cs.fully_connected(["cue"], size=2, signals=["answer"])
    network = cs.Encoding(
        max_weight=10, max_bias=10, min_time_constant=0.5, max_time_constant=2, max_gain=10
    )
    steps = 200

    def initial_world(self, key):
        return {"strength": jax.random.uniform(key, minval=-1, maxval=1)}

    def computed_signals(self, signals):
        is_on = (signals["time"] > 2) & (signals["time"] < 4)
        return {"cue": jnp.where(is_on, signals["strength"], 0)}

    def final_reward(self, signals):
        return jnp.where(signals["strength"] > 0, signals["answer"], 1 - signals["answer"])

    def final_metrics(self, signals):
        return {"error": 1 - self.final_reward(signals), "last_answer": signals["answer"]}


# %% [markdown]
# ## Evolve
#
# Training sees four cues only. Champions are chosen on random ones, and the run stops once its
# champion is good enough.

# %%
result = cs.evolve(
    Remember(),
    fixed_trials=cs.trial_grid(strength=[-1, -0.2, 0.2, 1]),
    optimiser="microbial-ga",
    population=100,
    generations=2000,
    stop_at_error=0.05,
)
result

# %%
cs.plot(result, "remember")

# %% [markdown]
# ## Does it generalise?

# %%
table = cs.evaluate_trials(result, cs.trial_grid(strength=np.linspace(-2, 2, 201)))
table.plot(x="strength", y="last_answer")

# %% [markdown]
# ## The circuit, and one trial

# %%
brain = result.controller.modules["brain"]
cs.wiring_diagram(brain)

# %%
cs.neuron_traces(result.controller, cs.record(result, trials=[{"strength": 0.5}]))

# %% [markdown]
# ## How it remembers
#
# With no cue, look for two stable equilibria: one for each answer.

# %%
[(point.kind, point.states.round(2)) for point in cs.equilibria(brain, {"cue": 0})]

# %%
cs.phase_portrait(brain, {"cue": 0})

# %% [markdown]
# A strong cue leaves only one of them. Once it has gone, the state stays on that branch.

# %%
cs.bifurcation_diagram(brain, "cue", np.linspace(-0.3, 0.3, 121))
