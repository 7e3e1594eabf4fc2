"""Works out what a series measures from its names, its unit and its device class.

A guess that silences a series (outdoors, weather, light, setting) needs a word that can mean little else.
"""

import re
import unicodedata
from functools import lru_cache

from vedette.core.quantities import QUANTITIES, Quantity
from vedette.core.series import Series
from vedette.core.units import conversion


def _words(*patterns: str) -> re.Pattern[str]:
    """Match any of these whole words. `*` stands for any letters, `_` for a space or none, `+` a space."""
    as_regex = str.maketrans({"*": "[a-z]*", "_": " ?", "+": " "})
    return re.compile(rf"\b(?:{'|'.join(' '.join(patterns).split()).translate(as_regex)})\b")


def _any(pattern: str) -> str:
    """Return a pattern that matches any of several words, to stand in the place of one."""
    return f"(?:{'|'.join(pattern.split())})"


def _spread(table: dict[str, str]) -> dict[str, str]:
    return {name: measure for names, measure in table.items() for name in names.split()}


# The first step: what is measured. A device class says so outright, then the unit, then the metric's name.
_CLASSES = _spread(
    {
        "temperature": "temperature",
        "humidity": "humidity",
        "carbon_dioxide": "co2",
        "illuminance irradiance": "light",
        "atmospheric_pressure precipitation precipitation_intensity wind_speed wind_direction": "weather",
        "pressure": "pressure",
        "ph": "ph",
        "water volume": "volume",
        "volume_flow_rate": "flow",
        "volume_storage energy_storage": "level",
        "energy": "energy meter",
        "apparent_power current": "power",
        "door garage_door window opening": "door",
        "smoke problem safety tamper heat cold": "detector",
        "motion moving occupancy presence plug outlet switch lock light running battery_charging": "switch",
    }
)
# These mean one thing for a number, which has a unit, and another for a yes or no.
_TWOFOLD_CLASSES = {
    "moisture": ("soil moisture", "detector"),
    "gas": ("gas meter", "detector"),
    "carbon_monoxide": ("carbon monoxide", "detector"),
    "battery": ("battery", "switch"),
    "power": ("power", "switch"),
}
# Each stands for all that convert to it.
_UNITS = _spread(
    {
        "°C": "temperature",
        "W A VA": "power",
        "Wh MWh": "energy meter",
        "Pa": "pressure",
        "L": "volume",
        "L/min gpm gal/min lpm": "flow",
        "lx klx W/m2 umol/m2/s": "light",
        "m3/m3": "soil moisture",
        "pH": "ph",
        "dBFS": "sound",
        "%": "percent",
        "V": "voltage",
    }
)

_TEMPERATURE = "*temp *temperatu* temp[cf] tempin[cf]? tmp t_[cf]$ deg_[cf] celsius fahrenheit thermometer"
_HUMIDITY = "hum humi *humid* rel_hum rh *feuchte *feuchtigkeit *vochtigheid humedad umid* hygro*"
_ABOUT = (
    "raw adc count(er)? units? mode (?<!flow+)(?<!rain+)rate time* duration runtime hours factor ratio id"
)
_COMPRESSOR = "compress*r compresor kompressor verdichter"
_BATTERY = "batter* bateria akku accu"
_DOOR = (
    "door window gate (*haus|*raum|*schrank)?tue?r *fenster *deur raam"
    " porte fenetre puerta ventana porta janela"
)

