"""Simulated houses as a logger sees them: the indoor temperature at each row, and the inputs' means until the next.

Each is a thermal network stepped every minute under a thermostat with a night setback. Its occupants keep irregular
hours, cook, go out and have weekends, unlike any latent force.
"""

import numpy as np
import pandas as pd
from scipy import linalg, signal

from simulators.networks import NETWORKS

WARM_UP_DAYS, FITTED_DAYS, FORECAST_DAYS = 10, 21, 2
MINUTES = (60, 10, 30, 15, 20)


def wander(rng, hours, size):
    """A stationary first-order process of unit variance, by the minute."""
    keep = np.exp(-1 / (60 * hours))
    return signal.lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.standard_normal(size), zi=[rng.standard_normal()])[0]


def weather(rng, hour):
    clearness = 1 / (1 + np.exp(-1.5 * wander(rng, 24, len(hour))))
    sun = rng.uniform(200, 450) * clearness * np.cos((hour - 12) / 9 * np.pi).clip(0) * (abs(hour - 12) < 4.5)
    fronts = pd.Series(wander(rng, 60, len(hour))).rolling(180, min_periods=1).mean().to_numpy()
    return rng.uniform(0, 8) + 4 * fronts + (1 + 3 * clearness) * np.cos((hour - 15) / 12 * np.pi), sun


def occupants(rng, hour, day):
    """Watts: standby, people at home and awake or asleep, meals, and busier and quieter spells."""
    people, days = rng.integers(1, 6), day[-1] + 1

    def daily(mean, sd):
        return rng.normal(mean, sd, days)[day]

    awake = (hour > daily(6.8, 0.5)) & (hour < daily(22.8, 0.7))
    goes_out = rng.random(days) < np.where(np.arange(days) % 7 < 5, rng.uniform(0.3, 1), 0.3)
    home = ~(goes_out[day] & (hour > daily(8.3, 0.5)) & (hour < daily(17.3, 1)))
    meals = sum(
        (abs(hour - daily(at, 0.6)) < 0.35) * daily(watts, watts / 3) for at, watts in [(7.5, 500), (18.7, 1300)]
    )
    level = rng.uniform(100, 250) + home * (people * np.where(awake, 140, 65) + meals.clip(0))
    return level * np.exp(0.2 * wander(rng, 1, len(hour)) + 0.1 * wander(rng, 72, len(hour)))


def house(seed, minutes=None, *, occupied=True, modulating=False):
    """A logger's table, with the hidden heat at each row as `gains`, and the true values.

    An occupied house is 3R2C, and an empty one 2R2C. By default the seed chooses the minutes between rows.
    """
    rng, minutes = np.random.default_rng(seed), minutes or MINUTES[seed % len(MINUTES)]
    loss, direct, inner = np.exp(rng.uniform(*np.log([80, 350]))), rng.uniform(0.2, 0.5), rng.uniform(0.08, 0.2)
    fabric = 1 / (loss * (1 - direct * occupied))
    values = {"Ro": fabric * (1 - inner), "Ri": fabric * inner} | ({"Rv": 1 / (loss * direct)} if occupied else {})
    values |= {"Cw": loss * 3600 * rng.uniform(25, 90), "Ci": loss * 3600 * rng.uniform(3, 9)}
    values |= {"Aw": rng.uniform(0.5, 3), "Ai": rng.uniform(1, 4)}
    ticks = np.arange((WARM_UP_DAYS + FITTED_DAYS + FORECAST_DAYS) * 1440)
    hour, day = ticks % 1440 / 60, ticks // 1440
    (outdoor, sun), gains = weather(rng, hour), occupants(rng, hour, day) * occupied
    setpoints = rng.uniform(19, 22) - rng.uniform(2, 5) * ((hour < 6) | (hour > 22))
    boiler, band = loss * rng.uniform(28, 40), rng.uniform(1, 2)

    matrices = NETWORKS["3R2C" if occupied else "2R2C"].matrices(values)
    step = linalg.expm(np.pad(np.hstack(matrices), ((0, 3), (0, 0))) * 60)[:2]
    (ww, wi, _, wp, _), (iw, ii, _, ip, _) = step.tolist()
    pushes = (np.column_stack([outdoor, gains, sun]) @ step[:, 2:].T).tolist()
    wall, air, power, indoor, heating = 16.0, 19.0, 0.0, [], []
    for setpoint, (on_wall, on_air) in zip(setpoints.tolist(), pushes, strict=True):
        demand = 0.5 + (setpoint - air) / band
        if modulating or not 0 < demand < 1:  # an on-off thermostat stays as it is inside its band
            power = float(boiler * min(max(demand, 0), 1))
        indoor.append(air)
        heating.append(power)
        wall, air = ww * wall + wi * air + wp * power + on_wall, iw * wall + ii * air + ip * power + on_air

    table = pd.DataFrame({"outdoor": outdoor, "heating": heating, "solar": sun}).groupby(ticks // minutes).mean()
    table["gains"] = gains[::minutes]
    table["time"] = table.index * 60.0 * minutes
    table["indoor"] = np.round(np.array(indoor[::minutes]) + rng.normal(0, 0.05, len(table)), 2)
    table["outdoor"] += rng.normal(0, 0.1, len(table))
    return table[table["time"] >= WARM_UP_DAYS * 86400], values | {"heat_loss_coefficient": loss}
