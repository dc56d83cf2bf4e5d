"""The house style of every plot.

A plot is a function decorated with `@styled` that starts with `fig, ax = figure()` and returns `fig`. The style is set
on the figure's own parts. Matplotlib's global settings are never written, not even for a moment, so plots can be drawn
in several threads; and pyplot never hears of the figure, so it is freed like any other object. Text is literal: `$x$`
in a name is not mathematics.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
