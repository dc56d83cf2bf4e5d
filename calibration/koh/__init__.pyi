from .emulators.base import Emulator
from .fitting import calibrate, emulate, fit, from_draws, prior_predictive
from .meter import Meter, Term
from .model import build_model, observe
from .prediction import Prediction
from .result import Calibration

__all__ = [
    "Calibration",
    "Emulator",
    "Meter",
    "Prediction",
    "Term",
    "build_model",
    "calibrate",
    "emulate",
    "fit",
    "from_draws",
    "observe",
    "prior_predictive",
]
