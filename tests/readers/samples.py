"""Small files made on the spot."""

import zipfile
from datetime import date
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
PACKAGE = "http://schemas.openxmlformats.org/package/2006/relationships"


def saved(folder, content, name="file.csv", encoding="utf-8"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return path


def sheet_xml(rows):
    def cell(place, value):
        if isinstance(value, date):
            return f'<c r="{place}" s="1"><v>{(value - date(1899, 12, 30)).days}</v></c>'
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f'<c r="{place}"><v>{value}</v></c>'

    return "".join(
        f'<row r="{n}">{"".join(cell(f"{chr(65 + k)}{n}", value) for k, value in enumerate(row))}</row>'
        for n, row in enumerate(rows, start=1)
    )


def workbook(folder, *sheets, shared="", settings=""):
    """An xlsx file. Each sheet is a list of rows, or the XML of its rows."""
    path, numbers = folder / "file.xlsx", range(1, len(sheets) + 1)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:

        def relations(name, targets):
            lines = (f'<Relationship Id="rId{n}" Type="{LINKS}/{kind}" Target="{to}"/>' for n, kind, to in targets)
            archive.writestr(name, f'<Relationships xmlns="{PACKAGE}">{"".join(lines)}</Relationships>')

        relations("_rels/.rels", [(1, "officeDocument", "xl/workbook.xml")])
        relations("xl/_rels/workbook.xml.rels", [(n, "worksheet", f"worksheets/sheet{n}.xml") for n in numbers])
        listed = "".join(f'<sheet name="S{n}" sheetId="{n}" r:id="rId{n}"/>' for n in numbers)
        archive.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns="{MAIN}" xmlns:r="{LINKS}">{settings}<sheets>{listed}</sheets></workbook>',
        )
        formats = '<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs>'
        archive.writestr("xl/styles.xml", f'<styleSheet xmlns="{MAIN}">{formats}</styleSheet>')
        archive.writestr("xl/sharedStrings.xml", f'<sst xmlns="{MAIN}"><si><t>{shared}</t></si></sst>')
        for n, rows in zip(numbers, sheets, strict=True):
            body = rows if isinstance(rows, str) else sheet_xml(rows)
            archive.writestr(
                f"xl/worksheets/sheet{n}.xml", f'<worksheet xmlns="{MAIN}"><sheetData>{body}</sheetData></worksheet>'
            )
    return path


def temperature(times):
    """A smooth climate, °C."""
    return np.round(10 - 12 * np.cos(2 * np.pi * times.day_of_year / 365) - 4 * np.cos(np.pi * times.hour / 12), 1)


def epw(times, source="Measured", site="40.0,-105.0,-7.0,1600.0", changes=None):
    """The text of an EPW file for these starts of hours. `changes` maps (row, field) to a value."""
    rows = [
        [t.year, t.month, t.day, t.hour + 1, 0, "?", air, -20, 40, 83000, 9999, 9999, 280]
        + ([400, 600, 100] if 8 <= t.hour < 16 else [0, 0, 0])
        + [0, 0, 0, 0, 180, 3.0, 5, 5, 9999, 99999, 9, 999999999, 0, 0, 0, 88, 0, 0, 1]
        for t, air in zip(times, temperature(times), strict=True)
    ]
    for (row, field), value in (changes or {}).items():
        rows[row][field] = value
    header = (
        f"LOCATION,Town,ST,USA,{source},1,{site}\nDESIGN CONDITIONS,0\nTYPICAL/EXTREME PERIODS,0\n"
        "GROUND TEMPERATURES,0\nHOLIDAYS/DAYLIGHT SAVINGS,No,0,0,0\nCOMMENTS 1,\nCOMMENTS 2,\n"
        "DATA PERIODS,1,1,Data,Sunday,1/1,12/31\n"
    )
    return header + "".join(",".join(map(str, row)) + "\n" for row in rows)


def hours(start, end):
    return pd.date_range(start, end, freq="h", inclusive="left")


def green_button(*series, offset=None):
    """A feed. Each series is (service kind, XML of its ReadingType, [(start, seconds, value[, quality])])."""

    def entry(own, related, body):
        links = f'<link rel="self" href="{own}"/>' + "".join(f'<link rel="related" href="{to}"/>' for to in related)
        return f"<entry>{links}<title>12 Elm Street</title><content>{body}</content></entry>"

    def reading(start, seconds, value, quality=0):
        return (
            f"<e:IntervalReading><e:ReadingQuality><e:quality>{quality}</e:quality></e:ReadingQuality><e:timePeriod>"
            f"<e:duration>{seconds}</e:duration><e:start>{pd.Timestamp(start).timestamp():.0f}</e:start>"
            f"</e:timePeriod><e:value>{value}</e:value></e:IntervalReading>"
        )

    entries, zone = [], f"<e:LocalTimeParameters><e:tzOffset>{offset}</e:tzOffset></e:LocalTimeParameters>"
    for n, (kind, reading_type, readings) in enumerate(series):
        point, service = f"/Account/987654321/UsagePoint/{kind}", f"<e:kind>{kind}</e:kind>"
        entries += [
            entry(point, [], f"<e:UsagePoint><e:ServiceCategory>{service}</e:ServiceCategory></e:UsagePoint>"),
            entry(f"{point}/MeterReading/{n}", [f"/ReadingType/{n}"], "<e:MeterReading/>"),
            entry(f"/ReadingType/{n}", [], f"<e:ReadingType>{reading_type}</e:ReadingType>"),
            entry(
                f"{point}/MeterReading/{n}/IntervalBlock/1",
                [],
                f"<e:IntervalBlock>{''.join(reading(*one) for one in readings)}</e:IntervalBlock>",
            ),
        ]
    entries += [] if offset is None else [entry("/LocalTimeParameters/1", [], zone)]
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<feed xmlns="http://www.w3.org/2005/Atom" xmlns:e="http://naesb.org/espi">{"".join(entries)}</feed>'
    )


def case(name):
    """The file of this name in `cases`, whatever its suffix."""
    return next((Path(__file__).parent / "cases").glob(f"{name}.*"))
