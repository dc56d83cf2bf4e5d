"""Checks on the parameters: which matter, which were learned, and how far they depend on their priors."""
