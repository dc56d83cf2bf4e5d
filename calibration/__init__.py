"""Kennedy–O'Hagan calibration, from simulator runs and meter readings to savings with honest intervals."""

import lazy_loader

from calibration.backend.cache import ensure_writable

ensure_writable()

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
