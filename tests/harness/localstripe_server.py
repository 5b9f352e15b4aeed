"""Serves localstripe, a Stripe fake from another project, on the address given as an argument.

Its own command binds every interface and keeps a pickle at a fixed shared path.
"""

import sys

from aiohttp import web
from localstripe.resources import Store
from localstripe.server import app


async def ready(_request: web.Request) -> web.Response:
    return web.Response()


if __name__ == "__main__":
    Store.dump_to_disk = lambda _store: None
    # localstripe asks for no key under /_config.
    app.router.add_get("/_config/ready", ready)
    host, port = sys.argv[1].split(":")
    web.run_app(app, host=host, port=int(port), print=None)
