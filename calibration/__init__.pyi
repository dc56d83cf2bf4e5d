from .audit.portfolio import Portfolio
from .audit.result import Audit
from .audit.study.loading import load_study
from .audit.study.study import Study
from .bills import prepare_bills, read_bills, read_intervals
from .checks import calibrate_directly, run_checks
from .dynamic import (
    GreyBox,
    Hybrid,
    LatentForce,
    Log,
    Network,
    compare_networks,
    fit_hybrid,
    fit_model,
    fit_network,
    network_model,
    read_log,
)
from .dynamic.interval import IntervalCalibration, calibrate_intervals
from .gp.kernels import Optimised
from .gp.process import GaussianProcess
from .gp.regression import Regression, regress
from .jobs.audit import example_study, run_study
from .jobs.calibrate import calibrate_files
from .jobs.design import export_design
from .jobs.example import init_study
from .jobs.greybox import run_greybox
from .jobs.portfolio import run_portfolio
from .jobs.results import load, write_report
from .jobs.screening import calibrate_study_directly, screen_study
from .jobs.simulate import simulate
from .jobs.verify import verify
from .jobs.weather import fetch_weather
from .koh import Calibration, Meter, Term, build_model, calibrate, emulate, fit, from_draws, observe, prior_predictive
from .priors import (
    InputError,  # from `simulators`, which lazy_loader cannot name
    Prior,
)
from .readers.tables import read_table
from .readers.weather import read_weather

__all__ = [
    "Audit",
    "Calibration",
    "GaussianProcess",
    "GreyBox",
    "Hybrid",
    "InputError",
    "IntervalCalibration",
    "LatentForce",
    "Log",
    "Meter",
    "Network",
    "Optimised",
    "Portfolio",
    "Prior",
    "Regression",
    "Study",
    "Term",
    "build_model",
    "calibrate",
    "calibrate_directly",
    "calibrate_files",
    "calibrate_intervals",
    "calibrate_study_directly",
    "compare_networks",
    "emulate",
    "example_study",
    "export_design",
    "fetch_weather",
    "fit",
    "fit_hybrid",
    "fit_model",
    "fit_network",
    "from_draws",
    "init_study",
    "load",
    "load_study",
    "network_model",
    "observe",
    "prepare_bills",
    "prior_predictive",
    "read_bills",
    "read_intervals",
    "read_log",
    "read_table",
    "read_weather",
    "regress",
    "run_checks",
    "run_greybox",
    "run_portfolio",
    "run_study",
    "screen_study",
    "simulate",
    "verify",
    "write_report",
]
