"""The conditions that the chapter compares, and a control that it lacks."""

from typing import Any, NamedTuple

from ctrnn_synergies.studies.presets import make_recipe
from ctrnn_synergies.studies.recipe import Recipe

SCHEDULE_STUDIES = ("schedules", "turning")
STUDIES = (*SCHEDULE_STUDIES, "regimes", "sensors", "locomotion")
QUADRUPEDS = ("upright", "splayed")
SCHEDULES = ("T", "C", "L1", "L2")
UNSHAPED = "no shaping"
SENSOR_PAIRS = ("spine", "front", "middle", "rear")
REGIMES: dict[str, dict[str, Any]] = {
    "1: front raised": {"front_raised": True},
    "2: all feet down": {},
    "3: object 2 m away": {"trials.distance": 2.0},
    "4: spine sensors": {"sensors": "spine"},
}
_STEP = "shaping.on_success.trials.distance"


class Cell(NamedTuple):
    study: str
    robot: str
    condition: str
    settings: dict[str, Any]

    def recipe(self, seed: int, generations: int, step: float) -> Recipe:
        settings = {"body.robot": self.robot, "seed": seed, "generations": generations}
        if self.study == "locomotion":
            return make_recipe("locomotion", "chapter", settings | self.settings)
        preset = "chapter-hexapod" if self.robot == "hexapod" else "chapter"
        preset = "chapter-symmetric" if self.study == "turning" else preset
        return make_recipe("fetch", preset, settings | {_STEP: step} | self.settings)


def all_cells() -> list[Cell]:
    schedules: dict[str, Any] = {name: {"trials.schedule": name} for name in SCHEDULES}
    # From the start, the object stands where the chapter's example run ended.
    schedules[UNSHAPED] = {"trials.distance": 3.92, _STEP: 0.0}
    return [
        *(Cell("schedules", x, *item) for x in QUADRUPEDS for item in schedules.items()),
        *(Cell("turning", "splayed", name, schedules[name]) for name in SCHEDULES),
        *(Cell("regimes", "hexapod", *item) for item in REGIMES.items()),
        *(
            Cell("sensors", "hexapod", name, {"sensors": name})
            for name in ("basic", *SENSOR_PAIRS, "angles", "touch")
        ),
        *(Cell("locomotion", "hexapod", name, {"sensors": name}) for name in SENSOR_PAIRS),
    ]
