"""The tables of an audit: its parameters, and its bills beside the model."""

import numpy as np
import pandas as pd

from calibration.audit.fit.correction import fitted_bills
from calibration.audit.study.study import Study
from calibration.koh import Calibration


def parameters_table(study: Study, calibration: Calibration) -> pd.DataFrame:
    """Each parameter's prior beside its posterior."""
    rows, measured = {}, {measurement.key for measurement in study.measurements}
    for key, prior in study.priors.items():
        parameter = study.parameters[key]
        words = {"label": parameter.label or key, "unit": parameter.unit(study.units), "prior": prior.describe()}
        rows[key] = words | {"assumed": bool(parameter.source), "measured": key in measured, "prior_sd": prior.sd}
        rows[key] |= dict(zip(("prior_q05", "prior_q50", "prior_q95"), prior.quantile([0.05, 0.5, 0.95]), strict=True))
    return pd.DataFrame.from_dict(rows, orient="index").join(calibration.summary()).rename_axis("key")


def bills_table(study: Study, calibration: Calibration) -> pd.DataFrame:
    """The bills that are fitted, and the model beside them in kWh a bill."""
    models = pd.concat([_model_columns(study, calibration, meter) for meter in study.meters], ignore_index=True)
    return study.bills.join(models)


def _model_columns(study: Study, calibration: Calibration, meter: str) -> pd.DataFrame:
    model = fitted_bills(study, calibration, meter)
    columns: dict[str, np.ndarray] = {}
    for part, middle, band in (
        ("simulator", model.eta, model.eta),
        ("model", model.process, model.observation),
        ("delta", model.delta, model.delta),
    ):
        kwh = np.array([middle.mean(axis=0), *np.quantile(band, [0.05, 0.95], axis=0)])
        signed = part == "delta" or study.simulator.generates
        columns |= dict(zip([part, f"{part}_q05", f"{part}_q95"], kwh if signed else kwh.clip(0), strict=True))
    return pd.DataFrame(columns)