# What these name is in the unit of something else, so they count whatever the unit and the class.
_OVERRULING = [
    (_words("error deviation diff* delta* dt superheat subcool* spread"), "unknown"),
    (
        _words(
            "*set_point* setpt stpt (?<!duct+)sp$ set_temp* temp*_set target* soll* consigne consigna",
            "streef* desired",
            "threshold* limit(?!_switch) calibration offset hysteresis colou?r_temp*",
        ),
        "setting",
    ),
    (_words("*dew_point* dew_pt* dew tdew dpt taupunkt* dauwpunt rosee rocio orvalho"), "dew point"),
    (_words("wind_chill* heat_index feels_like apparent_temp*"), "outdoors"),
]
# The first that fits counts. Of a series with a unit, only those count that the unit allows.
_NAMES = [
    (_words(f"{_any(_BATTERY + ' batt?')}_(low|ok|state|status|charging) low_batt*"), "switch"),
    (
        _words("(alarm|alert|fault|leak*|flood*|smoke|flame|fire|tamper)(_(detected|state|status|\\d))?$"),
        "detector",
    ),
    (_words(f"{_any(_ABOUT)}$"), "other"),
    (_words(_TEMPERATURE), "temperature"),
    (
        _words("soil_(moist|hum|water)* vwc bodenfeucht* bodemvocht* (hum|umid)*+(de?[lou]?+)?(suelo|solo?)"),
        "soil moisture",
    ),
    (_words(_HUMIDITY), "humidity"),
    (_words("e?co_2 carbon_dioxide kohlendioxid"), "co2"),
    (
        _words("^co$ co_(ppm|level|concentration) carbon_monoxide kohlenmonoxid koolmonoxide"),
        "carbon monoxide",
    ),
    (
        _words("(^|(?<=pond+)|(?<=tank+)|(?<=\\d+))do(_(mg_l|sat*|ppm|obs))?$ dissolved_o* oxygen* o_2"),
        "oxygen",
    ),
    (_words("*sauerstoff* zuurstof* oxigen*"), "oxygen"),
    (_words("p_h(?!+[abc]\\b)"), "ph"),
    (_words("press pressure *druck *druk pression presion pressao baro* qnh"), "pressure"),
    (_words("power watts? amps? *leistung *vermogen puissance potencia apower"), "power"),
    (_words("*energ(y|ie|ia) k_wh electricity"), "energy meter"),
    (_words("volt* spannung spanning tension vbat* bat*_m?v"), "voltage"),
    (
        _words(f"{_any(_BATTERY)}(_(level|percent*|pct|remaining|\\d))?$ batt?_(level|percent*|pct) soc$"),
        "battery",
    ),
    (_words("flow(_rate)? durchfluss debiet debit caudal vazao"), "flow"),
    (
        _words(
            "(water|gas)_(meter|use*|usage|consum*|total|delivered) (wasser|gas)(zaehler|zahler|verbrauch)"
        ),
        "volume",
    ),
    (_words("level fuellstand fullstand pegel* niveau nivel *peil"), "level"),
    (
        _words(
            "(*ly|event|total)?rain(fall|rate)?(_(in|mm))?(?!_(water|butt|barrel|tank)) precip*",
            "niederschlag* regen_(menge|val) neerslag pluie lluvia chuva snow(fall|_depth)",
            "cloud_(cover*|base) visibility",
            "wind$ wind_(speed|dir|gust|avg|max|bearing|run|geschw|richt|snelh)* (maxdaily)?gust viento",
            "vento",
        ),
        "weather",
    ),
    (
        _words("lux illumin* brightness helligkeit luminosi* uv_index uvi ^uv$ solar_rad* irradia* sunshine"),
        "light",
    ),
    (_words(f"{_any(_DOOR)}(_(open*|state|status|sensor|\\d))?$ ^contact$ ^open$", "is+open$"), "door"),
    (_words(f"{_any(_COMPRESSOR)}(_(on|run*|state|status|\\d))?$"), "power"),
    (_words("(valve|damper|fan)_(pos*|pct|percent|opening|cmd|command)"), "setting"),
    (
        _words(
            "motion occupan* presence pir relay switch defrost* lamp heating$ cooling$ lock* closed contact"
        ),
        "switch",
    ),
]
# Such a unit fits several things, and the name tells which.
_IN_UNIT = {
    "percent": {
        "humidity",
        "soil moisture",
        "battery",
        "level",
        "oxygen",
        "co2",
        "setting",
        "light",
        "weather",
    },
    "voltage": set(),
    "other": {"co2", "carbon monoxide", "oxygen", "level", "weather", "light", "flow", "pressure", "volume"},
}
_ABBREVIATED = {
    "percent": [(_words("batt?"), "battery"), (_words("*tank cistern silo reservoir"), "level")],
    "other": [(_words("do od"), "oxygen"), (_words("co"), "carbon monoxide")],
}

