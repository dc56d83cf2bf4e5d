"""The heat balance of a `House`, hour by hour.

`envelope`, `ground`, `air`, `controls` and `systems` turn the house into a `network.Network`, whose values are numbers
or `signals.Signal`s. `network.run` lays that out in memory and steps `kernel.integrate` through the weather.
"""
