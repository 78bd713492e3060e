"""Fair estimators, and their comparison."""
