from .fitting import IntervalCalibration, calibrate_intervals

__all__ = ["IntervalCalibration", "calibrate_intervals"]
