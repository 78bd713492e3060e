"""The FairPFN evaluation (Robertson et al. 2024): its tasks, its baselines, and the run."""
