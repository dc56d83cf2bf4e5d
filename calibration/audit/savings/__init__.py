"""The third stage: posterior draws through the simulator, before and after each measure."""
