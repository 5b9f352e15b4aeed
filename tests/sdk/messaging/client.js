// Calls Twilio or Resend through the official Node SDKs, and prints the result as JSON.
// Usage: client.js OPERATION [ARGUMENT...]. messaging_client.py does the same in Python.

import { Buffer } from "node:buffer";
import process from "node:process";

const SERVICE = "VA" + "1".repeat(32);
const NUMBER = "+15005550006";
const [operation, ...given] = process.argv.slice(2);

/** @param {import("twilio").Twilio} client */
async function twilioResult(client) {
  const [to, text] = given;
  const service = client.verify.v2.services(SERVICE);
  switch (operation) {
    case "text":
      return (await client.messages.create({ to, from: NUMBER, body: text })).sid;
    case "call":
      return (await client.calls.create({ to, from: NUMBER, twiml: "<Response/>" })).sid;
    case "verify":
      return (await service.verifications.create({ to, channel: "sms" })).status;
    case "check":
      return (await service.verificationChecks.create({ to, code: text })).status;
    case "pages":
      return [
        (await client.messages.list({ pageSize: 1 })).length,
        (await client.verify.v2.services.list({ pageSize: 1 })).length,
      ];
    default:
      throw new Error(`${operation} is not an operation`);
  }
}

async function callTwilio() {
  const { default: twilio } = await import("twilio");
  const client = twilio(undefined, undefined, { autoRetry: true });
  if (process.env.TWILIO_BASE_URL) {
    client.api.baseUrl = client.verify.baseUrl = process.env.TWILIO_BASE_URL;
  }
  try {
    return { result: await twilioResult(client) };
  } catch (error) {
    if (!(error instanceof twilio.RestException)) throw error;
    return { status: error.status, code: Object(error.details).code ?? error.code };
  }
}

/** @param {string} to */
function email(to) {
  return { from: "Shop <hello@shop.test>", to, subject: "Receipt", text: "Thanks" };
}

async function callResend() {
  const resend = new (await import("resend")).Resend();
  const [to, size] = given;
  const attachments =
    operation === "attach" ? [{ filename: "a.bin", content: Buffer.alloc(Number(size)) }] : undefined;
  const { data, error } = await (operation === "batch"
    ? resend.batch.send(given.map(email))
    : resend.emails.send({ ...email(to), attachments }));
  if (error) return { status: error.statusCode, code: error.name };
  return { result: "id" in data ? data.id : data.data.map((one) => one.id) };
}

const isEmail = ["email", "attach", "batch"].includes(operation);
process.stdout.write(JSON.stringify(await (isEmail ? callResend() : callTwilio())) + "\n");
