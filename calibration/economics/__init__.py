"""Money: tariffs, rebates, appraisal and the search for the best package. It knows nothing of simulators."""
