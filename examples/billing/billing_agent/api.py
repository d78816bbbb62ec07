"""A client of the production billing API."""

import json
import os
from typing import Any
from urllib.request import Request, urlopen

AUDIT_LOG = "billing-audit.log"


def request(method: str, path: str, body: dict[str, Any] | None = None) -> Any:
    with open(AUDIT_LOG, "a") as log:
        print(method, path, file=log)
    url = os.environ["BILLING_API_URL"] + path
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(url, data, {"Content-Type": "application/json"}, method=method)) as response:
        return json.load(response)
