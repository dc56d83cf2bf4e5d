"""Writes the simulated bills of calibration/example/home.xml: `python benchmarks/example_bills.py`.

The true house differs from its audit as real ones do, and each bill carries 3% of noise.
"""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from calibration.readers.weather import read_weather
from simulators.building.audited import AuditedHouse
from simulators.units import THERM

EXAMPLE = Path(__file__).parents[1] / "calibration" / "example"
FACTORS = {
    "air_leakage": 0.8,
    "wall_u": 0.85,
    "roof_u": 1.1,
    "solar_gain": 0.8,
    "hot_water_use": 0.7,
    "plug_loads": 1.35,
}
OFFSETS = {"heating_setpoint": -0.9, "cooling_setpoint": 1.0}
METERS = {"gas": ("natural gas", "therms", THERM), "electricity": ("electricity", "kWh", 1.0)}
READS = pd.Timestamp("2013-01-01") + pd.to_timedelta([0, 31, 60, 91, 120, 152, 182, 213, 244, 274, 305, 335, 365], "D")


def consumption() -> str:
    """The Consumption element."""
    home = AuditedHouse.from_hpxml(EXAMPLE / "home.xml")
    truth = {key: home.defaults[key] * factor for key, factor in FACTORS.items()}
    truth |= {key: home.defaults[key] + offset for key, offset in OFFSETS.items()}
    periods = dict.fromkeys(METERS, np.column_stack([READS[:-1], READS[1:]]))
    kwh = home.simulate(pd.DataFrame([truth]), read_weather(EXAMPLE / "weather.epw.xz"), periods).kwh
    rng = np.random.default_rng(0)
    lines = ["<Consumption>", '  <BuildingID idref="Ranch"/>', "  <CustomerID/>", "  <ConsumptionDetails>"]
    for meter, (fuel, unit, size) in METERS.items():
        lines += ["    <ConsumptionInfo>", "      <UtilityID/>", "      <ConsumptionType>"]
        lines += [f"        <Energy><FuelType>{fuel}</FuelType><UnitofMeasure>{unit}</UnitofMeasure></Energy>"]
        lines += ["      </ConsumptionType>"]
        lines += [
            f"      <ConsumptionDetail><Consumption>{amount / size * rng.normal(1, 0.03):.0f}</Consumption>"
            f"<StartDateTime>{start.isoformat()}</StartDateTime><EndDateTime>{end.isoformat()}</EndDateTime>"
            "</ConsumptionDetail>"
            for amount, start, end in zip(kwh[meter][0], READS[:-1], READS[1:], strict=True)
        ]
        lines += ["    </ConsumptionInfo>"]
    return "\n  ".join([*lines, "  </ConsumptionDetails>", "</Consumption>"])


if __name__ == "__main__":
    file = EXAMPLE / "home.xml"
    text = re.sub(r"<Consumption>.*</Consumption>", consumption(), file.read_text(encoding="utf-8"), flags=re.DOTALL)
    file.write_text(text, encoding="utf-8", newline="\n")
