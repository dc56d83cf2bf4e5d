import numpy as np
import pytest

from simulators.building.components import (
    Cooler,
    Distribution,
    Duct,
    FoundationWall,
    Heater,
    Layer,
    Leakage,
    Place,
    Slab,
    Surface,
    Window,
)
from simulators.building.house import House
from simulators.building.uses import profiles
from simulators.building.uses.loads import Load

ATTIC = Place.VENTED_ATTIC


@pytest.fixture(scope="session")
def house():
    """A bungalow on a heated basement, with a garage, and ducts in its attic."""
    return House(
        floor_area=200.0,
        volume=490.0,
        surfaces=(
            Surface(kind="wall", area=80.0, u_value=0.5),
            Surface(kind="wall", area=15.0, u_value=0.6, outside=Place.GARAGE),
            Surface(kind="ceiling", area=100.0, u_value=0.3, outside=ATTIC),
            Surface(kind="roof", area=112.0, u_value=2.5, inside=ATTIC, tilt=27.0),
            Surface(kind="wall", area=45.0, u_value=1.5, inside=Place.GARAGE),
        ),
        windows=(Window(area=12.0, u_value=2.0, shgc=0.5, azimuth=180.0), Window(area=8.0, u_value=2.0, shgc=0.5)),
        foundation_walls=(FoundationWall(area=96.0, height=2.4, depth=2.0, insulation=(Layer(1.0),)),),
        slabs=(Slab(area=100.0, perimeter=40.0), Slab(area=30.0, perimeter=16.0, inside=Place.GARAGE)),
        leakage=Leakage(flow50=0.9),
        distributions=(
            Distribution(
                name="ducts",
                ducts=(Duct(side="supply", place=ATTIC, area=25.0, resistance=0.8),),
                supply_leak_share=0.08,
                return_leak_share=0.04,
            ),
        ),
        heating=(Heater(kind="furnace", fuel="gas", efficiency=0.8, capacity=18e3, distribution="ducts"),),
        cooling=(Cooler(kind="central", efficiency=3.8, capacity=9e3, distribution="ducts"),),
        loads=(Load("plugs", "appliances", "electricity", 500.0, profiles.PLUG_LOADS, sensible=0.9, latent=0.1),),
    )


@pytest.fixture(scope="session")
def year(weather):
    return np.array([[weather.start, weather.end]], dtype="datetime64[s]")


@pytest.fixture(scope="session")
def hours(weather):
    """Periods of one hour each: `count` of them from the weather's row `first`."""

    def periods(first, count):
        edges = weather.hourly.index.to_numpy()[first : first + count + 1]
        return np.column_stack([edges[:-1], edges[1:]])

    return periods


@pytest.fixture(scope="session")
def still(make_weather):
    """A year at 0 °C with no sun and a sky as warm as the air."""
    return make_weather(
        0.0, temp_air=0.0, temp_dew=-9.0, wind_speed=4.0, ghi=0.0, dni=0.0, dhi=0.0, ghi_infrared=315.658
    )
