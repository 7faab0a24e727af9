"""Asks the library which config suits a call of a product."""

import os
from collections.abc import Callable
from ctypes import byref, c_char_p, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

from ._library import Handle, TgCompileOptions, TgQuery, check, encode, library
from ._product import Product
from ._source import list_operands, write_source_to_select_by
from ._views import lay_out_words


class _Description(Handle):
    """What the library has read from a source, and the configs that it has chosen for it."""

    def __init__(self, source: bytes) -> None:
        options, handle = TgCompileOptions(source=source, sourceBytes=len(source)), c_void_p()
        check(library().tgOpenProduct(byref(options), byref(handle)))
        self._own(handle, library().tgCloseProduct)


_describe = cache(_Description)


class Selection:
    """Every config that it gives is complete, and keeps the settings of `request`."""

    def __init__(self, product: Product, arch: str | None, request: str | None) -> None:
        self._description = _describe(write_source_to_select_by(product).encode())
        self._words = lay_out_words([view or 0 for view in list_operands(product).values()])[0]
        self._arch, self._request = encode("arch", arch), encode("config", request)

    def _ask(self, function: Callable[[int | None, Any, Any], int], tuning: Path | None) -> str:
        address, count = self._words.buffer_info()
        query = TgQuery(
            words=address,
            numWords=count,
            arch=self._arch,
            config=self._request,
            tuning=tuning and os.fsencode(tuning),
        )
        text = c_char_p()
        check(function(self._description.handle, byref(query), byref(text)))
        return (text.value or b"").decode()

    def choose_config(self, tuning: Path | None = None) -> str:
        return self._ask(library().tgChooseConfig, tuning)

    def list_configs(self, limit: int) -> list[str]:
        """For exactly these sizes, the fastest first."""

        def list_them(product: int | None, query: Any, text: Any) -> int:
            return int(library().tgListConfigs(product, query, limit, text, None))

        return self._ask(list_them, None).splitlines()

    def get_tuning_key(self, tuning: Path | None = None) -> str:
        """It reads all of `tuning`, so it also finds any fault in that file."""
        return self._ask(library().tgGetTuningKey, tuning)
