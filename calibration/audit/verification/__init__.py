"""After the work: the energy that was avoided, beside what was predicted."""
