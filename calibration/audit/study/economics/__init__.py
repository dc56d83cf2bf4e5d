"""The parts of a study that turn savings into a quote: prices, tariffs, costs, rebates, and whom it is for."""

from calibration.audit.study.economics.letterhead import Letterhead, ReportTable, read_letterhead
from calibration.audit.study.economics.prices import DOLLARS, PRICES, PriceKeys
from calibration.audit.study.economics.reading import Economics, Pricing, read_economics
from calibration.audit.study.economics.tables import LIFE, CostKeys, EconomicsTable, PackageTable

__all__ = [
    "DOLLARS",
    "LIFE",
    "PRICES",
    "CostKeys",
    "Economics",
    "EconomicsTable",
    "Letterhead",
    "PackageTable",
    "PriceKeys",
    "Pricing",
    "ReportTable",
    "read_economics",
    "read_letterhead",
]
