"""What each column of a table of bills is for, told from its name."""

import re
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from calibration.bills.tables import vocabulary as v
from calibration.bills.units import Unit, fuel_in, fuels_in, unit_in, unit_kind, usual_fuel, without_units
from calibration.readers.columns import Table, label, name_key, name_words, numbers, sample, share
from calibration.readers.preamble import stated
from calibration.readers.stamps import date_parts, stamp_columns
from simulators.findings import Finding

_MAX_COMPARED, _MAX_CHANNELS = 5, 24
_DATE_CELL = r"(?!\d\d?:\d\d|[\d,]+$|PT\d).*?(\d\D+\d|[A-Za-z]{3}\W*\d)"
_STAMP = r"\d+[-/.]\d+[-/.]\d+[ T]\d+:\d\d"
_FORM_WORDS = re.compile(r"(?i)\((required|optional|pre\W?filled)\)")
_UNIT_COLUMN = re.compile(
    r"(meter|usage|consumption|energy)?(units?(ofmeasure(ment)?)?|uom|unite|einheit|eenheid)(code)?"
)


def _other_words(text: str) -> set[str]:
    """The words of a name besides its unit and its fuel."""
    return set(without_units(_FORM_WORDS.sub("", text)))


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
        return cls(table, {name: frozenset(name_words(_FORM_WORDS.sub("", label(table, name)))) for name in filled})

    @cached_property
    def roles(self) -> dict[str, str]:
        """The role of each column of dates: `start`, `end`, `delivery`, `read`, `month` or, failing those, `date`."""
        roles, tests = {}, {"start": v.START, "end": v.END, "delivery": v.DELIVERY, "read": v.READ}
        for name, words in self.words.items():
            tests |= {"month": v.words("month") if words & v.DATE else v.MONTH, "date": v.DATE | {"unnamed", "hour"}}
            role = next((role for role, marks in tests.items() if words & marks), None)
            if role and not words & v.OTHER_DATE and self._holds_dates(name, role):
                roles[name] = role
        if not roles and (parts := date_parts(self.table)):
            return {parts["year"]: "date"}
        # A name in another language may still stand over stamps, which no other kind of cell resembles.
        text = (name for name, words in self.words.items() if not self._numeric(name) and not words & v.OTHER_DATE)
        return roles or {name: "date" for name in text if share(sample(self.table[name]), _STAMP) == 1}

    @cached_property
    def timing(self) -> set[str | None]:
        """Every column that says when a row is."""
        stamps = (name for column in self.roles for name in stamp_columns(self.table, column))
        return {*stamps, self.days(), self.named("year"), self.named("month")}

    def dates(self) -> dict[str, str]:
        """The first column of each role."""
        return {role: name for name, role in reversed(self.roles.items())}

    def days(self) -> str | None:
        """The column of each bill's length in days."""
        unwanted = v.words("degree heating cooling per due overdue")
        found = (n for n, w in self.words.items() if "days" in w or ("duration" in w and self._numeric(n)))
        return next((name for name in found if not self.words[name] & unwanted), None)

    def named(self, name: str) -> str | None:
        """The column of just this name."""
        return next((column for column in self.words if name_key(column) == name), None)

    def label(self, name: str) -> str:
        """A column's name, with any unit that stood under it or in its cells."""
        return label(self.table, name)

    def unit(self, name: str) -> Unit | None:
        """The unit in a column's label."""
        return unit_in(self.label(name))

    def fuel(self, name: str) -> str | None:
        """A column's fuel: as it is named, or else as its unit suggests."""
        return self.named_fuel(name) or usual_fuel(self.label(name))

    def named_fuel(self, name: str) -> str | None:
        """The fuel in a column's name, or in a heading or sheet name that says nothing else and suits its unit."""
        headed = fuel_in(next((text for text in self._headings(name) if len(fuels_in(text)) == 1), ""))
        return fuel_in(name) or (None if usual_fuel(self.label(name)) and headed in ("electricity", "oil") else headed)

    def _headings(self, name: str) -> list[str]:
        return [text for text in self.table.header.headings.get(name, ()) if _other_words(text) <= v.HEADING]

    def unit_above(self, name: str) -> Unit | None:
        """The unit that a heading or the preamble states for a column."""
        keyed = stated(self.table, "units?(?: of measure(?:ment)?)?|uom|unite|einheit", r"[a-z][\w³ ]{0,20}") or ""
        return next(filter(None, map(unit_in, [*self._headings(name), keyed])), None)

    @property
    def stated_units(self) -> set[Unit | None]:
        """The units in the names of all columns of amounts."""
        return {unit for name in self.amounts if (unit := self.unit(name)) and unit.kind != "power"}

    def use(self) -> list[str]:
        """The columns most likely to hold the use of each period. Several are meters, units or tariffs."""
        rest = self.amounts
        if self.flows("export") or self.flows("generation"):  # one column is enough to work out the use
            ways = {name: self.flow(name) for name in rest if self.fuel(name) in (None, "electricity")}
            first = ["import"] if self.flows("export") else []
            order = ["gross", *first, None, "import", "net"]
            best = next((way for way in order if way in ways.values()), None)
            rest = {name: words for name, words in rest.items() if ways.get(name, best) == best}
        plain = [name for name in rest if rest[name] <= v.USE | v.FILLER]
        totals = [name for name in plain if "total" in rest[name] and (rest[name] & v.USE or unit_in(name))]
        if len({self.fuel(name) for name in plain if name not in totals}) > 1:  # a total over all fuels is no meter
            plain = [name for name in plain if name not in totals or self.fuel(name)]
        with_unit = {name for name in rest if self.unit(name)}
        others = [
            name
            for name in rest
            if not plain or (fuel_in(name) and (with_unit >= {name, *plain} or all(map(fuel_in, plain))))
        ]
        chosen: list[str] = []
        for fuel in dict.fromkeys(map(self.fuel, rest)):
            # A total comes before its parts, such as its peak and off-peak shares.
            ranks = ([name for name in plain if name in totals], plain, others)
            chosen += next(filter(None, ([name for name in rank if self.fuel(name) == fuel] for rank in ranks)), [])
        return [n for n in rest if n in chosen or any(self._undercounts(whole, n) for whole in chosen[:_MAX_COMPARED])]

    def rates(self) -> list[str]:
        """The columns that share one meter's use between the rates of its tariff, if no other is of their kind."""
        first = next(filter(self._is_rate, self.amounts), None)
        alike = [name for name in self.amounts if first and self._measure(name) == self._measure(first)]
        return alike if len(alike) > 1 and all(map(self._is_rate, alike)) else []

    @cached_property
    def amounts(self) -> dict[str, set[str]]:
        """Each column that could be a use, with the words of its name beyond its unit and fuel."""
        taken, unwanted = {*self.timing, self.unit_column()}, v.NOT_USE | v.READ
        free = [n for n, w in self.words.items() if n not in taken and (not w & unwanted or self._is_rate(n))]
        rest = {n: _other_words(self.label(n)) for n in free if self.flow(n) not in v.OUTWARD}
        return {n: w for n, w in rest.items() if (w & v.USE or w != self.words[n]) and self._holds_amounts(n)}

    def _is_rate(self, name: str) -> bool:
        """Whether a column is the energy at one rate, as "Day kWh" is and "kWh/day" or "Rate (kWh)" is not."""
        text, words = self.label(name), self.words[name]
        if not v.names_a_rate(text) or "/" in text or words & (v.NOT_USE - v.RATE - v.TARIFF | v.READ - {"register"}):
            return False
        if unit := unit_in(text):
            return unit.kind == "energy"
        # Without a unit it could be a price, unless nothing else in the table could be the energy.
        others = filter(None, map(self.unit, self.words))
        return bool(fuel_in(text) or words & v.USE) and all(unit.fuel for unit in others)

    def _measure(self, name: str) -> tuple[Unit | None, str | None]:
        return self.unit(name), self.fuel(name)

    def _undercounts(self, whole: str, name: str) -> bool:
        """Whether the column with the plainest name, `whole`, is shown by another not to be all of the use."""
        if self._measure(name) != self._measure(whole) or not (self._numeric(name) and self._numeric(whole)):
            return False
        larger = self._is_rate(name) and self.table[name].sum() > 1.01 * self.table[whole].sum()
        return bool(larger or ("heating" in self.words[whole] and not self.words[whole] & {"total", "oil"}))

    def register(self, previous: bool = False) -> str | None:
        """The column of what the meter's dial showed at the end of each bill, or at its start."""
        dials = (name for name, words in self.words.items() if words & (v.READ | v.RUNNING) and not words & v.DATE)
        dials = (name for name in dials if name not in self.roles and self.flow(name) not in v.OUTWARD)
        return next((n for n in dials if bool(self.words[n] & v.START) == previous and self._holds_amounts(n)), None)

    def multiplier(self, rows: pd.DataFrame) -> np.ndarray | int:
        """What one step of the dial stands for in these rows."""
        name = next((name for name, words in self.words.items() if "multiplier" in words), None)
        return numbers(rows, name) if name else 1

    def powers(self) -> list[str]:
        """Columns of mean power, which are the use of readings within the day if no column gives energy."""
        unwanted = v.NOT_USE - {"avg", "average", "demand"} | v.EXPORT | v.GENERATION | {"peak"}
        found = (name for name, words in self.words.items() if not words & unwanted and self._numeric(name))
        return [name for name in found if unit_kind(self.label(name)) == "power"]

    def only_number(self) -> list[str]:
        """The one column of numbers, if there is just one and nothing in its name rules it out."""
        unwanted = v.NOT_USE | v.SITE | v.METER | v.EXPORT | v.GENERATION | v.DATE | {"hour"}
        free = [n for n, w in self.words.items() if n not in self.timing and not w & unwanted]
        free = [name for name in free if self._holds_amounts(name)]
        return free if len(free) == 1 and (self.words[free[0]] != {"amount"} or len(self.words) <= 3) else []

    def unit_column(self) -> str | None:
        """The column that names each row's unit: by its own name, or because every cell of it has one."""
        named = (name for name in self.words if _UNIT_COLUMN.search(name_key(_FORM_WORDS.sub("", name))))
        plain = v.USE | v.words("unit uom of unitof measure measurement unitofmeasure meter code unite einheit eenheid")
        found = [name for name in named if self.words[name] <= plain and not self._holds_amounts(name)]
        found = found or [name for name, cells in self.categories.items() if all(map(self._names_unit, cells))]
        return next(iter(found), None)

    @staticmethod
    def _names_unit(cell: str) -> bool:
        """A lone letter is more likely a code than watts or litres."""
        unit, spelt_out = unit_in(cell), re.search(r"(?i)[(\[][wl]\W|watt|lit", cell)
        return bool(unit and (spelt_out or unit.name not in ("W", "litres")))

    @cached_property
    def categories(self) -> dict[str, list[str]]:
        """The columns of text that hold few distinct cells, with those cells. Such a column describes the rows."""
        text = (name for name in self.words if name not in self.timing and not self._numeric(name))
        cells = {name: self.table[name].unique() for name in text if not self._holds_amounts(name)}
        return {name: [c[:100] for c in found if c] for name, found in cells.items() if len(found) <= _MAX_CHANNELS}

    def fuel_columns(self) -> list[str]:
        """Columns that may name each row's fuel, the likeliest first."""
        marks = v.words("type fuel commodity service utility")
        found = [n for n, w in self.words.items() if w & marks and w <= marks | {"meter", "energy", "category"}]
        return [name for name in found + self.identities()[0] if not self._numeric(name)]

    def identities(self) -> tuple[list[str], list[str]]:
        """Columns that name or number the meter, and those that do so for its site."""
        found = {}
        for name, words in self.words.items():
            # A bare "ID" may number the bills, and a bare "Meter" may be its dial: such values do not repeat.
            plain = words & (v.METER | v.SITE) and (words & v.NAMING or not self._numeric(name))
            if words <= v.METER | v.SITE | v.NAMING and (plain or 2 * self.table[name].nunique() <= len(self.table)):
                found[name] = words
        site = [name for name, words in found.items() if words & v.SITE]
        return [name for name, words in found.items() if words & (v.METER | {"id"}) and name not in site], site

    def flags(self, fuel: str | None) -> dict[str, str]:
        """Columns that may mark a read as estimated, each with the pattern that does so. `fuel` rules out others'."""
        patterns = {}
        for name, words in self.words.items():
            if fuel and self.fuel(name) not in (None, fuel):
                continue
            if words & v.words("estimated estimate estimation est") and not words & (v.USE | {"cost", "$"}):
                patterns[name] = r"(?:true|yes|y|x|1(?:\.0)?|e|est\.?|estimated?|\*|t)$"
            elif words in ({"actual"}, {"actual", "read"}):
                patterns[name] = r"(?:false|no|n|e)$|estimat"
            elif not self._numeric(name) and words & v.NOTES:
                patterns[name] = r"e$|est\.?$|(?:.*\b)?(?:estimat|partial)"
            elif not self._numeric(name) and words & (v.READ | v.words("actual remarks description")):
                patterns[name] = r"e$|est\.?$|(?:.*\b)?estimat"
            elif not self._numeric(name) and not words & v.NOT_USE:  # whatever its name, its cells may tell
                lettered = words == {"a", "e"} or set(map(str.lower, self.table[name].unique())) - {""} == {"a", "e"}
                letter = "e$|" if lettered and not words & (v.METER | v.SITE) else ""
                patterns[name] = rf"{letter}\W?(?:est\.?|estimated?(?: read(?:ing)?| bill)?)\W?$"
        return patterns

    def second_header(self) -> int | None:
        """The row at which another table's names stand in this one's first column of dates."""
        name = next(iter(self.roles), None)
        if name is None or self._numeric(name) or self.table[name].str.contains("[0-9]").all():
            return None
        words = "|".join(v.START | v.END | v.READ | v.DATE | v.MONTH)
        named = self.table[name].str.fullmatch(rf"(?i)(?:\D*[\W_])?(?:{words})(?:[\W_]\D*)?")
        return int(named.idxmax()) if named.any() else None

    def flow(self, name: str) -> v.Flow | None:
        """Which way the energy in a column flows, if its name says."""
        return v.flow_in(self.label(name))

    def flows(self, way: str) -> list[str]:
        """The columns of "export" or of "generation": their total if there is one, else the parts."""
        unwanted = v.NOT_USE - v.RATE - v.TARIFF - {"renewable"} | v.words("credit amount time")
        found = [n for n, w in self.words.items() if self.flow(n) == way and not w & unwanted and self._numeric(n)]
        found = [name for name in found if "/" not in name and (self.unit(name) or "rate" not in self.words[name])]
        if any(map(self.unit, self.words)):  # a US bill has a charge called Generation
            found = [n for n in found if self.unit(n) or not self.words[n] <= v.words("generation gen total")]
        energy = [name for name in found if unit_kind(self.label(name)) == "energy"] or found
        parts = [name for name in energy if v.names_a_rate(name)]
        return [name for name in energy if "total" in self.words[name]][:1] or parts or energy

    def _numeric(self, name: str) -> bool:
        return pd.api.types.is_numeric_dtype(self.table[name])

    def _holds_amounts(self, name: str) -> bool:
        return self._numeric(name) or share(sample(self.table[name]), r"\W{0,3}\d") >= 0.5

    def _holds_dates(self, name: str, role: str) -> bool:
        if not self._numeric(name):
            return share(sample(self.table[name]), _DATE_CELL) > 0
        words, middle = self.words[name], self.table[name].median()
        dial = (role in ("read", "delivery") or words & v.READ) and not words & v.DATE
        return not dial and not unit_in(name) and (25_000 < middle < 75_000 or middle > 19_500_000)
