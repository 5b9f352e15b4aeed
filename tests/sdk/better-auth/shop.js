// A site with Better Auth and its Stripe plugin: a user signs up, upgrades, and pays in Checkout.
// Prints the subscriptions that the site then has for them.
import process from "node:process";
import { URL } from "node:url";

import { stripe } from "@better-auth/stripe";
import { betterAuth } from "better-auth";
import { memoryAdapter } from "better-auth/adapters/memory";
import Stripe from "stripe";

const { fetch, Request } = globalThis;
const { hostname: host, port } = new URL(process.env.STRIPE_API_BASE);
const site = "http://localhost:3000";

const auth = betterAuth({
  baseURL: site,
  secret: "only-this-test-uses-it-6f1d0c9b7a52e384",
  database: memoryAdapter({ user: [], session: [], account: [], verification: [], subscription: [] }),
  emailAndPassword: { enabled: true },
  telemetry: { enabled: false },
  plugins: [
    stripe({
      stripeClient: new Stripe(process.env.STRIPE_SECRET_KEY, { host, port, protocol: "http" }),
      stripeWebhookSecret: "whsec_unused",
      createCustomerOnSignUp: true,
      subscription: { enabled: true, plans: [{ name: "pro", lookupKey: "pro" }] },
    }),
  ],
});

let cookie = "";

/** The browser's request to the site, which needs no listener. */
async function visit(path, body) {
  const headers = { cookie, origin: site, "content-type": "application/json" };
  const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const answer = await auth.handler(new Request(new URL(path, site), { headers, ...options }));
  if (answer.status >= 400) {
    throw new Error(`${path}: ${answer.status} ${await answer.text()}`);
  }
  cookie = answer.headers.get("set-cookie")?.split(";")[0] ?? cookie;
  return answer;
}

await visit("/api/auth/sign-up/email", { name: "Ada", email: "ada@example.test", password: "a long password" });
const upgrade = { plan: "pro", seats: 2, successUrl: "/thanks", cancelUrl: "/plans" };
const checkout = await (await visit("/api/auth/subscription/upgrade", upgrade)).json();
const paid = await fetch(checkout.url, { method: "POST", redirect: "manual" });
await visit(paid.headers.get("location"));
process.stdout.write(await (await visit("/api/auth/subscription/list")).text());
