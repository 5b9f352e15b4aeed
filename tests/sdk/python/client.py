"""A client on the official Python SDK. tests/README.md describes its commands."""

import json
import os
import sys

import stripe


def connect() -> stripe.StripeClient:
    base = os.environ.get("STRIPE_API_BASE")
    return stripe.StripeClient(
        os.environ["STRIPE_SECRET_KEY"],
        base_addresses={"api": base} if base else {},
        max_network_retries=2,
    )


def pay(customer: str, amount: str, currency: str, key: str | None = None) -> dict[str, object]:
    intent = connect().v1.payment_intents.create(
        {
            "customer": customer,
            "amount": int(amount),
            "currency": currency,
            "payment_method": "pm_card_visa",
            "confirm": True,
            "off_session": True,
        },
        {"idempotency_key": key} if key else {},
    )
    return {"id": intent.id, "status": intent.status}


def list_intents(customer: str) -> dict[str, object]:
    page = connect().v1.payment_intents.list({"customer": customer, "limit": 2})
    return {"ids": [intent.id for intent in page.auto_paging_iter()]}


def run(command: str, *arguments: str) -> dict[str, object]:
    try:
        match command:
            case "pay":
                return pay(*arguments)
            case "list":
                return list_intents(*arguments)
            case _:
                sys.exit("the commands are pay and list")
    except stripe.StripeError as error:
        if error.error is None:
            raise
        return {
            "error": type(error).__name__,
            "status": error.http_status,
            "code": error.error.code,
        }


if __name__ == "__main__":
    print(json.dumps(run(*sys.argv[1:])))
