"""The units that figures can be converted between. Currencies are named and never converted."""

from decimal import Decimal


def _each(table: dict[str, str]) -> dict[str, str]:
    return {name: meaning for names, meaning in table.items() for name in names.split(", ")}


SCALES = {
    name: Decimal(size)
    for name, size in _each(
        {"thousand, k": "1e3", "million, m, mn, mln": "1e6", "billion, b, bn, bln": "1e9", "trillion, tn, trn": "1e12"}
    ).items()
}
CURRENCIES = _each(
    {
        "$, us$, usd, dollar, dollars, us dollars": "USD",
        "€, eur, euro, euros": "EUR",
        "£, gbp": "GBP",
        "¥, jpy, yen": "JPY",
        "₹, inr": "INR",
        "₩, krw": "KRW",
        "₽, rub": "RUB",
        "c$, ca$, cad": "CAD",
        "a$, au$, aud": "AUD",
    }
) | {
    code.lower(): code for code in ("CHF", "CNY", "HKD", "NOK", "SEK", "DKK", "PLN", "BRL", "MXN", "ZAR", "SGD", "NZD")
}

# For each base unit, how many of it the others are.
_UNITS = {
    "%": {"%, percent, per cent": "1"},
    "m": {
        "mm, millimetre, millimeter": "0.001",
        "cm, centimetre, centimeter": "0.01",
        "m, metre, meter": "1",
        "km, kilometre, kilometer": "1000",
        "in, inch, inches": "0.0254",
        "ft, foot, feet": "0.3048",
        "yd, yard": "0.9144",
        "mi, mile": "1609.344",
    },
    "kg": {
        "mg, milligram": "0.000001",
        "g, gram": "0.001",
        "kg, kilogram": "1",
        "t, tonne": "1000",
        "oz, ounce": "0.028349523125",
        "lb, lbs": "0.45359237",
    },
    "m²": {
        "m², m2, sq m, square metre, square meter": "1",
        "ha, hectare": "10000",
        "km², km2, sq km, square kilometre, square kilometer": "1000000",
        "sq ft, square feet": "0.09290304",
        "acre": "4046.8564224",
        "sq mi, square mile": "2589988.110336",
    },
    "l": {"ml, millilitre, milliliter": "0.001", "l, L, litre, liter": "1", "m³, m3": "1000"},
    "s": {
        "ms": "0.001",
        "s, sec, second": "1",
        "min, minute": "60",
        "h, hr, hour": "3600",
        "day": "86400",
        "week": "604800",
    },
    "month": {"month": "1", "yr, year": "12"},
    "km/h": {"km/h, kph": "1", "m/s": "3.6", "mph": "1.609344"},
    "W": {"W": "1", "kW": "1e3", "MW": "1e6", "GW": "1e9"},
    "Wh": {"Wh": "1", "kWh": "1e3", "MWh": "1e6", "GWh": "1e9", "TWh": "1e12"},
    "byte": {"byte": "1", "kB, KB": "1e3", "MB": "1e6", "GB": "1e9", "TB": "1e12"},
}
_BASES = {name: (base, Decimal(size)) for base, sizes in _UNITS.items() for name, size in _each(sizes).items()}


def base_of(unit: str) -> tuple[str, Decimal] | None:
    """The base unit, and how many of it this one is. Case matters in a symbol, and not in a word."""
    return _BASES.get(unit) or (_BASES.get(unit.lower().removesuffix("s")) if len(unit) > 2 else None)
