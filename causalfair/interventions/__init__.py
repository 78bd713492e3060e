"""Changing rows: swaps, twins across groups, obscuring and repair."""

from causalfair.interventions.swaps import swap

__all__ = ["swap"]
