"""Something that uses energy, or gives off heat, on a schedule."""

from collections.abc import Iterator
from dataclasses import dataclass

from simulators.building.climate import Climate
from simulators.building.components import Flow, Number, Place
from simulators.building.uses.profiles import CONSTANT, Profile, hourly_level


@dataclass(frozen=True)
class Load:
    """People, lights or an appliance.

    Attributes:
        name: Its identifier in the audit.
        end_use: The heading under which its energy is reported.
        fuel: Its meter; None for heat that nobody is billed for, such as people's.
        power: Its yearly mean, W.
        sensible, latent: The shares of `power` that warm and that moisten `place`.
        efficacy: Its rating, if it is known: the lamps' mean lm/W, a dryer's combined energy factor, or a range's
            cooking for a unit of energy over that of a plain one.
    """

    name: str
    end_use: str
    fuel: str | None
    power: Number
    profile: Profile = CONSTANT
    place: Place = Place.LIVING
    sensible: Number = 1.0
    latent: Number = 0.0
    efficacy: Number | None = None

    def flows(self, site: Climate) -> Iterator[Flow]:
        """Its power in each hour."""
        place = self.place if self.profile.follows == "space temperature" else Place.LIVING
        level = hourly_level(site, self.profile, place)
        yield Flow(
            end_use=self.end_use,
            scale=self.power,
            profile=level,
            fuel=self.fuel,
            sensible=self.sensible,
            latent=self.latent,
            place=self.place,
        )
