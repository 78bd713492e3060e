"""Models whose calls take real time or money."""

from causalfair.models.base import Model


class CostlyModel(Model):
    pass
