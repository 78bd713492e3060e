"""One mechanism for each kind of column, and the fitted structural causal model."""

from causalfair.scm.mechanisms import Mechanism
from causalfair.scm.model import SCM

__all__ = ["SCM", "Mechanism"]
