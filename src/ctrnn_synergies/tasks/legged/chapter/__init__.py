"""Auerbach and Bongard's experiments."""

from ctrnn_synergies.tasks.legged.chapter.report import reproduce_shaping

__all__ = ["reproduce_shaping"]
