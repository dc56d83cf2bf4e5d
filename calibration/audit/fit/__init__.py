"""The second stage: the runs of a study's simulator, and the posterior that its bills give."""
