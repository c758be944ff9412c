"""Runs the proxy in the foreground, for trials by hand."""

import argparse
import signal
from contextlib import suppress

from .access import OAuth
from .proxy import Proxy

parser = argparse.ArgumentParser(prog="lab gravitino", description=__doc__)
parser.add_argument("--port", type=int, default=9002)
parser.add_argument("--token", help="demand this bearer token; 'expired-token' gets 419")
args = parser.parse_args()

with Proxy(args.port, OAuth(args.token) if args.token else None) as proxy:
    print(proxy.uri, flush=True)
    with suppress(KeyboardInterrupt):
        signal.pause()
