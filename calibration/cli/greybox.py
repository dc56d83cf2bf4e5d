"""`koh greybox`."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from calibration.cli.options import UNTRUSTED, Fitting


def greybox(
    log: Path,
    /,
    *,
    time: str,
    indoor: str,
    outdoor: str,
    heating: str,
    solar: str | None = None,
    heater_power: float | None = None,
    network: str | None = None,
    hold: Literal["zero", "first", "back"] | None = None,
    latent_force: Annotated[bool, Parameter(negative=())] = False,
    steady_power: Annotated[bool, Parameter(negative=())] = False,
    timezone: str | None = None,
    date_order: Literal["day-first", "month-first", "year-first"] | None = None,
    fitting: Fitting = Fitting(),  # noqa: B008
) -> int:
    """Fit a thermal network to a logger file, for the heat-loss coefficient and time constants.

    Args:
        log: A CSV file or workbook, one row a time.
        time: The column of time stamps, or of seconds. Give "" for a first column without a name.
        indoor: The column of indoor temperature, °C.
        outdoor: The column of outdoor temperature, °C.
        heating: The column of heat delivered, W.
        solar: The column of irradiance, W/m².
        heater_power: The heater's output in W, if the heating is logged as run time, on and off, or per cent.
        network: 1R1C; 2R2C, which is outdoor–Ro–Cw–Ri–Ci; or 3R2C, which adds Rv straight from indoors to outdoors.
            By default 2R2C, or 3R2C with a latent force.
        hold: Whether inputs step (zero) or ramp (first) to the next row, or are means over the step before their row
            (back). By default, whichever predicts the readings best.
        latent_force: Also fit heat that was not measured. Use it for any occupied building.
        steady_power: The heater was switched only as a row was logged, and its heat is not delayed.
        timezone: The IANA zone of stamps that follow daylight saving and state no offset.
        date_order: How to read 01/02/03, if the file does not settle it.
    """
    from calibration.dynamic.reading import read_log
    from calibration.jobs.greybox import run_greybox

    readings = read_log(
        log, time, indoor, outdoor, heating, solar, heater_power=heater_power, timezone=timezone, date_order=date_order
    )
    sampling: dict[str, Any] = {"seed": fitting.seed, "draws": fitting.draws, "chains": fitting.chains}
    result = run_greybox(
        readings, network, fitting.out, hold=hold, latent_force=latent_force, steady_power=steady_power, **sampling
    )
    print(result)
    print(f"Report: {fitting.out / 'report.html'}", file=sys.stderr)
    return 0 if result.converged else UNTRUSTED
