"""Effects, intervals, divergences, rankings, decomposition, group rates and twin checks."""
