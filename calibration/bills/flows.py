"""What a building used, or else its net import, from the channels of a meter that sees solar panels."""

from dataclasses import dataclass

import pandas as pd

from simulators.errors import InputError
from simulators.findings import Finding

SOLAR_REMEDY = (
    "If the building has solar panels, set solar (--solar) to read import less export, and describe the panels; or "
    "give columns of import, export and generation."
)
ONLY_OUTWARD = (
    "these readings are of what solar panels generated or exported, not of the building's use. Download what it "
    "imported too."
)
_GENERATION_ADDED = Finding(
    "bills.generation_added",
    "The building's use was taken as what it imported, less what it exported, plus what it generated.",
)
_NET = Finding("bills.net", "The electricity is what the building imported less what it exported, not what it used.")
_CALLED_NET = Finding(
    "bills.called_net", "The use is called net. If the building generates electricity, it uses more than this."
)


@dataclass(frozen=True)
class Balance:
    """A meter's energy, whether it is `net` of the building's generation, and what was assumed."""

    kwh: pd.Series
    net: bool = False
    findings: tuple[Finding, ...] = ()


def balance(flows: pd.DataFrame, called: str | None, within_day: bool, solar: bool, source: str) -> Balance:
    """With `solar`, import less export. Without it, the building's own use, or a refusal if the flows do not give it.

    Args:
        flows: `use`, and perhaps `export` and `generation`, of either sign, in one unit.
        called: What the file calls `use`: "import", "net", "gross", or None if it does not say.
        within_day: Whether the rows are shorter than a day, and so show what happens at noon.
        solar: Whether the user says that the building has panels.
        source: The file, for messages.
    """
    use = flows["use"]
    export, generation = (flows.get(name, 0 * use).abs() for name in ("export", "generation"))
    export = export.fillna(0)
    if generation.any() and "export" not in flows and called != "gross":
        # Utilities call export "generation" too. The use then seems to stop whenever the sun shines.
        displaced = within_day and _falls_with(use + generation * (called == "net"), generation)
        if called == "import" and not displaced:
            raise InputError(
                f"{source}: import and generation do not give the building's use without its export. Add a column of "
                'export. If the "generation" is what the meter exported, name its column "export".'
            )
        if displaced or (called is None and not within_day):
            export, generation = generation.fillna(0), 0 * use
        else:
            called = called or "gross"
    net = use - (generation if called == "gross" else 0 if called == "net" else export)
    if solar and flows.shape[1] == 1 and called in ("import", "gross"):
        raise InputError(
            f"{source}: the file gives what the building {'imported' if called == 'import' else 'used'}, but not what "
            "its panels exported or generated. Download that too. If the amounts are already import less export, name "
            'their column "net".'
        )
    if solar:
        return Balance(net, True, (_NET,))
    if called == "gross":
        return Balance(use)
    if generation.any():
        return Balance(net + generation, False, (_GENERATION_ADDED,))
    if export.any():
        raise InputError(
            f"{source}, row {(export > 0).idxmax():.0f}: the meter exports electricity, so its bills are net of "
            f"generation and its import is not the building's use. {SOLAR_REMEDY}"
        )
    return Balance(use, False, (_CALLED_NET,) * (called == "net"))


def _falls_with(use: pd.Series, generation: pd.Series) -> bool:
    sunny = generation >= generation[generation > 0].quantile(0.75)
    return not use[sunny].median() > 0.25 * use[generation <= generation.quantile(0.25)].median()
