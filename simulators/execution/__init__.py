"""Where slow runs are made and kept: worker processes, a cluster, and the store of finished runs."""
