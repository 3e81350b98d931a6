"""Units of length, as files and people spell them."""

MILLIMETRES = {
    "nm": 1e-6,
    **dict.fromkeys(("um", "\N{MICRO SIGN}m", "\N{GREEK SMALL LETTER MU}m", "micron", "microns"), 1e-3),
    "mm": 1.0,
    "cm": 10.0,
    "m": 1e3,
    **dict.fromkeys(("in", "inch"), 25.4),
}
