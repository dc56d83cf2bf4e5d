"""What each column of a table of bills is for, told from its name."""

from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from calibration.bills.units import Unit, fuel_in, fuels_in, unit_in, without_units
from calibration.readers.columns import Table, label, name_key, name_words
from simulators.findings import Finding


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _beyond_fuel(text: str) -> set[str]:
    return set(without_units(text))


_START = _set("start started starting from begin beginning first previous prior prev opening von startdate fromdate")
_END = _set("end ended ending to through thru until till closing bis enddate todate")
_READ = _set("read reading reads readings register index readdate")
_DATE = _set("date dates day time timestamp datetime datum interval")
_MONTH = _set("month period cycle")
_OTHER_DATE = _set("due paid payment modified updated next created printed")
_USE = _set("usage use used consumption consumed energy quantity qty volume units delivered import imported load value")
_FILLER = _set("total billed net natural heating fuel of in the us metered meter actual monthly interval grid amount")
_NOT_USE = _set(
    "$ € £ % usd eur gbp cost costs charge charges price rate tariff tax per avg average demand temperature temp "
    "degree hdd cdd factor multiplier previous prior last id number no date day days year "
    "m2 ft2 sqft green renewable code calorific"
)
_RATE = _set(
    "day night daytime peak onpeak offpeak midpeak on off mid super shoulder weekend weekday evening high low normal "
    "standard tier block t1 t2 ht nt"
)
_TARIFF, _NUMBERS = _set("rate tariff"), _set("1 2 3 4")
_HEADING = _USE | _FILLER | _set("bill bills billing data history deliveries readings")
_MAX_COMPARED = 5
_EXPORT = _set("export exported exports received surplus")
_GENERATION = _set("generation generated production produced solar pv")
_SITE = _set("property site building premise premises address facility")
_METER = _set("meter account service mpan mprn")
_NAMING = _set("id number no nr num name serial point portfolio manager agreement")


