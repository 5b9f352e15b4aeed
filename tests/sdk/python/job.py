"""A billing job for the drill: `job.py buggy|corrected [STATE_FILE]`.

It collects two orders of one price from one customer. STATE_FILE remembers that it has run.
"""

import os
import sys
import uuid
from pathlib import Path

import stripe

ATTEMPTS = 2


def collect(client: stripe.StripeClient, order: str, is_corrected: bool) -> None:
    for _ in range(ATTEMPTS):
        try:
            client.v1.payment_intents.create(
                {
                    "customer": "cus_ada",
                    "amount": 1999,
                    "currency": "usd",
                    "payment_method": "pm_card_visa",
                    "confirm": True,
                    "metadata": {"order_id": order},
                },
                {"idempotency_key": f"cus_ada:{order if is_corrected else uuid.uuid4()}"},
            )
        except stripe.StripeError as error:
            print(f"order {order}: {type(error).__name__}")
        else:
            return


def main(version: str, state: str | None = None) -> None:
    if state is not None:
        if Path(state).exists():
            return
        Path(state).touch()
    client = stripe.StripeClient(os.environ["STRIPE_SECRET_KEY"], max_network_retries=1)
    for order in ("1001", "1002"):
        collect(client, order, version == "corrected")


if __name__ == "__main__":
    main(*sys.argv[1:])
