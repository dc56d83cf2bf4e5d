"""What is computed from the draws: predictions, the density of each observation, and the groups that ArviZ reads."""
