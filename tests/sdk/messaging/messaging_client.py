"""Calls Twilio or Resend through the official Python SDKs, and prints the result as JSON.

Usage: messaging_client.py OPERATION [ARGUMENT...]. client.js does the same in Node.
"""

import json
import os
import sys

import resend
from resend.exceptions import ResendError
from twilio.base.exceptions import TwilioRestException  # type: ignore[import-untyped]
from twilio.rest import Client  # type: ignore[import-untyped]

SERVICE = "VA" + "1" * 32
NUMBER = "+15005550006"


def call_twilio(operation: str, arguments: list[str]) -> object:
    client = Client()
    if base_url := os.environ.get("TWILIO_BASE_URL"):
        client.api.base_url = client.verify.base_url = base_url
    service = client.verify.v2.services(SERVICE)
    match operation, arguments:
        case "text", [to, body]:
            return client.messages.create(to=to, from_=NUMBER, body=body).sid
        case "call", [to]:
            return client.calls.create(to=to, from_=NUMBER, twiml="<Response/>").sid
        case "verify", [to]:
            return service.verifications.create(to=to, channel="sms").status
        case "check", [to, code]:
            return service.verification_checks.create(to=to, code=code).status
        case "pages", []:
            lists = client.messages.list(page_size=1), client.verify.v2.services.list(page_size=1)
            return [len(found) for found in lists]
        case _:
            raise ValueError(f"{operation} {arguments} is not an operation")


def email(to: str) -> resend.Emails.SendParams:
    return {"from": "Shop <hello@shop.test>", "to": to, "subject": "Receipt", "text": "Thanks"}


def call(operation: str, arguments: list[str]) -> object:
    match operation, arguments:
        case "email", [to]:
            return resend.Emails.send(email(to))["id"]
        case "attach", [to, size]:
            content = list(b"x" * int(size))
            attachment: resend.Attachment = {"filename": "a.bin", "content": content}
            return resend.Emails.send({**email(to), "attachments": [attachment]})["id"]
        case "batch", recipients:
            sent = resend.Batch.send([email(to) for to in recipients])
            return [one["id"] for one in sent["data"]]
        case _:
            return call_twilio(operation, arguments)


def main() -> object:
    try:
        return {"result": call(sys.argv[1], sys.argv[2:])}
    except TwilioRestException as error:
        return {"status": error.status, "code": (error.details or {}).get("code", error.code)}
    except ResendError as error:
        return {"status": error.code, "code": error.error_type}


if __name__ == "__main__":
    print(json.dumps(main()))
