"""From two tables to arrays: which column is which, how the runs are laid out, and how far they cover the data."""
