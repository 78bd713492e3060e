"""Finding a graph from data and knowledge, and checking a graph against data."""

from causalfair.discovery.defaults import default_confounders
from causalfair.discovery.search import discover

__all__ = ["default_confounders", "discover"]
