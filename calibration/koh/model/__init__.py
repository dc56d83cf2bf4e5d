"""The Kennedy–O'Hagan likelihood as a part of a PyMC model, and the model that holds nothing else."""

from calibration.koh.model.building import JOINT_RUNS, KOHModel, build_model, observe

__all__ = ["JOINT_RUNS", "KOHModel", "build_model", "observe"]
