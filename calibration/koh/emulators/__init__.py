"""The emulator η: what the simulator would give at values that were not run. Each kind is a subclass of `Emulator`."""
