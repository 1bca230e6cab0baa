"""A distinct name for each part of a model, whether or not its author gave one."""

from collections.abc import Collection

import mujoco

_KINDS = {
    "actuator": (mujoco.mjtObj.mjOBJ_ACTUATOR, "nactuator"),
    "joint": (mujoco.mjtObj.mjOBJ_JOINT, "njnt"),
    "sensor": (mujoco.mjtObj.mjOBJ_SENSOR, "nsensor"),
    "body": (mujoco.mjtObj.mjOBJ_BODY, "nbody"),
    "site": (mujoco.mjtObj.mjOBJ_SITE, "nsite"),
    "geom": (mujoco.mjtObj.mjOBJ_GEOM, "ngeom"),
    "key": (mujoco.mjtObj.mjOBJ_KEY, "nkey"),
}


def names_of(model: mujoco.MjModel, kind: str) -> list[str]:
    """In the model's order. One without a name is `KIND_NUMBER`, such as `joint_3`."""
    code, count = _KINDS[kind]
    given = [mujoco.mj_id2name(model, code, n) for n in range(getattr(model, count))]
    return [name or apart_from(given, f"{kind}_{n}", "_") for n, name in enumerate(given)]


def apart_from(taken: Collection[str | None], name: str, suffix: str) -> str:
    while name in taken:
        name += suffix
    return name


def parts_of(name: str, count: int) -> list[str]:
    """`NAME` for one number, and `NAME[0]`, `NAME[1]` and so on for several."""
    return [name] if count == 1 else [f"{name}[{place}]" for place in range(count)]
