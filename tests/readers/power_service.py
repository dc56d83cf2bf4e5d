"""A stand-in for NASA POWER's hourly service on 127.0.0.1, with simulated weather or that of a file."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pandas as pd

UNITS = {"T2M": "C", "T2MDEW": "C", "PS": "kPa", "WS10M": "m/s", "ALLSKY_SFC_LW_DWN": "Wh/m^2"}
UNITS |= dict.fromkeys(["ALLSKY_SFC_SW_DWN", "ALLSKY_SFC_SW_DIFF", "ALLSKY_SFC_SW_DNI"], "Wh/m^2")
NAMES = ["temp_air", "temp_dew", "pressure", "wind_speed", "ghi_infrared", "ghi", "dhi", "dni"]


def simulated(times, longitude):
    """Smooth weather by the start of each hour in UTC."""
    solar = 2 * np.pi * (times.hour.to_numpy() + 0.5 + longitude / 15 - 12) / 24
    air = 10 - 12 * np.cos(2 * np.pi * (times.day_of_year.to_numpy() - 15) / 365) + 4 * np.cos(solar - 0.7)
    sun = (600 * np.cos(solar)).clip(0)
    values = [air, air - 6, 99.0, 3.0, 300.0, sun, 0.3 * sun, 0.8 * sun]
    return pd.DataFrame(dict(zip(UNITS, values, strict=True)), times).round(2)


def repeating(weather):
    """In place of `simulated`: one year of a `Weather`, in every year."""

    def hours(times, longitude):
        local = times + pd.Timedelta(hours=weather.utc_offset)
        rows = weather.hourly[NAMES].to_numpy()[np.minimum(local.day_of_year - 1, 364) * 24 + local.hour]
        return pd.DataFrame(rows * [1, 1, 1e-3, 1, 1, 1, 1, 1], times, list(UNITS))

    return hours


class Service(ThreadingHTTPServer):
    """It keeps its `queries`, and gives any `replies` (status, body) first; a reply of None never comes."""

    def __init__(self, weather):
        super().__init__(("127.0.0.1", 0), Handler)
        self.weather, self.queries, self.replies, self.units = weather, [], [], dict(UNITS)
        self.newest = self.newest_sun = pd.Timestamp.max
        self.closing = threading.Event()

    def answer(self, query):
        first, last, east = pd.Timestamp(query["start"]), pd.Timestamp(query["end"]), float(query["longitude"])
        if first.year < 2001 or last < first or (query["time-standard"], query["format"]) != ("utc", "json"):
            return 422, {"header": "The request failed.", "messages": ["Please provide a correct start date."]}
        hours = self.weather(pd.date_range(first, last + pd.Timedelta(hours=23), freq="h"), east)
        hours[hours.index > self.newest] = -999.0
        hours.loc[hours.index > self.newest_sun, hours.columns.str.startswith("ALLSKY")] = -999.0
        times, names = hours.index, query["parameters"].split(",")
        keys = list(map(str, ((times.year.astype(int) * 100 + times.month) * 100 + times.day) * 100 + times.hour))
        return 200, {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [east, float(query["latitude"]), 201.4]},
            "properties": {"parameter": {name: dict(zip(keys, hours[name].tolist(), strict=True)) for name in names}},
            "header": {"fill_value": -999.0, "time_standard": "UTC", "start": query["start"], "end": query["end"]},
            "messages": [],
            "parameters": {name: {"units": self.units[name], "longname": name} for name in names},
            "times": {"data": 1.0, "process": 0.1},
        }


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        service, query = self.server, dict(parse_qsl(urlsplit(self.path).query))
        service.queries.append(query)
        reply = service.replies.pop(0) if service.replies else service.answer(query)
        if reply is None:
            service.closing.wait(30)
        elif reply != "hang up":
            self.send_response(reply[0])
            self.end_headers()
            self.wfile.write((reply[1] if isinstance(reply[1], str) else json.dumps(reply[1])).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def power_service(monkeypatch, cache, weather=simulated):
    """Serve, and point `koh weather` at this service and at a cache of its own."""
    with Service(weather) as service:
        threading.Thread(target=service.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("KOH_WEATHER_URL", f"http://127.0.0.1:{service.server_port}/api/temporal/hourly/point")
        monkeypatch.setenv("KOH_WEATHER_CACHE", str(cache))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        try:
            yield service
        finally:
            service.closing.set()
            service.shutdown()
