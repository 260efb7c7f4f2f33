"""The add-on for mitmproxy: it swaps the key, and streams responses."""

import json
import os

from mitmproxy import ctx


def running():
    port = ctx.master.addons.get("proxyserver").listen_addrs()[0][1]
    print("ready", json.dumps({"port": port}), flush=True)


def requestheaders(flow):
    headers = flow.request.headers
    headers["authorization"] = headers["authorization"].replace("placeholder", os.environ["KEY"])


def responseheaders(flow):
    flow.response.stream = True
