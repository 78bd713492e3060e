"""Finding a graph from data and knowledge, and checking a graph against data."""

from causalfair.discovery.checks import GraphCheck, check_graph
from causalfair.discovery.defaults import default_confounders
from causalfair.discovery.identification import Identification, identify
from causalfair.discovery.search import discover

__all__ = ["GraphCheck", "Identification", "check_graph", "default_confounders", "discover", "identify"]
