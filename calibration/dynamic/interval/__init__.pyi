from .fitting import calibrate_intervals
from .result import IntervalCalibration

__all__ = ["IntervalCalibration", "calibrate_intervals"]
