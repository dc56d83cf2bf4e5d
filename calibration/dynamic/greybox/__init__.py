"""Thermal networks fitted to a logger file, alone or with a Gaussian process."""
