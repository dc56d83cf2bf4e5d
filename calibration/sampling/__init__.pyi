from .fit import Fit
from .modes import optimise
from .nuts import sample

__all__ = ["Fit", "optimise", "sample"]
