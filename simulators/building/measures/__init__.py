"""Retrofits in an auditor's words. Each is a function from a `House` to a `House`, and any set of them can be done."""

from simulators.building.measures.catalogue import MEASURES, apply_measures, measure_keys
from simulators.building.measures.suggestions import Suggestion, suggest_measures

__all__ = ["MEASURES", "Suggestion", "apply_measures", "measure_keys", "suggest_measures"]
