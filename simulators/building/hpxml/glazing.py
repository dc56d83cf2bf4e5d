"""Reads a window or a skylight. The tables are those that OpenStudio-HPXML's manual gives."""

from simulators.building.components import Overhang, Window
from simulators.building.hpxml.context import Context
from simulators.building.hpxml.document import Node
from simulators.building.hpxml.vocabulary import ABSENT
from simulators.units import FOOT, R_VALUE

# U-factor and SHGC with a frame of metal, of metal with a thermal break, and of anything else. Where the manual has no
# row, the nearest one stands in.
_GLAZING = {
    "single": ((1.27, 0.75), (1.08, 0.75), (0.89, 0.64)),
    "double": ((0.81, 0.67), (0.60, 0.67), (0.51, 0.56)),
    "low-e": ((0.67, 0.62), (0.47, 0.62), (0.42, 0.52)),
    "low-e with gas": ((0.67, 0.62), (0.47, 0.62), (0.39, 0.52)),
    "low-gain": ((0.67, 0.37), (0.47, 0.37), (0.39, 0.31)),
    "low-gain with gas": ((0.67, 0.37), (0.47, 0.37), (0.36, 0.31)),
    "triple": ((0.47, 0.37), (0.36, 0.37), (0.27, 0.31)),
    "glass block": ((0.60, 0.60),) * 3,
}
_TINTED = 0.83
_SKYLIGHT = 1.65  # a skylight's U-factor over that of a window of the same make, with its slope and its kerb
# The share of the sun that passes is a − b × SHGC.
_INSIDE = {
    "dark curtains": (0.98, 0.25), "medium curtains": (0.94, 0.37), "light curtains": (0.84, 0.42),
    "dark shades": (0.98, 0.33), "medium shades": (0.90, 0.38), "light shades": (0.82, 0.42),
    "dark blinds closed": (0.98, 0.25), "medium blinds closed": (0.90, 0.41), "light blinds closed": (0.78, 0.47),
    "dark blinds half open": (1.0, 0.19), "medium blinds half open": (0.95, 0.26),
    "light blinds half open": (0.93, 0.38),
    "dark blinds open": (0.99, 0.0), "medium blinds open": (0.98, 0.0), "light blinds open": (0.98, 0.0),
}  # fmt: skip
# The share that passes, and the shares of the window that are covered in winter and in summer.
_OUTSIDE = {
    "external overhangs": (0.0, 1.0, 1.0), "awnings": (0.0, 1.0, 1.0), "solar screens": (0.3, 1.0, 1.0),
    "solar film": (0.7, 1.0, 1.0), "deciduous tree": (0.0, 0.25, 0.5), "evergreen tree": (0.0, 0.5, 0.5),
    "building": (0.0, 0.5, 0.5),
}  # fmt: skip


def read_window(node: Node, home: Context) -> Window:
    """All but its area, direction and place, which depend on the surface that it is in."""
    usual_u, usual_shgc = _by_make(node)
    u_factor, shgc = node.number("UFactor", low=0.02, high=2.5), node.number("SHGC", usual_shgc, high=1)
    if u_factor is None and not node.word("GlassLayers"):
        home.assume("window_u", f"{node.where} has no U-factor and no number of panes. Double glazing is assumed.")
    home.record_origin("window_u", "stated" if u_factor else "assumed")
    u_factor = u_factor or usual_u * (_SKYLIGHT if node.tag == "Skylight" else 1.0)
    if storm := node.one("StormWindow"):  # correlations on PNNL's measurements
        lost, passed = (0.766, 0.8) if "low-e" in storm.word("GlassType") else (0.6435, 0.9)
        u_factor, shgc = min(u_factor, (1 - lost) * u_factor + 0.1533), passed * shgc
        storm.ignore()
    overhang = _overhang(node.one("Overhangs"))
    operable = node.number("FractionOperable", 0.67 * node.flag("Operable", node.tag == "Window"), high=1)
    winter, summer = (
        blinds(node, season, shgc) * _shade(node, season, overhang) * _screen(node, season, shgc, operable)
        for season in ("Winter", "Summer")
    )
    return Window(
        area=0.0,
        u_value=u_factor / R_VALUE,
        shgc=shgc,
        winter_sun=winter,
        summer_sun=summer,
        overhang=overhang,
        operable=operable,
        name=node.id,
    )


def _by_make(node: Node) -> tuple[float, float]:
    frame, glass, gas = node.one("FrameType/*"), node.word("GlassType"), node.word("GasFill")
    column = int(frame.flag("ThermalBreak")) if frame.tag in ("Aluminum", "Metal") else 2
    node.ignore("FrameType")
    rows = {"single-pane": "single", "triple-pane": "triple", "multi-layered": "triple", "glass block": "glass block"}
    row = rows.get(node.word("GlassLayers"), "double")
    if row == "double" and "low-e" in glass:
        row = ("low-gain" if "low-solar" in glass else "low-e") + (" with gas" if gas != "air" else "")
    u_factor, shgc = _GLAZING[row][column]
    return u_factor, shgc * (_TINTED if "tinted" in glass else 1.0)


def _overhang(node: Node) -> Overhang | None:
    depth, top = node.number("Depth", 0.0), node.number("DistanceToTopOfWindow", 0.0)
    bottom = node.number("DistanceToBottomOfWindow", top + 4)
    if depth and bottom <= top:
        raise node.error("has its bottom no lower than its top, below the overhang. Correct the two distances.")
    return Overhang(depth * FOOT, top * FOOT, bottom * FOOT) if depth else None


def _passed(node: Node, season: str, share: float, covered: float) -> float:
    covered = node.number(f"{season}FractionCovered", covered, high=1)
    return node.number(f"{season}ShadingCoefficient", 1 - covered * (1 - share), high=1)


def blinds(window: Node, season: str, shgc: float) -> float:
    """The share of the sun that passes the InteriorShading in "Winter" or "Summer"."""
    node = window.one("InteriorShading")
    bare = window.tag == "Skylight" or window.word("GlassLayers") == "glass block"
    kind = node.word("Type") or ("none" if bare else "light curtains")
    position = node.word(f"Blinds{season}ClosedOrOpen") or "half open"
    a, b = (1.0, 0.0) if kind in ABSENT else _INSIDE.get(kind) or _INSIDE.get(f"{kind} {position}", (0.5, 0.0))
    return _passed(node, season, a - b * shgc, 1.0 if "blinds" in kind else 0.5)


def _shade(window: Node, season: str, overhang: Overhang | None) -> float:
    node = window.one("ExteriorShading")
    kind = node.word("Type")
    if not kind or kind in ABSENT or (overhang and kind in ("external overhangs", "awnings")):
        return _passed(node, season, 1.0, 0.0)
    share, winter, summer = _OUTSIDE.get(kind, (0.5, 0.5, 0.5))
    return _passed(node, season, share, winter if season == "Winter" else summer)


def _screen(window: Node, season: str, shgc: float, operable: float) -> float:
    if not (node := window.one("InsectScreen")):
        return 1.0
    return _passed(node, season, 0.99 - 0.1 * shgc if node.word("Location") == "interior" else 0.64, operable)
