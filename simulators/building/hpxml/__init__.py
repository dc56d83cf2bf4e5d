"""Reads and writes HPXML, the format in which US home audits are exchanged."""

from simulators.building.hpxml.reading import Home, Site, read_hpxml

__all__ = ["Home", "Site", "read_hpxml"]
