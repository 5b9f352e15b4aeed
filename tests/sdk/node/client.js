// A client on the official Node SDK. tests/README.md describes its commands.
import process from "node:process";
import { URL } from "node:url";
import Stripe from "stripe";

/** @param {string | undefined} base */
function address(base) {
  if (!base) return {};
  const { hostname, port, protocol } = new URL(base);
  /** @type {"http" | "https"} */
  const scheme = protocol === "http:" ? "http" : "https";
  return { host: hostname, port, protocol: scheme };
}

const stripe = new Stripe(process.env.STRIPE_SECRET_KEY ?? "", {
  ...address(process.env.STRIPE_API_BASE),
  maxNetworkRetries: 2,
});

/** @param {string[]} args */
async function pay([customer, amount, currency, key]) {
  const { id, status } = await stripe.paymentIntents.create(
    {
      customer,
      amount: Number(amount),
      currency,
      payment_method: "pm_card_visa",
      confirm: true,
      off_session: true,
    },
    key ? { idempotencyKey: key } : undefined,
  );
  return { id, status };
}

/** @param {string[]} args */
async function list([customer]) {
  const ids = [];
  for await (const intent of stripe.paymentIntents.list({ customer, limit: 2 })) {
    ids.push(intent.id);
  }
  return { ids };
}

/** @param {string[]} args */
async function run([command, ...args]) {
  try {
    if (command === "pay") return await pay(args);
    if (command === "list") return await list(args);
    throw new Error("the commands are pay and list");
  } catch (error) {
    if (!(error instanceof Stripe.errors.StripeError) || !error.statusCode) throw error;
    return { error: error.type, status: error.statusCode, code: error.code };
  }
}

process.stdout.write(`${JSON.stringify(await run(process.argv.slice(2)))}\n`);
