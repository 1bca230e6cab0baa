"""Where the built-in tasks, optimisers and neuron models are, as the `module:object` of a user's.

These tables are all that the rest of the library knows of the task families.
"""

_ARM, _LEGGED, _GYMNASIUM = (f"ctrnn_synergies.tasks.{x}" for x in ("arm", "legged", "gymnasium"))
_COGNITION = "ctrnn_synergies.tasks.cognition"
_OPTIMISERS = "ctrnn_synergies.evolution.optimisers"

TASKS = {
    **{f"stroke-{x}": f"{_ARM}.stroke:{x.upper()}" for x in ("up", "down", "left", "right")},
    "blend": f"{_ARM}.blend:Blend",
    "position": f"{_ARM}.position:Position",
    "sequence": f"{_ARM}.sequence:Sequence",
    "diagonal": f"{_ARM}.shapes:Diagonal",
    "curve": f"{_ARM}.shapes:Curve",
    "letter": f"{_ARM}.letter:Letter",
    "trace": f"{_ARM}.trace:Trace",
    "steering": f"{_ARM}.writing.steering:Steering",
    "fetch": f"{_LEGGED}.fetch:Fetch",
    "locomotion": f"{_LEGGED}.fetch:Locomotion",
    "categorical": f"{_COGNITION}.categorical:Categorical",
    "relational": f"{_COGNITION}.relational:Relational",
    "one-leg": f"{_COGNITION}.one_leg:OneLeg",
    **{
        f"{x}-v5": f"{_GYMNASIUM}.runners:{x}"
        for x in ("Swimmer", "HalfCheetah", "Hopper", "Walker2d")
    },
    **{f"{x}-v5": f"{_GYMNASIUM}.walkers:{x}" for x in ("Ant", "Humanoid", "HumanoidStandup")},
    **{
        f"{x}-v5": f"{_GYMNASIUM}.pendulums:{x}"
        for x in ("InvertedPendulum", "InvertedDoublePendulum")
    },
    **{f"{x}-v5": f"{_GYMNASIUM}.arms:{x}" for x in ("Reacher", "Pusher")},
}

# Packages with a folder `pretrained`, whose files are known as `pretrained:NAME`.
PRETRAINED = (_ARM, _LEGGED, _COGNITION)

# evosax's others keep several populations, or need an objective that is unrolled in pieces.
_EVOSAX = (
    "ARS", "ASEBO", "CMAAnchoredLES", "CMA_ES", "CR_FM_NES", "DES", "DifferentialEvolution",
    "DiffusionEvolution", "ESMC", "EvoTF_ES", "GESMR_GA", "GradientlessDescent", "GuidedES",
    "HillClimbing", "LES", "LGA", "LM_MA_ES", "MA_ES", "MR15_GA", "Open_ES", "PGPE", "PSO",
    "RandomSearch", "Rm_ES", "SAMR_GA", "SNES", "Sep_CMA_ES", "SimpleES", "SimpleGA",
    "SimulatedAnnealing", "iAMaLGaM_Full", "iAMaLGaM_Univariate", "xNES",
)  # fmt: skip

OPTIMISERS = {
    "ga": f"{_OPTIMISERS}.truncation_ga:TruncationGA",
    "rank-ga": f"{_OPTIMISERS}.rank_ga:RankGA",
    "microbial-ga": f"{_OPTIMISERS}.microbial_ga:MicrobialGA",
    "hill-climber": f"{_OPTIMISERS}.hill_climber:HillClimber",
    "gradient": f"{_OPTIMISERS}.gradient_ascent:GradientAscent",
    **{name: f"{_OPTIMISERS}.evosax_adapter:ALGORITHMS.{name}" for name in _EVOSAX},
}

NEURON_MODELS = {
    "ctrnn": "ctrnn_synergies.networks.module:Module",
    "plastic": "ctrnn_synergies.networks.plastic:Plastic",
    "mlp": "ctrnn_synergies.networks.mlp:MLP",
    "gru": "ctrnn_synergies.networks.gru:GRU",
}
