"""The built-in hourly simulator of a whole house. Reading an HPXML file does not import its kernel."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
