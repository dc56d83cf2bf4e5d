"""Simulated homes with hourly gas meters. EnergyPlus plays the house, and random schedules play the occupants.

Each study states the geometry, a nominal night setback and priors, from which the true values are drawn. It does not
state: when the occupants really rise and retire, lie-ins at weekends, turns of the thermostat, a week away, the pattern
of gains and of hot water, wind-driven leakage, opened windows, the boiler's capacity and part-load loss, or the walls'
make-up.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from pvlib.iotools import read_epw
from scipy.signal import lfilter

SITES = {
    "chicago": "America/Chicago",
    "newark": "America/New_York",
    "golden": "America/Denver",
    "sterling": "America/New_York",
}
PRIORS = {
    "wall_u": (0.4, 1.8),
    "roof_u": (0.15, 0.7),
    "floor_u": (0.2, 0.7),
    "window_u": (1.6, 3.4),
    "infiltration": (0.25, 1.3),
    "heating_setpoint": (18.5, 22.5),
    "internal_gains": (2.0, 6.0),
    "heating_efficiency": (0.72, 0.92),
    "hot_water": (4.0, 18.0),
}
MEASURES = """
[[measures]]
name = "Wall insulation"
set = { wall_u = 0.25 }

[[measures]]
name = "Air sealing"
scale = { infiltration = 0.6 }

[[measures]]
name = "New boiler"
set = { heating_efficiency = 0.96 }
"""
FIXED = """
Timestep,4; Building,House,0,Suburbs,0.04,0.4,FullExterior,25,6;
SimulationControl,No,No,No,No,Yes; RunPeriod,Year,1,1,2013,12,31,2013,,No,No,No,Yes,Yes;
GlobalGeometryRules,LowerLeftCorner,Counterclockwise,World; Zone,Home;
Material,Brick,Rough,0.1,0.8,1700,840,0.9,0.6,0.6; Material,Board,Smooth,0.015,0.25,900,1000,0.9,0.6,0.6;
Material,Screed,Rough,0.05,1.2,2000,900,0.9,0.6,0.6; Material,Timber,Rough,0.02,0.13,500,1600,0.9,0.7,0.7;
Construction,Roof,Timber,RoofFill,Board; Construction,Floor,FloorFill,Screed; Construction,Window,Glass;
Construction,Partition,Board,Brick,Board;
Schedule:Constant,Heat,,1;
ThermostatSetpoint:SingleHeating,Stat,Setpoint;
ZoneControl:Thermostat,Stat,Home,Heat,ThermostatSetpoint:SingleHeating,Stat;
ZoneHVAC:EquipmentConnections,Home,Plant,Supply,,Air,Return;
ZoneHVAC:EquipmentList,Plant,SequentialLoad,ZoneHVAC:IdealLoadsAirSystem,Boiler,1,1;
OtherEquipment,Gains,None,Home,Gains,Watts/Area,,1,,0,0.4,0;
ZoneInfiltration:DesignFlowRate,Leaks,Home,Air,AirChanges/Hour,,,,1,1,0,0,0;
Output:Variable,*,Zone Ideal Loads Zone Sensible Heating Energy,Hourly; OutputControl:Files,Yes;
"""
ENGINE = """
import sys
from pyenergyplus.api import EnergyPlusAPI
api = EnergyPlusAPI()
sys.exit(api.runtime.run_energyplus(api.state_manager.new_state(), sys.argv[1:]))
"""


def wander(rng: np.random.Generator, size: int, memory: float) -> np.ndarray:
    """A series of unit variance that forgets over `memory` steps."""
    keep = np.exp(-1 / memory)
    return lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.standard_normal(size))


def occupants(rng: np.random.Generator, clock: pd.DatetimeIndex, weather: pd.DataFrame) -> pd.DataFrame:
    """Hourly: the thermostat's offset in K, and the patterns of gains, leakage and hot water, each of mean 1."""
    hour, day, weekend = clock.hour.to_numpy(), np.arange(len(clock)) // 24, clock.day_of_week >= 5
    rise = rng.uniform(5, 7) + weekend * rng.uniform(0, 2) + rng.normal(0, 0.4, 365)[day]
    retire = rng.uniform(22, 24) + rng.normal(0, 0.4, 365)[day]
    offset = np.where((hour + 0.5 < rise) | (hour + 0.5 > retire), -2.0, 0.0) + 0.4 * wander(rng, len(clock), 30)
    first = rng.integers(358)
    away = (day >= first) & (day < first + 7)

    def peak(at: np.ndarray | float, width: float) -> np.ndarray:
        return np.exp(-0.5 * ((hour - at) / width) ** 2)

    gains = 0.6 + rng.uniform(0.2, 0.8) * peak(rise + 1, 1.2) + rng.uniform(0.6, 1.4) * peak(rng.uniform(18, 20), 2.2)
    gains = (gains + 0.4 * weekend * peak(13, 3)) * np.exp(0.25 * wander(rng, len(clock), 4)) * np.where(away, 0.3, 1)
    cold, wind = (20 - weather["temp_air"].to_numpy()).clip(1), weather["wind_speed"].to_numpy().clip(0, 25)
    leaks = np.sqrt(cold + rng.uniform(0.2, 1.0) * wind**2) * (1 + 1.5 * (rng.random(len(clock)) < 0.01))
    taps = rng.poisson(0.05 + peak(rise + 0.5, 1) + 0.7 * peak(20, 2)) * rng.gamma(2, 1, len(clock)) * ~away
    water = (0.2 + 0.8 * taps / taps.mean()) * (1 + 0.1 * np.cos(2 * np.pi * (day - 40) / 365))
    patterns = {"gains": gains / gains.mean(), "leaks": leaks / leaks[cold > 5].mean(), "water": water / water.mean()}
    return pd.DataFrame({"offset": np.where(away, -4.0, offset), **patterns})


