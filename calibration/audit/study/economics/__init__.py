"""The parts of a study that turn savings into a quote: prices, tariffs, costs, rebates, and whom it is for."""

from calibration.audit.study.economics.letterhead import Letterhead
from calibration.audit.study.economics.reading import Economics

__all__ = ["Economics", "Letterhead"]
