"""Which columns are the output, the inputs and the parameters, and their numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from calibration.readers.columns import Table, find_column, name_key, numbers, suggestion
from simulators.errors import InputError
from simulators.findings import Finding

MAX_PARAMETERS = MAX_INPUTS = 100
MAX_OBSERVATIONS = 1_000
_RUN_LABELS = {"run", "runid", "runnumber", "case", "caseid", "id", "index", "sample", "unnamed:0"}


@dataclass(frozen=True, eq=False)
class Columns:
    """Both tables as numbers under the same names, indexed by the user's row labels. Only outputs can be NaN."""

    output: str
    inputs: list[str]
    extra_inputs: list[str]
    parameters: list[str]
    observations: Table
    runs: Table
    notes: list[Finding]


def read_columns(
    observations: pd.DataFrame, runs: pd.DataFrame, output: str | None, extra_inputs: Sequence[str] = ()
) -> Columns:
    """Match the columns of the two tables, leaving out those that can carry no information."""
    observations, runs = _named(observations, "The observations"), _named(runs, "The runs")
    if len(observations) > MAX_OBSERVATIONS:
        raise InputError(
            f"{observations.source}: {len(observations):,} rows are more than the limit of "
            f"{MAX_OBSERVATIONS:,}. Sum them over longer periods, or calibrate on daily or hourly data with a study."
        )
    if len(runs) < 2:
        raise InputError(f"{runs.source}: there are too few runs. Make about ten for each parameter.")
    notes: list[Finding] = []
    extra = _extra_inputs(observations, runs, extra_inputs)
    partners = _partners(Table.of(observations.drop(columns=extra)), runs, notes)
    output = find_column(observations, output) if output else next(iter(partners))
    if output not in partners:
        raise InputError(f"{runs.source}: there is no column {output!r}, which was named as the output.")
    inputs = [name for name in partners if name != output]
    parameters = [name for name in runs if name not in partners.values()]
    if len(inputs) > MAX_INPUTS or len(parameters) > MAX_PARAMETERS:
        raise InputError(
            f"{runs.source}: {len(inputs)} inputs and {len(parameters)} parameters are more than the limits "
            f"of {MAX_INPUTS} and {MAX_PARAMETERS}. Screen them, and keep those that matter."
        )
    for name in [name for name in parameters if name_key(name) in _RUN_LABELS]:
        if not pd.api.types.is_numeric_dtype(runs[name]) or (runs[name] % 1 == 0).all():
            parameters.remove(name)
            notes.append(Finding("columns.label", f"The column {name!r} labels the runs, so it is not a parameter."))

    seen = pd.DataFrame(
        {name: _numbers(observations, name, name == output) for name in observations}, observations.index
    )
    columns = partners | {name: name for name in parameters}
    simulated = pd.DataFrame({name: _numbers(runs, own, name == output) for name, own in columns.items()}, runs.index)
    seen, simulated = Table.of(seen, observations.source), Table.of(simulated, runs.source)
    for name in [name for name in extra if seen[name].nunique() < 2]:
        extra.remove(name)
        notes.append(Finding("columns.constant", f"The column {name!r} is the same in every row, so it is left out."))
    for name in simulated.columns[simulated.nunique() < 2]:
        where, value = f"{runs.source}, column {columns[name]!r}", simulated[name].iloc[0]
        if name == output:
            raise InputError(f"{where}: the output is the same in every row. Check that it is the right column.")
        if name in inputs and not np.allclose(seen[name], value, rtol=1e-3, atol=0):
            raise InputError(
                f"{where}: it is {value:g} in every run but not in the observations, so the runs cannot say what "
                "it does. Vary it in the runs, or delete it from both tables."
            )
        (inputs if name in inputs else parameters).remove(name)
        notes.append(Finding("columns.constant", f"The column {name!r} is {value:g} in every run, so it is left out."))
    if not parameters:
        raise InputError(
            f"{runs.source}: there is no parameter to calibrate. A parameter is a column that varies "
            "between runs and is not in the observations. Are the two tables the wrong way round?"
        )
    _refuse_missing_inputs(simulated, inputs, parameters)
    return Columns(output, inputs, extra, parameters, seen, simulated, notes)


def _extra_inputs(observations: Table, runs: Table, names: Sequence[str]) -> list[str]:
    """The observations' own spelling of the inputs that only δ sees."""
    extra = list(
        dict.fromkeys(find_column(observations, name) for name in ([names] if isinstance(names, str) else names))
    )
    for name in extra:
        if name_key(name) in map(name_key, runs):
            raise InputError(
                f"{runs.source} has the column {name!r} too, so the simulator and the discrepancy both see it already. "
                "Do not name it as an extra input."
            )
    return extra


def _numbers(table: Table, name: str, missing: bool) -> np.ndarray:
    try:
        return numbers(table, name, missing)
    except InputError:
        cells = table[name].dropna().astype(str)
        if len(cells) < 2 or cells.str.fullmatch(r"\s*([-+]?[\d.,]+([eE][-+]?\d+)?|inf)?\s*").any():
            raise
        raise InputError(
            f"{table.source}, column {name!r}: it holds text, such as {cells.iloc[0][:40]!r}. "
            "If it only labels the rows, delete it from both tables. Otherwise write it as numbers."
        ) from None


def _refuse_missing_inputs(runs: Table, inputs: list[str], parameters: list[str]) -> None:
    """A column that changes with x and never between runs is an input that the observations lack."""
    if inputs and len(periods := runs.groupby(inputs)[parameters].nunique()) <= len(runs) / 3:
        for name in periods.columns[(periods == 1).all()]:
            raise InputError(
                f"{runs.source}, column {name!r}: it follows the inputs and is the same in every run, so it "
                "is no parameter. Add it to the observations as an input, or delete it."
            )


def _named(table: pd.DataFrame, role: str) -> Table:
    """A copy with text for column names, and a source to name in messages."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"{role} must be a pandas DataFrame, not {type(table).__name__}.")
    table = Table.of(Table.of(table, role).dropna(how="all").rename(columns=str), role)
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise InputError(f"{table.source}: two columns are called {twice!r}. Rename or delete one.")
    if table.columns.empty:
        raise InputError(f"{table.source}: the table has no columns.")
    return table


def _partners(observations: Table, runs: Table, notes: list[Finding]) -> dict[str, str]:
    """The column of the runs that matches each column of the observations."""
    loose = {name_key(name): name for name in runs}
    found = {name: name if name in runs else loose.get(name_key(name)) for name in observations}
    shared = {name: partner for name, partner in found.items() if partner}
    if len(set(shared.values())) < len(shared):
        raise InputError(f"{observations.source}: two columns differ only in case or spaces. Rename one.")
    if not shared:
        if len(runs.columns) <= len(observations.columns):
            raise InputError(
                f"{observations.source} and {runs.source} share no column name, and the runs have "
                "no further columns to be parameters. Give the output and the inputs the same names in both, and "
                "the observations first."
            )
        pairs = dict(zip(observations, runs, strict=False))
        matches = ", ".join(f"{name} = {partner}" for name, partner in pairs.items())
        text = f"The tables share no column name, so they are matched by position: {matches}."
        notes.append(Finding("columns.by_position", text))
        return pairs
    for name in found:
        if name not in shared:
            near = suggestion(name, [other for other in runs if other not in shared.values()])
            raise InputError(
                f"{observations.source}: the column {name!r} is not in {runs.source}.{near} Give "
                "the output and each input the same name in both tables. If only the discrepancy should see this "
                f"column, say so with --discrepancy-input {name} (extra_inputs in Python). Otherwise delete it."
            )
    return shared