def idf(shape: dict, true: dict, ground: np.ndarray, folder: Path) -> str:
    """A box with a window in each wall. U-values are air to air, so the films and layers come off the fill."""
    x, y, z = shape["x"], shape["y"], shape["height"]
    fills = {
        "Wall": 1 / true["wall_u"] - 0.355,
        "Roof": 1 / true["roof_u"] - 0.354,
        "Floor": 1 / true["floor_u"] - 0.21,
    }
    lines = [f"Material:NoMass,{name}Fill,Rough,{r};" for name, r in fills.items()]
    lines += [
        f"Construction,Wall,{shape['wall']};",
        f"WindowMaterial:SimpleGlazingSystem,Glass,{true['window_u']},0.65;",
        f"InternalMass,Partitions,Partition,Home,,{shape['partitions']};",
        f"Site:GroundTemperature:BuildingSurface,{','.join(f'{t:.2f}' for t in ground)};",
        f"ZoneHVAC:IdealLoadsAirSystem,Boiler,,Supply,,,50,13,0.015,0.009,LimitCapacity,,{shape['capacity']},NoLimit;",
    ]
    lines += [
        f"Schedule:File,{name},,{folder / 'schedules.csv'},{column},0,8760;"
        for column, name in enumerate(["Setpoint", "Gains", "Air"], 1)
    ]

    def points(*corners: tuple) -> str:
        return "4," + ",".join(f"{value:.4f}" for corner in corners for value in corner) + ";"

    outside = "Home,,Outdoors,,SunExposed,WindExposed,,"
    corners = np.array([(0, 0), (x, 0), (x, y), (0, y), (0, 0)])
    for side, a, b in zip(["south", "east", "north", "west"], corners[:-1], corners[1:], strict=True):
        c, d = a + 0.1 * (b - a), b - 0.1 * (b - a)
        top = 0.8 + shape["windows"][side] / np.linalg.norm(d - c)
        lines += [
            f"BuildingSurface:Detailed,{side},Wall,Wall,{outside}" + points((*a, 0), (*b, 0), (*b, z), (*a, z)),
            f"FenestrationSurface:Detailed,{side} window,Window,Window,{side},,,,1,"
            + points((*c, 0.8), (*d, 0.8), (*d, top), (*c, top)),
        ]
    lines += [
        f"BuildingSurface:Detailed,Top,Roof,Roof,{outside}" + points(*((*c, z) for c in corners[:4])),
        "BuildingSurface:Detailed,Slab,Floor,Floor,Home,,Ground,,NoSun,NoWind,,"
        + points(*((*c, 0) for c in corners[:0:-1])),
    ]
    return (FIXED + "\n".join(lines)).replace("; ", ";\n")


