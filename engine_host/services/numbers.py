"""The C types behind the engine's numeric type names. Like a C cast, each wraps a value that is too big."""

import ctypes
from typing import Any

_TYPES: dict[str, Any] = {
    **{
        f"{sign}{bits}".upper(): getattr(ctypes, f"c_{sign}{bits}")
        for sign in ("int", "uint")
        for bits in (8, 16, 32, 64)
    },
    "FLOAT": ctypes.c_float,
    "DOUBLE": ctypes.c_double,
}
NUMBERS: dict[str, Any] = {name: kind.__ctype_le__ for name, kind in _TYPES.items()}