@dataclass(frozen=True)
class Headers:
    """The columns of one table by role. Each holds at least one value."""

    table: Table
    words: dict[str, frozenset[str]]
    findings: dict[str, tuple[Finding, ...]] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Table) -> "Headers":
        """Take the words of each column's name and unit."""
        filled = table.columns[table.notna().any()]
        return cls(table, {name: frozenset(name_words(label(table, name))) for name in filled})

    @cached_property
    def roles(self) -> dict[str, str]:
        """The role of each column of dates: `start`, `end`, `delivery`, `read`, `month` or, failing those, `date`."""
        roles = {}
        for name, words in self.words.items():
            tests = {
                "start": _START,
                "end": _END,
                "delivery": {"delivery", "delivered", "fill", "filled"},
                "read": _READ,
                "month": {"month"} if words & _DATE else _MONTH,
                "date": _DATE | {"unnamed"},
            }
            role = next((role for role, marks in tests.items() if words & marks), None)
            if role and not words & _OTHER_DATE and self._holds_dates(name, role):
                roles[name] = role
        return roles

    def dates(self) -> dict[str, str]:
        """The first column of each role."""
        return {role: name for name, role in reversed(self.roles.items())}

    def days(self) -> str | None:
        """The column of each bill's length in days."""
        unwanted = _set("degree heating cooling per due overdue")
        return next((n for n, w in self.words.items() if w & {"days", "duration"} and not w & unwanted), None)

    def named(self, name: str) -> str | None:
        """The column of just this name."""
        return next((column for column in self.words if name_key(column) == name), None)

    def fuel(self, name: str) -> str | None:
        """A column's fuel: from its name, its unit, or a heading or sheet name that says nothing but the fuel."""
        headings = self.table.header.headings.get(name, ())
        plain = (text for text in headings if len(fuels_in(text)) == 1 and _beyond_fuel(text) <= _HEADING)
        return fuel_in(name) or getattr(unit_in(label(self.table, name)), "fuel", None) or fuel_in(next(plain, ""))

    def use(self) -> list[str]:
        """The columns most likely to hold the use of each period. Several are meters, units or tariffs."""
        rest = self._amounts
        plain = [name for name in rest if rest[name] <= _USE | _FILLER]
        totals = [name for name in plain if "total" in rest[name] and (rest[name] & _USE or unit_in(name))]
        if len({self.fuel(name) for name in plain if name not in totals}) > 1:  # a total over all fuels is no meter
            plain = [name for name in plain if name not in totals or self.fuel(name)]
        stated = {name for name in rest if unit_in(label(self.table, name))}
        others = [name for name in rest if not plain or (fuel_in(name) and stated >= {name, *plain})]
        chosen: list[str] = []
        for fuel in dict.fromkeys(map(self.fuel, rest)):
            # A total comes before its parts, such as its peak and off-peak shares.
            ranks = ([name for name in plain if name in totals], plain, others)
            chosen += next(filter(None, ([name for name in rank if self.fuel(name) == fuel] for rank in ranks)), [])
        return [n for n in rest if n in chosen or any(self._rivals(n, whole) for whole in chosen[:_MAX_COMPARED])]

    def rates(self) -> list[str]:
        """The columns that share one meter's use between the rates of its tariff, if no other is of their kind."""
        first = next(filter(self._is_rate, self._amounts), None)
        alike = [name for name in self._amounts if first and self._kind(name) == self._kind(first)]
        return alike if len(alike) > 1 and all(map(self._is_rate, alike)) else []

    @cached_property
    def _amounts(self) -> dict[str, set[str]]:
        """Each column that could be a use, with the words of its name beyond its unit and fuel."""
        taken, unwanted = {*self.roles, self.days(), self.units()}, _NOT_USE | _EXPORT | _GENERATION | _READ
        free = [n for n, w in self.words.items() if n not in taken and (not w & unwanted or self._is_rate(n))]
        rest = {name: _beyond_fuel(label(self.table, name)) for name in free}
        return {n: w for n, w in rest.items() if (w & _USE or w != self.words[n]) and self._holds_amounts(n)}

    def _is_rate(self, name: str) -> bool:
        """Whether a column is the energy at one rate, as "Day kWh" is and "kWh/day" or "Rate (kWh)" is not."""
        text, words = label(self.table, name), self.words[name]
        if not (words & _RATE or (words & _TARIFF and words & _NUMBERS)) or "/" in text:
            return False
        allowed = _RATE | _TARIFF | _NUMBERS | _USE | _FILLER
        return getattr(unit_in(text), "kind", None) == "energy" and _beyond_fuel(text) <= allowed

    def _kind(self, name: str) -> tuple[Unit | None, str | None]:
        return unit_in(label(self.table, name)), self.fuel(name)

    def _rivals(self, name: str, whole: str) -> bool:
        """Whether a column shows that another, whose name is plainer, is not all of the use."""
        if self._kind(name) != self._kind(whole) or not (self._numeric(name) and self._numeric(whole)):
            return False
        larger = self._is_rate(name) and self.table[name].sum() > 1.01 * self.table[whole].sum()
        return bool(larger or ("heating" in self.words[whole] and not self.words[whole] & {"total", "oil"}))

    def register(self, previous: bool = False) -> str | None:
        """The column of what the meter's dial showed at the end of each bill, or at its start."""
        dials = (n for n, w in self.words.items() if w & _READ and not w & _DATE and n not in self.roles)
        return next((n for n in dials if bool(self.words[n] & _START) == previous and self._holds_amounts(n)), None)

    def only_number(self) -> list[str]:
        """The one column of numbers, if there is just one and nothing in its name rules it out."""
        taken = {*self.roles, self.days()}
        free = [n for n, w in self.words.items() if n not in taken and not w & (_NOT_USE | _SITE | _METER | _EXPORT)]
        free = [name for name in free if self._holds_amounts(name) and not self.words[name] & (_DATE | {"hour"})]
        return free if len(free) == 1 and (self.words[free[0]] != {"amount"} or len(self.words) <= 3) else []

    def units(self) -> str | None:
        """The column that names each row's unit."""
        marks = _set("unit units uom")
        found = (n for n, w in self.words.items() if w & marks and w <= marks | _USE | _set("of measure measurement"))
        return next((name for name in found if not self._holds_amounts(name)), None)

    def fuels(self) -> list[str]:
        """Columns that may name each row's fuel, the likeliest first."""
        marks = _set("type fuel commodity service utility")
        found = [n for n, w in self.words.items() if w & marks and w <= marks | {"meter", "energy"}]
        return [name for name in found + self.identities()[0] if not self._numeric(name)]

    def identities(self) -> tuple[list[str], list[str]]:
        """Columns that name or number the meter, and those that do so for its site."""
        found = {}
        for name, words in self.words.items():
            # A bare "ID" may number the bills, and a bare "Meter" may be its dial: such values do not repeat.
            plain = words & (_METER | _SITE) and (words & _NAMING or not self._numeric(name))
            if words <= _METER | _SITE | _NAMING and (plain or 2 * self.table[name].nunique() <= len(self.table)):
                found[name] = words
        site = [name for name, words in found.items() if words & _SITE]
        return [name for name, words in found.items() if words & (_METER | {"id"}) and name not in site], site

    def flags(self, fuel: str | None) -> dict[str, str]:
        """Columns that may mark a read as estimated, each with the pattern that does so. `fuel` rules out others'."""
        patterns = {}
        for name, words in self.words.items():
            if fuel and self.fuel(name) not in (None, fuel):
                continue
            if words & _set("estimated estimate estimation est") and not words & _USE | words & _set("cost $"):
                patterns[name] = r"(?:true|yes|y|x|1(?:\.0)?|e|est\.?|estimated?|\*|t)$"
            elif words in ({"actual"}, {"actual", "read"}):
                patterns[name] = r"(?:false|no|n|e)$|estimat"
            elif not self._numeric(name) and words & _set("type note notes status comment comments quality code flag"):
                patterns[name] = r"e$|est\.?$|(?:.*\b)?(?:estimat|partial)"
            elif not self._numeric(name) and words & (_READ | _set("actual remarks description")):
                patterns[name] = r"e$|est\.?$|(?:.*\b)?estimat"
            elif not self._numeric(name) and not words & _NOT_USE:  # whatever its name, its cells may tell
                lettered = words == {"a", "e"} or set(self._sample(name).str.lower()) == {"a", "e"}
                letter = "e$|" if lettered and not words & (_METER | _SITE) else ""
                patterns[name] = rf"{letter}\W?(?:est\.?|estimated?(?: read(?:ing)?| bill)?)\W?$"
        return patterns

    def second_header(self) -> int | None:
        """The row at which another table's names stand in this one's first column of dates."""
        name = next(iter(self.roles), None)
        if name is None or self._numeric(name):
            return None
        words = "|".join(_START | _END | _READ | _DATE | _MONTH)
        named = self.table[name].str.fullmatch(rf"(?i)(?:\D*[\W_])?(?:{words})(?:[\W_]\D*)?")
        return int(named.idxmax()) if named.any() else None

    def flow(self, generated: bool) -> str | None:
        """The column of electricity generated on the site, or of that exported."""
        marks, unwanted = _GENERATION if generated else _EXPORT, _NOT_USE - {"renewable"} | _set("credit amount")
        found = (
            n for n, w in self.words.items() if w & marks and not w & unwanted and (not generated or not w & _EXPORT)
        )
        return next((name for name in found if self._numeric(name) and not self.words[name] & _DATE), None)

    def _numeric(self, name: str) -> bool:
        return pd.api.types.is_numeric_dtype(self.table[name])

    def _sample(self, name: str) -> pd.Series:
        cells = self.table[name]
        return cells[cells != ""].iloc[:: 1 + len(cells) // 200]

    def _holds_amounts(self, name: str) -> bool:
        return self._numeric(name) or self._sample(name).str.match(r"\W{0,3}\d").mean() >= 0.5

    def _holds_dates(self, name: str, role: str) -> bool:
        if not self._numeric(name):
            cells = self._sample(name)
            return bool(
                (cells.str.contains(r"\d\D+\d|[A-Za-z]{3}\W*\d") & ~cells.str.match(r"\d\d?:\d\d|[\d,]+$")).any()
            )
        words, middle = self.words[name], self.table[name].median()
        dial = (role in ("read", "delivery") or words & _READ) and not words & _DATE
        return not dial and not unit_in(name) and (25_000 < middle < 75_000 or middle > 19_500_000)
