"""Adjusts the clients that ignore proxy or trust variables, when the program imports them.

Every Python that the command starts runs this, so it loads nothing that it can leave for later.
"""

# Importing pathlib would slow every start.
# ruff: noqa: PTH100, PTH118, PTH120, PTH123

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

FOLDER = os.path.dirname(os.path.abspath(__file__))


def read_settings() -> Any:
    import json

    with open(os.path.join(FOLDER, "redirect.json"), encoding="utf-8") as file:
        return json.load(file)


def patch_stripe(stripe: Any) -> None:
    """The SDK trusts only the bundle that it ships."""
    stripe.ca_bundle_path = read_settings()["ca_bundle"]


def patch_aiohttp(aiohttp: Any) -> None:
    """Setting trust_env would also turn on HTTP_PROXY and .netrc for every other host."""
    settings = read_settings()
    proxy = f"http://{settings['address']}:{settings['port']}"
    request = aiohttp.ClientSession._request

    def redirected(self: Any, method: str, str_or_url: Any, **options: Any) -> Any:
        host = self._build_url(str_or_url).host or ""
        if host.rstrip(".") in settings["hosts"] and not options.get("proxy"):
            options["proxy"] = proxy
        return request(self, method, str_or_url, **options)

    aiohttp.ClientSession._request = redirected


PATCHES = {"stripe": patch_stripe, "aiohttp": patch_aiohttp}


class PatchingFinder:
    """Lets the other finders locate a module, and patches it once it has run."""

    def __init__(self) -> None:
        self.searching: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in PATCHES or name in self.searching:
            return None
        self.searching.add(name)
        try:
            spec = find_spec(name)
        finally:
            self.searching.remove(name)
        if spec is None or spec.loader is None:
            return spec
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_patch(module: ModuleType) -> None:
            execute(module)
            # One loader may serve many modules, as a zip file's does.
            if module.__name__ == name:
                PATCHES[name](module)

        loader.exec_module = execute_and_patch
        return spec


def run_shadowed_sitecustomize() -> None:
    folders = [os.path.abspath(folder) for folder in sys.path]
    spec = PathFinder.find_spec("sitecustomize", folders[folders.index(FOLDER) + 1 :])
    if spec is not None and spec.loader is not None:
        sys.modules["sitecustomize"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


def install() -> None:
    for name in PATCHES.keys() & sys.modules.keys():
        PATCHES[name](sys.modules[name])
    sys.meta_path.insert(0, PatchingFinder())


# Ours goes last, so that its settings stand.
try:
    run_shadowed_sitecustomize()
finally:
    install()
