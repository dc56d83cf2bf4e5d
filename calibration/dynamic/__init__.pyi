from .greybox.hybrid import Hybrid, fit_hybrid
from .greybox.latent import LatentForce
from .greybox.model import fit_model, fit_network, network_model
from .greybox.problem import Network  # from `simulators`, which lazy_loader cannot name
from .greybox.result import GreyBox, compare_networks
from .log import Log
from .reading import read_log

__all__ = [
    "GreyBox",
    "Hybrid",
    "LatentForce",
    "Log",
    "Network",
    "compare_networks",
    "fit_hybrid",
    "fit_model",
    "fit_network",
    "network_model",
    "read_log",
]
