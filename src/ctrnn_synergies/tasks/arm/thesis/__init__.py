"""Repeat the thesis's experiments, beside its published figures and our best controllers."""

from ctrnn_synergies.tasks.arm.thesis.report import reproduce_thesis

__all__ = ["reproduce_thesis"]
