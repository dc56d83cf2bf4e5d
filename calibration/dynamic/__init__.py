"""Models of time series: thermal networks from a logger file, and calibration on daily or hourly readings."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
