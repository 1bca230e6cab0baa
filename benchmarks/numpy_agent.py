"""Beer's visual agent in plain NumPy, with every individual and trial in one array."""

import numpy as np

ANGLES = np.radians(np.linspace(-15, 15, 7))
SINES, COSINES = np.sin(ANGLES), np.cos(ANGLES)
DT, STEPS = 0.1, 867


def _ray_inputs(across: np.ndarray, height: float, is_circle: np.ndarray) -> np.ndarray:
    across = across[..., None]
    along, aside = across * SINES + height * COSINES, across * COSINES - height * SINES
    circle = np.where(np.abs(aside) < 15, along - np.sqrt(np.abs(15**2 - aside**2)), np.inf)
    line = np.where(np.abs(height * SINES / COSINES - across) <= 15, height / COSINES, np.inf)
    return 10 * (1 - np.clip(np.where(is_circle[:, None], circle, line) - 15, 0, 220) / 220)


def final_positions(networks: list, offsets: np.ndarray, is_circle: np.ndarray) -> np.ndarray:
    """Where each bare CTRNN leaves the agent in each trial: [network, trial]."""
    times, biases, gains, weights = (np.array(x, float) for x in zip(*networks, strict=True))
    shares, biases, gains = DT / times[:, None], biases[:, None], gains[:, None]
    position = np.zeros((len(networks), len(offsets)))
    states = np.zeros((*position.shape, weights.shape[-1]))
    rates = 1 / (1 + np.exp(-gains * (states + biases)))
    for step in range(STEPS):
        drive = rates @ weights
        drive[..., :7] += _ray_inputs(offsets - position, 275 - 3 * DT * step, is_circle)
        states += shares * (drive - states)
        rates = 1 / (1 + np.exp(-gains * (states + biases)))
        position = np.clip(position + DT * 5 * (rates[..., -2] - rates[..., -1]), -200, 200)
    return position
