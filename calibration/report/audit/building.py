"""Where the building's energy goes today."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from calibration.audit.result import Audit
from calibration.economics.appraisal import weighted_total
from calibration.report.audit.display import Display, Unit, capitalised
from calibration.report.bars import bars
from calibration.report.document import Bars, Block, Key, KeyFigures, Paragraph, Table
from calibration.words import number, percent

MAX_BARS = 10
_SPLIT = "The split is the model's estimate: bills show only the total. Lines are the likely range."


def building_section(audit: Audit, show: Display) -> Iterator[Block]:
    """Today's use by meter and end use, the heat-loss coefficient and the design load."""
    yield _baseline_table(audit, show)
    keys = _derived(audit.derived, show)
    yield from (KeyFigures(keys[start : start + 4]) for start in range(0, len(keys), 4))
    yield Paragraph(_explanation(audit.derived, show), "small")
    if (audit.measures or not audit.trusted) and audit.end_uses.shape[1] > 1:  # otherwise page one has it
        yield end_use_bars(audit, show)
    # Heat is not fuel, so it is never shown in a fuel's unit.
    yield _shares(dict(audit.heat_losses.items()), show.energy(["heat"]), "Where heat escapes in a typical year")


def end_use_bars(audit: Audit, show: Display) -> Bars:
    """Where a typical year's energy goes, by end use or failing that by meter."""
    unit, several = show.energy(), audit.baseline.any().sum() > 1
    parts = {f"{use} ({meter})" if several else use: kwh for (meter, use), kwh in audit.end_uses.items()}
    return _shares(parts or dict(audit.baseline.items()), unit, "Energy used in a typical year")


def _shares(parts: dict[Any, pd.Series], unit: Unit, title: str) -> Bars:
    """Every part of a yearly total that is not nil, largest first. One that is a net gain is shown below zero."""
    ordered = sorted(((name, kwh) for name, kwh in parts.items() if kwh.any()), key=lambda part: -abs(part[1].median()))
    if len(ordered) > MAX_BARS:
        ordered[MAX_BARS - 1 :] = [("all the rest", sum(kwh for _, kwh in ordered[MAX_BARS - 1 :]))]
    total = sum(max(kwh.median(), 0) for _, kwh in ordered) or 1
    rows = []
    for name, kwh in sorted(ordered, key=lambda part: -part[1].median()):
        share = percent(median / total) if (median := kwh.median()) >= 0 else "net gain"
        rows.append(unit.row(capitalised(name), kwh, value=f"{unit.about(median)} · {share}"))
    return bars(rows, title, _SPLIT)


def _baseline_table(audit: Audit, show: Display) -> Table:
    bought = audit.bought

    def row(name: str, meters: list[str]) -> dict[str, str]:
        made, unit = audit.quote.generation.filter(meters), show.energy(meters)
        return {
            "A typical year": name,
            "Energy used": unit.cell(audit.baseline[meters].sum(axis=1)),
            "Generated": unit.cell(None if made.empty else made.sum(axis=1)),
            "Bill": show.money.cell(audit.yearly_bill(meters)),
            "CO₂": show.co2.cell(weighted_total(bought[meters], audit.economics.co2)),
        }

    used = [meter for meter in show.meters if meter in show.billed or audit.baseline[meter].any()]
    rows = [row(show.meter_title(meter), [meter]) for meter in used]
    total = [row("All fuels", used)] if len(used) > 1 else []
    tariffs = [f"{capitalised(meter)} is on {words}." for meter, words in audit.economics.tariffs.items()]
    plain = any(meter not in audit.economics.tariffs and meter in audit.economics.prices for meter in used)
    notes = ["Only the meters listed are counted.", *tariffs, *["A single price leaves out standing charges."] * plain]
    return Table.of(rows + total, ["A typical year"], " ".join(notes), total=bool(total))


def _derived(derived: pd.DataFrame, show: Display) -> list[Key]:
    known = {
        "heat_loss_coefficient": ("Heat-loss coefficient", show.conductance),
        "design_heat_load": ("Design heat load", show.power),
    }
    keys = []
    for name in derived.columns.drop("design_temperature", errors="ignore"):
        label, unit = known.get(name, (name, Unit()))
        keys.append(unit.key(label, derived[name]))
    return keys


def _explanation(derived: pd.DataFrame, show: Display) -> str:
    design = "the coldest weather that it is sized for"
    if "design_temperature" in derived:
        celsius = derived["design_temperature"].mean()
        design += (
            f", here {number(1.8 * celsius + 32 if show.us else celsius, decimals=0)}\u00a0{show.degrees} outdoors"
        )
    sentences = {
        "heat_loss_coefficient": "The heat-loss coefficient is the heat that escapes for each degree between indoors "
        "and outdoors, through walls, roof, floor, windows and air exchange.",
        "design_heat_load": f"The design heat load is what the heating must deliver in {design}.",
    }
    return " ".join(sentence for name, sentence in sentences.items() if name in derived)
