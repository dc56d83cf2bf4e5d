"""The first stage: from a study file to a `Study`, with everything checked before anything is run."""
