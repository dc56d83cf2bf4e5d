"""Bills and meter readings, from a utility's download to the periods that a model is calibrated on."""

from calibration.bills.intervals import load_intervals, read_intervals
from calibration.bills.meters import Options
from calibration.bills.preparation import Bills, prepare_bills
from calibration.bills.reading import BillRecord, bills_from_periods, load_bills, read_bills
from calibration.bills.units import kwh_per

__all__ = [
    "BillRecord",
    "Bills",
    "Options",
    "bills_from_periods",
    "kwh_per",
    "load_bills",
    "load_intervals",
    "prepare_bills",
    "read_bills",
    "read_intervals",
]
