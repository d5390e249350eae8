"""Ask Refundgate to refund one item, and wait for the outcome.

    REFUNDGATE_KEY=... python3 refund.py CUSTOMER ORDER ITEM TICKET

It needs Python 3.9 and the standard library. Running it again with the same
ticket finds the first request.
"""

from __future__ import annotations

import http.client
import json
import os
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from typing import Any

Json = dict[str, Any]

URL = os.environ.get("REFUNDGATE_URL", "http://127.0.0.1:8080").rstrip("/")
ATTEMPTS = 6


class Refused(Exception):
    """The gate's no. Its problem has code, detail, retryable and next_step."""

    def __init__(self, problem: Json) -> None:
        super().__init__(f"{problem['code']}: {problem['detail']} {problem['next_step']}")
        self.problem = problem


def call_once(bearer: str, path: str, body: Json | None, key: str | None) -> Json:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(URL + path, data, {"Content-Type": "application/json"})
    request.add_unredirected_header("Authorization", f"Bearer {bearer}")
    if key is not None:
        request.add_header("Idempotency-Key", urllib.parse.quote(key))
    try:
        with urllib.request.urlopen(request, timeout=45) as response:
            answer: Json = json.load(response)
            return answer
    except urllib.error.HTTPError as error:
        if error.headers.get_content_type() == "application/problem+json":
            raise Refused(json.load(error)) from None
        raise


def call(bearer: str, path: str, body: Json | None = None, key: str | None = None) -> Json:
    """GET, or POST a body. Every call is safe to repeat, so this retries."""
    for attempt in range(1, ATTEMPTS):
        try:
            return call_once(bearer, path, body, key)
        except Refused as refusal:
            if not refusal.problem["retryable"]:
                raise
        except (OSError, http.client.HTTPException) as error:
            print(f"no answer ({error}); trying again", file=sys.stderr)
        time.sleep(2**attempt)
    return call_once(bearer, path, body, key)


def refund(app_key: str, customer: str, order_id: str, item: str, ticket: str) -> Json:
    # Your backend knows who is signed in. It says so once, and the model gets only the token.
    token: str = call(app_key, "/v1/sessions", {"customer_id": customer, "stage": "request"})["token"]

    # These three calls are the model's tools.
    order = call(token, "/v1/orders/" + urllib.parse.quote(order_id, safe=""))
    print(f"refundable: {order['refundable']} {order['currency']}")
    ask: Json = {"order_id": order["id"], "items": [{"id": item, "quantity": 1}], "reason": "damaged"}
    print("route:", call(token, "/v1/eligibility", ask)["route"])
    request = call(token, "/v1/refunds", ask, key=ticket)

    # A review can outlast the session, so the backend does the waiting.
    print(f"{request['status']}: {request['next_step']}", flush=True)
    while not request["final"]:
        request = call(app_key, f"/v1/refunds/{request['id']}?wait=25s")
    return request


def main() -> None:
    if len(sys.argv) != 5 or "REFUNDGATE_KEY" not in os.environ:
        sys.exit(__doc__)
    try:
        request = refund(os.environ["REFUNDGATE_KEY"], *sys.argv[1:])
    except (Refused, OSError) as error:
        sys.exit(str(error))
    if request["status"] != "succeeded":
        sys.exit(f"{request['status']}: {request['next_step']}")
    print(f"receipt: {request['receipt']['id']} for {request['amount']} {request['currency']}")


if __name__ == "__main__":
    main()
