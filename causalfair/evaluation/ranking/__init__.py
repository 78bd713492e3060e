"""Which features carry a model's decisions: for everyone, and for one person."""

from causalfair.evaluation.ranking.boundary import Boundary, decision_boundary
from causalfair.evaluation.ranking.explanation import Explanation, explain
from causalfair.evaluation.ranking.methods import METHODS
from causalfair.evaluation.ranking.rank import rank_features
from causalfair.evaluation.ranking.result import Ranking

__all__ = ["METHODS", "Boundary", "Explanation", "Ranking", "decision_boundary", "explain", "rank_features"]