def heat_demand(shape: dict, true: dict, habits: pd.DataFrame, ground: np.ndarray, epw: Path) -> np.ndarray:
    """Hourly kWh of heat."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        schedules = [
            true["heating_setpoint"] + habits["offset"],
            true["internal_gains"] * shape["storeys"] * habits["gains"],
            true["infiltration"] * habits["leaks"],
        ]
        np.savetxt(folder / "schedules.csv", np.column_stack(schedules), "%.4f", ",")
        (folder / "in.idf").write_text(idf(shape, true, ground, folder))
        command = [sys.executable, "-c", ENGINE, "-w", str(epw), "-d", name, str(folder / "in.idf")]
        if subprocess.run(command, capture_output=True, cwd=folder).returncode:
            raise RuntimeError((folder / "eplusout.err").read_text())
        return pd.read_csv(folder / "eplusout.csv").iloc[:, 1].to_numpy() / 3.6e6


def make_home(number: int, folder: Path, data: Path) -> None:
    """Write study.toml, gas.csv (hourly, by the local clock) and truth.json."""
    rng = np.random.default_rng([2013, number])
    site, zone = list(SITES.items())[number % len(SITES)]
    epw = (data / "weather" / f"{site}_2013.epw").resolve()
    weather = read_epw(epw, coerce_year=2013)[0]
    clock = pd.date_range("2013-01-01", periods=8760, freq="h", tz=zone)
    true = {key: round(rng.uniform(*bounds), 3) for key, bounds in PRIORS.items()}
    storeys, floor_area = int(rng.integers(1, 3)), rng.uniform(90, 220)
    x = np.sqrt(floor_area / storeys * rng.uniform(1, 1.8))
    y, height = floor_area / storeys / x, 2.6 * storeys
    glass = np.array([0.03, 0.035, 0.06, 0.035]) * floor_area * rng.uniform(0.6, 1.3, 4)
    windows = dict(zip(["north", "east", "south", "west"], glass.round(1).tolist(), strict=True))
    wall_area = 2 * (x + y) * height - sum(windows.values())
    loss = wall_area * true["wall_u"] + x * y * (true["roof_u"] + true["floor_u"]) + glass.sum() * true["window_u"]
    loss += 0.33 * true["infiltration"] * x * y * height
    shape = {"x": x, "y": y, "height": height, "storeys": storeys, "windows": windows}
    shape["capacity"] = loss * 38 * rng.uniform(1.2, 1.8)
    shape["wall"] = rng.choice(["Brick,WallFill,Board", "Board,WallFill,Brick"])
    shape["partitions"] = floor_area * rng.uniform(0.4, 1.4)
    monthly = weather["temp_air"].groupby(clock.month).mean().to_numpy()
    ground = monthly.mean() + rng.uniform(0.3, 0.6) * np.roll(monthly - monthly.mean(), 1)
    habits = occupants(rng, clock, weather)
    water = true["hot_water"] / 24 * habits["water"].to_numpy()

    def fuel(heat: np.ndarray, efficiency: float) -> np.ndarray:
        burnt = heat * (1 + 0.08 * np.exp(-heat * 1000 / shape["capacity"] / 0.2))  # cycling at part load
        return burnt * heat.sum() / burnt.sum() / efficiency + water

    before = heat_demand(shape, true, habits, ground, epw)
    changes = {"Wall insulation": {"wall_u": 0.25}, "Air sealing": {"infiltration": 0.6 * true["infiltration"]}}
    gas = fuel(before, true["heating_efficiency"])
    after = {
        name: fuel(heat_demand(shape, true | change, habits, ground, epw), true["heating_efficiency"])
        for name, change in changes.items()
    } | {"New boiler": fuel(before, 0.96)}

    folder.mkdir(parents=True, exist_ok=True)
    dial = (np.cumsum(gas) * rng.normal(1, 0.01)).round(1)  # a meter with a 1% error, that counts tenths of a kWh
    readings = {"time": clock.tz_localize(None), "kwh": np.diff(dial, prepend=0).round(1)}
    pd.DataFrame(readings).to_csv(folder / "gas.csv", index=False)
    (folder / "study.toml").write_text(
        f'name = "{folder.name}"\n\n[weather]\nfiles = ["{epw.as_posix()}"]\n\n'
        f'[bills.gas]\nfile = "gas.csv"\ntimezone = "{zone}"\nprice = 0.08\n\n[building]\n'
        f"floor_area = {floor_area:.1f}\nvolume = {x * y * height:.1f}\nwall_area = {wall_area:.1f}\n"
        f"roof_area = {x * y:.1f}\nground_area = {x * y:.1f}\n"
        f"window_area = {{ {', '.join(f'{side} = {area}' for side, area in windows.items())} }}\n"
        'window_g = 0.65\nthermal_mass = "medium"\nheating_fuel = "gas"\nsetback = { drop = 2, start = 23, end = 6 }\n'
        + "".join(f"{key} = {{ uniform = {list(bounds)} }}\n" for key, bounds in PRIORS.items())
        + MEASURES
    )
    savings = {name: round((gas - kwh).sum()) for name, kwh in after.items()}
    truth = {"parameters": true, "typical_year_kwh": round(gas.sum()), "savings_kwh": savings}
    (folder / "truth.json").write_text(json.dumps(truth, indent=1))
