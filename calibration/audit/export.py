"""The runs that a study needs, as tables for a simulator that is run elsewhere."""

import numpy as np
import pandas as pd

from calibration.audit.fit.design import design_size, space_filling
from calibration.audit.savings.emulation import paired_size
from calibration.audit.savings.pairs import calendars
from calibration.audit.study.measures import uncertain_changes
from calibration.audit.study.precomputed import ABOUT, AS_IT_IS, BILLED, DAY, TYPICAL
from calibration.audit.study.study import Study
from simulators.errors import InputError


def design_tables(study: Study, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The runs that a study needs, and the outputs to be filled in for them.

    Runs on the billed weather are for calibration. Those on the typical year come in sets, the building as it is and
    after each retrofit. They span the priors, since the posterior is not known yet, so one round of runs is enough.
    """
    if clash := set(ABOUT) & study.parameters.keys():
        raise InputError(f"building.{min(clash)}: the design has a column of this name. Rename the key.")
    varied = study.priors | uncertain_changes(study.measures)
    pairs = space_filling(varied, 2 * paired_size(len(varied)), seed + 1)
    billed = study.cases(space_filling(study.priors, design_size(study), seed))
    parts = [billed.assign(weather=BILLED, retrofit=AS_IT_IS)]
    parts.append(pairs.assign(**study.cases(pairs), weather=TYPICAL, retrofit=AS_IT_IS))
    for name, measures in study.retrofits.items():
        parts.append(study.cases(pairs, measures).assign(weather=TYPICAL, retrofit=name))
    design = pd.concat(parts, ignore_index=True)
    design["run"] = design.index + 1
    design = design[[*ABOUT, *study.parameters, *(name for name in varied if name not in study.parameters)]]

    wanted = [(BILLED, meter, *period) for meter, periods in study.periods.items() for period in periods]
    for year in study.typical:
        wanted += [(TYPICAL, meter, *slot) for meter, own in calendars(study, year).items() for slot in own.periods]
    outputs = design[ABOUT[:2]].merge(pd.DataFrame(wanted, columns=["weather", "meter", "start", "end"]))
    dates = {"start": outputs["start"].dt.strftime("%Y-%m-%d"), "end": (outputs["end"] - DAY).dt.strftime("%Y-%m-%d")}
    return design, outputs.drop(columns="weather").assign(**dates, kwh=np.nan)
