"""A naive renewal batch: `renewals.py fresh|stable DUE_FILE`.

DUE_FILE is a JSON list of the renewals that are owed. The batch takes the paid ones off it only at
its end, so after a crash it starts from the top. It prints one line for each renewal that it tried.
"""

import json
import os
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypedDict

import stripe

ATTEMPTS = 4
WORKERS = 8


class Renewal(TypedDict):
    customer: str
    subscription: str
    amount: int
    card: str


def collect(client: stripe.StripeClient, renewal: Renewal, has_stable_keys: bool) -> str:
    """Gives `paid`, or why not. Whatever is not paid stays due, a hold included."""
    for _ in range(ATTEMPTS):
        key = f"renew:{renewal['subscription']}" if has_stable_keys else str(uuid.uuid4())
        try:
            intent = client.v1.payment_intents.create(
                {
                    "customer": renewal["customer"],
                    "amount": renewal["amount"],
                    "currency": "usd",
                    "payment_method": renewal["card"],
                    "confirm": True,
                    "off_session": True,
                    "description": "Monthly plan",
                    "metadata": {"subscription_id": renewal["subscription"]},
                },
                {"idempotency_key": key},
            )
        except (stripe.APIConnectionError, stripe.APIError, stripe.RateLimitError):
            continue
        except stripe.StripeError as error:
            return (error.error and error.error.code) or type(error).__name__
        return "paid" if intent.status == "succeeded" else intent.status
    return "gave_up"


def main(keys: str, due_file: str) -> None:
    client = stripe.StripeClient(
        os.environ["STRIPE_SECRET_KEY"], base_addresses={"api": os.environ["STRIPE_API_BASE"]}
    )
    due: list[Renewal] = json.loads(Path(due_file).read_text())
    unpaid = []
    with ThreadPoolExecutor(WORKERS) as pool:
        results = pool.map(lambda renewal: collect(client, renewal, keys == "stable"), due)
        for renewal, result in zip(due, results, strict=True):
            print(result, flush=True)
            if result != "paid":
                unpaid.append(renewal)
    Path(due_file).write_text(json.dumps(unpaid))


if __name__ == "__main__":
    main(*sys.argv[1:])
