"""The words by which utilities name their columns and channels. They are matched without accents or letter case."""

import re
from typing import Literal

from calibration.readers.columns import name_words
from calibration.readers.stamps import DATE_WORDS, END_WORDS, START_WORDS

type Flow = Literal["import", "export", "generation", "net", "gross"]

OUTWARD = ("export", "generation")


def words(text: str) -> frozenset[str]:
    """The set of words in a text."""
    return frozenset(text.split())


START = START_WORDS | words("started first previous prior prev opening")
END = END_WORDS | words("ended through thru closing")
READ = words("read reading reads readings register index")
RUNNING = words("cumulative running accumulated odometer totaliser totalizer zahlerstand meterstand stand")
DATE = DATE_WORDS | {"interval"}
MONTH = words("month period cycle monat maand mois")
DELIVERY = words("delivery delivered fill filled")
OTHER_DATE = words("due paid payment modified updated next created printed revision revised downloaded")

_IMPORT = words("import imported imports delivered del offtake afname bezug netzbezug inflow purchased bought")
_GROSS = words("home house household building gross load")
EXPORT = words(
    "export exported exports received rec surplus returned injection injected injectie teruglevering einspeisung "
    "outflow sold feedin excedente vertida immessa"
)
GENERATION = words("generation generated gen production produced solar pv erzeugung opwek")
USE = (_IMPORT - {"del"}) | words(
    "usage use used consumption consumed energy quantity qty volume units load value active verbrauch energie wert "
    "verbruik consommation valeur consumo"
)
FILLER = words(
    "total billed net natural heating fuel of in en the us metered meter actual monthly daily hourly interval grid "
    "amount from"
)
NOT_USE = words(
    "$ € £ % usd eur gbp cad aud dollars cost costs charge charges price rate tariff tax per avg average demand "
    "temperature temp degree hdd cdd factor multiplier previous prior last id number no date day days year m2 ft2 sqft "
    "green renewable code calorific max min voltage reactive kvarh kvar kva co2 emissions carbon kosten preis"
)
RATE = words(
    "day night daytime peak onpeak offpeak midpeak on off mid super shoulder weekend weekday evening high low normal "
    "standard tier block t1 t2 t3 ht nt hp hc controlled controlledload dag nacht"
)
TARIFF, NUMBERS = words("rate tariff"), words("1 2 3 4")
HEADING = USE | FILLER | words("bill bills billing data history deliveries readings")
SITE = words("property site building premise premises address facility")
METER = words("meter account service mpan mprn nmi esiid ean cups entity device sensor")
NAMING = words("id number no nr num name serial point portfolio manager agreement")
NOTES = words("type note notes status comment comments quality code flag")
CHANNEL = words("register channel direction flow type con gen consumption entity sensor")
"""Of a column whose cells say what each row measures."""


def flow_in(text: str) -> Flow | None:
    """Which way the energy flows, if a column's name or a channel's says so. "Gross" is the building's own use."""
    found = name_words(text)
    said, phrase = set(found), " ".join(found)
    tests: dict[Flow, object] = {
        "export": said & EXPORT or re.search(r"\b(feed in|to (the )?grid|grid return)\b", phrase),
        "generation": said & GENERATION,
        "net": "net" in said,
        "import": said & _IMPORT or re.search(r"\b(from (the )?grid|grid consumption)\b", phrase),
        "gross": said & _GROSS and "controlled" not in said,
    }
    return next((flow for flow, passed in tests.items() if passed), None)


def names_a_rate(text: str) -> bool:
    """Whether a name is that of one of a tariff's rates."""
    said = set(name_words(text))
    return bool(said & RATE or (said & TARIFF and said & NUMBERS))