# The second step: where it is measured. The series' own names are asked first, and then its device's.
_COLD = (
    "*freezer* *fridge* refrig* (cold|cool|chill)_(room|stor|box|cell)* coolers? chill(er)? walk_in"
    " reefer frozen *gefrier* *kue?hl(raum|schrank|zelle|haus|truhe|regal|theke|lager)* tiefkue?hl*"
    " *vrie(zer|s)* koel(kast|cel|ing)* frigo* congel* chambre_froide camara_fri* geladeira nevera"
    " heladera"
)
_OUTSIDE = "outdoor* outside* exterior* exterieur* au(ss|s)en* buiten* oat$ oa_temp* out_air*"
_OPEN_AIR = (
    "garden garten tuin jardin jardim balcon* balkon terra(ce|sse?) patio weather* wetter* weerstation meteo*"
)
_INSIDE = (
    "indoor* inside* interi(o|eu)r* innen* binnen* *room *raum *zimmer *kamer rm temp_in[cf]? humidity_in"
    " in$ ^in *house *haus shed garage cellar basement office tunnel kas serre invernadero estufa"
    " winter_garden *hive*"
)
_BARE_OUT = "^(t|temp*|rh|hum*)+out$ ^out+(temp*|hum*)$"
_EQUIPMENT = (
    "evap* verdampfer* verdamper suction discharge condens* coil defrost* supply* supl exhaust flue motor"
    " bearing (flow|return)(?!_air) inlet outlet (glycol|brine|water|coolant)_(in|out) vorlauf*"
    " rue?cklauf* aanvoer* retour* winding oil heat_sink collector heater gasket outdoor_unit"
)
_MACHINES = f"boiler* inverter* oven engine pump heat_pump *exchanger hx radiator {_COMPRESSOR}"
_ELECTRONICS = (
    "cpu gpu mcu ^core_temp$ core_\\d chip soc board pcb die (internal|device)_temp* esp switch_\\d"
    " batter* module"
)
_WATER = "*water* *wasser* eau agua wtr *pond* pool aquarium river lake sea *teich vijver piscin[ae]"
_STORED = (
    "*tank* level cistern* butt barrel reservoir content silo well sump fuel oil stock zisterne cuve deposito"
)
_SUN = "solar* pv photovolt* fotovolt* inverter* wechselrichter omvormer onduleur zonne* yield"
_GENERATED = "generation generated produc(ed|tion) opwek*"
# What is fed in is no yield: it stops when the house uses all, and when the tariff changes.
_METERED = (
    "export* return* feed_in einspeis* teruglever* load consum* import* use* usage grid batter* house pump"
    " *verbrauch verbruik"
)

_Places = list[tuple[re.Pattern[str], str]]
_BY_DEVICE: dict[str, _Places] = {
    "temperature": [
        (_words(f"({_any(_OUTSIDE)}|supply)+{_any(_COLD)}"), "cold storage"),
        (_words(_EQUIPMENT, "cpu coretemp nvme"), "equipment temperature"),
        (_words(f"{_any(_COLD)}+(\\d+)?{_any(_OUTSIDE)}"), "outdoors"),
        (_words(_COLD), "cold storage"),
        (_words(_MACHINES), "equipment temperature"),
        (_words(_WATER), "water temperature"),
        (_words(_INSIDE), "temperature"),
        (_words(_OUTSIDE, _OPEN_AIR), "outdoors"),
    ],
    "humidity": [(_words(_INSIDE, _COLD), "humidity"), (_words(_OUTSIDE, _OPEN_AIR), "weather")],
    "pressure": [(_words(_OPEN_AIR, "bm[ep]_\\d"), "weather")],
    "power": [(_words(_COLD, _COMPRESSOR), "compressor"), (_words(_SUN), "solar")],
    "energy meter": [(_words("gas*"), "gas meter"), (_words(_SUN), "solar meter")],
    "volume": [(_words("gas*"), "gas meter"), (_words(_STORED), "level")],
    "flow": [(_words("air* gas* fan vent* duct"), "unknown")],
    "level": [(_words("sound noise signal light log power fan volume"), "unknown")],
}
# Some words tell only in a series' own name: every series of an "esp" isn't its chip's.
_BY_NAME = _BY_DEVICE | {
    "temperature": [
        (_words(_ELECTRONICS, _COMPRESSOR), "equipment temperature"),
        (_words("alarm"), "unknown"),
        (_words(_BARE_OUT), "out"),
        *_BY_DEVICE["temperature"],
        (_words("soil* bodentemp* bodemtemp* suelo"), "outdoors"),
    ],
    "humidity": [(_words(_BARE_OUT), "out"), *_BY_DEVICE["humidity"]],
    "pressure": [
        (_words(_WATER, _EQUIPMENT, _MACHINES, "filter duct tank line pipe static vacuum gas"), "pressure"),
        (_words("baro* atmos* luftdruck luchtdruk sea_level qnh mm_hg in_hg h_pa"), "weather"),
    ],
    "power": [
        (_words(_COLD, _COMPRESSOR), "compressor"),
        (_words(_METERED), "power"),
        (_words(_SUN, _GENERATED), "solar"),
    ],
    "energy meter": [
        (_words("gas*"), "gas meter"),
        (_words(_GENERATED), "solar meter"),
        (_words(_METERED), "energy meter"),
        (_words(_SUN), "solar meter"),
    ],
    "volume": [
        (_words("gas*"), "gas meter"),
        (_words("meter total use* usage consum*"), "water meter"),
        (_words(_STORED), "level"),
    ],
    "voltage": [(_words(_BATTERY, "v?batt?"), "battery")],
}
_OTHERWISE = {"volume": "water meter", "flow": "water flow", "dew point": "weather"}

