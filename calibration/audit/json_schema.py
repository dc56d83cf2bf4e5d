"""The JSON Schema of a study file, for editors. `python -m calibration.audit.json_schema` writes it anew."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from calibration.audit.study.schema import StudyFile
from simulators.building import KEYS
from simulators.building.audited.factors import FACTORS
from simulators.building.measures import measure_keys
from simulators.parameters import Parameter

FILE = Path(__file__).parents[1] / "example" / "study.schema.json"


def study_schema() -> str:
    """The schema, with the keys of the built-in building and of its measures."""
    schema = _as_typed(StudyFile.model_json_schema())
    tables, building = schema["$defs"], {key: factor.parameter for key, factor in FACTORS.items()} | dict(KEYS)
    tables["BuiltInTable"]["properties"] |= _properties(building) | {"other_use": {"type": "object"}}
    tables["BuiltInTable"]["additionalProperties"] = False
    tables["MeasureTable"]["properties"]["set"]["properties"] = _properties(building | dict(measure_keys(None)))
    tables["MeasureTable"]["properties"]["scale"]["properties"] = _properties(building)
    schema["$schema"] = "https://json-schema.org/draft/2020-12/schema"
    return json.dumps(schema, ensure_ascii=False, separators=(",", ":")) + "\n"


def _properties(parameters: Mapping[str, Parameter]) -> dict[str, Any]:
    """Each key with its meaning. A dotted key stands inside its table too."""
    found: dict[str, Any] = {}
    for key, one in parameters.items():
        units = ", ".join(unit.name for unit in one.quantity.units if unit.name)
        words = [word for word in one.choices if word != "*"]
        about = {"description": f"{one.label} ({units})" if units else one.label, "$ref": "#/$defs/Entry"}
        found[key] = found.get(key, {}) | about | ({"examples": words} if words else {})
        if "." in key:
            table, _, part = key.partition(".")
            found.setdefault(table, {"$ref": "#/$defs/Entry"}).setdefault("properties", {})[part] = found[key]
    return found


def _as_typed(node: Any) -> Any:
    """What pydantic gives, made to fit what a study may hold.

    TOML has no null. Forms may overlap, as a prior is a table too. Words may be in any letter case, and one entry may
    stand for a list of them.
    """
    if not isinstance(node, dict):
        return [_as_typed(each) for each in node if each != {"type": "null"}] if isinstance(node, list) else node
    kept = {
        key: value for key, value in node.items() if value is not None and not (key == "title" and type(value) is str)
    }
    node = {"anyOf" if key == "oneOf" else key: _as_typed(value) for key, value in kept.items()}
    if words := node.get("enum"):
        node["anyOf"] = [{"enum": node.pop("enum")}, {"enum": [str(word).upper() for word in words]}]
    if node.get("type") == "array" and "items" in node:
        return {"anyOf": [node, node["items"]]} | {key: node.pop(key) for key in ["description"] if key in node}
    return node


if __name__ == "__main__":
    FILE.write_text(study_schema(), encoding="utf-8")
