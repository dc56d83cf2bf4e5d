"""The keys of a study that say what measures cost, what is paid towards them, and which package is wanted."""

from collections.abc import Mapping
from math import inf
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from calibration.audit.study.values import Amount, Name, Number, OneOrMore, Table
from calibration.economics.rebates import Rebate
from simulators.units import RATIO

LIFE = 20.0
"""Years over which a measure is valued, unless the study says otherwise."""
MAX_RATE = 0.5

type Aim = Literal["money", "energy", "co2"]


def _share(value: float) -> float:
    if not 0 <= value <= 1:
        raise ValueError(f'{value:g} is not a share from 0 to 1. For 30%, type 0.3 or "30%"')
    return value


_PerCent = BeforeValidator(
    lambda raw: RATIO.parse(raw) if isinstance(raw, str) else raw, json_schema_input_type=float | str
)
Share = Annotated[float, Field(strict=True), _PerCent, AfterValidator(_share)]
Rate = Annotated[float, Field(gt=-MAX_RATE, lt=MAX_RATE, strict=True), _PerCent]
Life = Annotated[float, Field(gt=0, le=100, strict=True)]


class StepTable(Table):
    """A step of a rebate."""

    saving: Share
    """The share of the whole building's energy that must be saved."""
    amount: Amount


class RebateTable(Table):
    """A rebate. It pays the least of the limits that it has."""

    amount: Amount | None = None
    """A sum of money."""
    share: Share | None = None
    """A share of the cost."""
    cap: Amount | None = None
    """The most that it pays."""
    steps: Annotated[list[StepTable], Field(max_length=20)] = []
    """Sums by the whole building's saving. The highest step that is reached is paid."""

    @model_validator(mode="after")
    def _pays_something(self) -> Self:
        if self.amount is None and self.share is None and not self.steps:
            raise ValueError("give an amount, a share or steps")
        amounts = [amount for _, amount in self.rule.steps]
        if amounts != sorted(amounts) or len({step.saving for step in self.steps}) < len(amounts):
            raise ValueError("each step must need a greater saving than the last, and pay no less")
        return self

    @property
    def rule(self) -> Rebate:
        most = min((limit for limit in (self.amount, self.cap) if limit is not None), default=inf)
        steps = tuple(sorted((step.saving, step.amount) for step in self.steps))
        return Rebate(most, 1.0 if self.share is None else self.share, steps)


def _rebates(raw: object) -> object:
    """A number stands for a sum, and a percentage for a share."""

    def table(one: object) -> object:
        if isinstance(one, float) and 0 < one < 1:
            raise ValueError(f"{one:g} would be a sum of money. For a share of the cost, type {{ share = {one:g} }}")
        return one if isinstance(one, Mapping) else {"share" if str(one).endswith("%") else "amount": one}

    return [table(one) for one in (raw if isinstance(raw, list | tuple) else [raw])]


Rebates = Annotated[
    list[RebateTable],
    Field(max_length=20),
    BeforeValidator(_rebates, json_schema_input_type=float | str | RebateTable | list[float | str | RebateTable]),
]


class CostKeys(Table):
    """The keys of a measure that say how it is valued."""

    cost: Number | None = None
    """Before rebates."""
    rebate: Rebates = []
    """Money off the cost: a sum, a rule, or a list of them."""
    like_for_like_cost: Amount = 0.0
    """What replacing worn-out equipment would cost anyway. Only the extra cost then has to be repaid."""
    life: Life | None = None
    """Years."""
    model_error: Share | None = None
    """The simulator's error on this measure's effect, as one sd: 0.2 is 20%."""
    package: bool = True
    """False keeps it out of the best package, and of "All together"."""


class EconomicsTable(Table):
    """How savings are valued, and what the best package is."""

    currency: Annotated[str, StringConstraints(strip_whitespace=True, max_length=8)] = "$"
    discount_rate: Rate | None = None
    """Real, a year."""
    escalation: Number | None = None
    """The real yearly rise of energy prices: a number or a prior."""
    life: Life | None = None
    """Years, for a measure that states none."""
    budget: Amount | None = None
    """The most that the best package may cost, after rebates."""
    aim: Annotated[Aim, BeforeValidator(lambda raw: str(raw).strip().lower().replace("₂", "2"))] = "money"
    """What the best package has most of: lifetime savings less cost, energy saved, or CO₂ avoided."""
    rebate: Rebates = []
    """Rebates on the whole job."""
    model_error: Share | None = None
    """For every measure that states none. By default the simulator says."""


class PackageTable(Table):
    """A set of measures to be valued together."""

    name: Name
    measures: Annotated[list[Name], OneOrMore, Field(min_length=1, max_length=50)]
