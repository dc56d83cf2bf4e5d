"""Bills and readings in tables: which column is what, and which rows are one meter's."""