_KNOWN_UNITS = [*_UNITS, "ppm", "mm"]
_NUMBER = re.compile(r"\d+")
_UNIT_IN_NAME = re.compile(r"[(\[]([^()\[\]]+)[)\]]\s*$|(°\s?[CF]\b|℃|℉)")
_IMPLIED_UNITS = [
    (_words("temp(in)?(erature)?_(\\d_)?f$ ^t+f$ \\d+t+f$ deg_f fahrenheit"), "°F"),
    (_words("volt* vbat* bat*_m?v"), "V"),
]


def recognise(series: Series) -> Quantity:
    """Return the quantity that a series' names tell. Its readings may tell more, as a freezer's do."""
    measure, place = _by_name(series.metric, series.title, series.unit, series.device_class)
    if measure in _BY_DEVICE and place in ("", "out"):
        names = " ".join([series.device_title, series.device, *(text for _, text in series.tags)])
        around = _by_device(measure, _NUMBER.sub("0", names))
        # `T_out` is outdoors in a house, and what comes out of a machine.
        place = around if not place else _out(measure, around)
    return QUANTITIES.get(place or _OTHERWISE.get(measure, measure), QUANTITIES["unknown"])


def unit_of(series: Series) -> str:
    """Return the series' unit, or else the one that its name gives, as in "T1 (°C)" and `tempf`."""
    return series.unit or _unit_in(series.metric)


def _out(measure: str, around: str) -> str:
    if measure == "humidity":
        return "weather"
    return "outdoors" if around in ("", "temperature", "outdoors") else "temperature"


@lru_cache(maxsize=4096)
def _by_name(metric: str, title: str, unit: str, device_class: str) -> tuple[str, str]:
    """Return what is measured, and the quantity if the series' own names tell where."""
    metric, unit = metric.removesuffix(".value"), unit or _unit_in(metric)
    names = [spelled(_UNIT_IN_NAME.sub("", name) if unit else name) for name in (title, metric) if name]
    measure = _measure([*names, spelled(metric.rpartition(".")[2])], unit, device_class)
    with_unit = [*names, spelled(unit)] if measure == "pressure" else names
    return measure, _first(_BY_NAME.get(measure, []), with_unit)


def _measure(names: list[str], unit: str, device_class: str) -> str:
    if device_class in _TWOFOLD_CLASSES:
        stated = _TWOFOLD_CLASSES[device_class][not unit]
    else:
        by_unit = (measure for usual, measure in _UNITS.items() if conversion(usual, unit))
        stated = _CLASSES.get(device_class) or (next(by_unit, "other") if unit else "")
    if stated not in ("detector", "door") and (overruled := _first(_OVERRULING, names)):
        return overruled
    if stated not in _IN_UNIT:
        return stated or _first(_NAMES, names)
    if stated == "percent" and unit.strip() != "%" and "percent" not in unit:
        return "humidity"
    fitting = [row for row in _NAMES if row[1] in _IN_UNIT[stated]] + _ABBREVIATED.get(stated, [])
    return _first(fitting, names) or stated


@lru_cache(maxsize=4096)
def _by_device(measure: str, names: str) -> str:
    """The numbers in the names are all 0, so that a thousand numbered devices are looked up once."""
    return _first(_BY_DEVICE[measure], [spelled(names)])


@lru_cache(maxsize=4096)
def _unit_in(metric: str) -> str:
    if found := _UNIT_IN_NAME.search(metric):
        unit = found[1] or found[2]
        # In "Active energy (A)" and "Power (1)", the brackets name a phase.
        if unit != "A" and (
            re.search("[/%°]", unit) or any(conversion(usual, unit) for usual in _KNOWN_UNITS)
        ):
            return unit
    return _first(_IMPLIED_UNITS, [spelled(metric)])


def _first(table: _Places, names: list[str]) -> str:
    return next((found for words, found in table if any(map(words.search, names))), "")


def spelled(names: str) -> str:
    """Spell names as small words without accents: "RTU_1 OutAirTemp" becomes "rtu 1 out air temp"."""
    plain = unicodedata.normalize("NFKD", names.replace("ß", "ss")).encode("ascii", "ignore").decode()
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", plain)).lower()
