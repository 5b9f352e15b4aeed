// The frame around the pages, and the address that picks one.

import { get, joinSession, news, signIn, signOut } from "./api.js";
import { attempt, toast } from "./dialog.js";
import { fill, h, icon, keepPlace } from "./dom.js";
import { words } from "./format.js";
import { watch } from "./live.js";
import { accessPage } from "./pages/access.js";
import { accountsPage } from "./pages/accounts.js";
import { alertsPage } from "./pages/alerts.js";
import { callsPage } from "./pages/calls.js";
import { flowsPage } from "./pages/flows.js";
import { keysPage } from "./pages/keys.js";
import { observePage } from "./pages/observe.js";
import { overviewPage } from "./pages/overview.js";
import { paymentPage } from "./pages/payment.js";
import { paymentsPage } from "./pages/payments.js";
import { reconcilePage } from "./pages/reconcile.js";
import { reportsPage } from "./pages/reports.js";
import { reviewPage } from "./pages/review.js";
import { askToSignInAgain, signInPage } from "./pages/sign-in.js";
import { stopsIn } from "./pages/stops.js";
import { button, empty, problem } from "./parts.js";

/** @type {Map<string, {draw: (visit: Visit) => Promise<Child>, picture?: string}>} */
const PAGES = new Map([
  [
    "overview",
    { draw: overviewPage, picture: "M4 4h7v9H4zM15 4h5v5h-5zM4 17h7v3H4zM15 13h5v7h-5z" },
  ],
  ["review", { draw: reviewPage, picture: "M4 13l2-8h12l2 8v6H4zM4 13h5l1 2h4l1-2h5" }],
  ["flows", { draw: flowsPage, picture: "M3 12h5c4 0 3-6 7-6h6M8 12c4 0 3 6 7 6h6M8 12h13" }],
  [
    "payments",
    {
      draw: (visit) => (visit.id ? paymentPage : paymentsPage)(visit),
      picture: "M3 6h18v12H3zM3 10h18M7 15h4",
    },
  ],
  ["calls", { draw: callsPage, picture: "M4 8h15l-3-3M20 16H5l3 3" }],
  ["keys", { draw: keysPage, picture: "M11 13a4 4 0 1 0 .1.1L20 4M16 8l3 3" }],
  ["reports", { draw: reportsPage, picture: "M4 4v16h16M9 16v-4M14 16V7M19 16v-6" }],
  ["reconcile", { draw: reconcilePage, picture: "M4 7h9M4 12h9M4 17h6M14 16l2.5 2.5L21 13" }],
  [
    "observe",
    { draw: observePage, picture: "M2 12c5-9 15-9 20 0-5 9-15 9-20 0zM9.5 12a2.5 2.5 0 1 0 0-.1" },
  ],
  ["accounts", { draw: accountsPage, picture: "M3 9l9-5 9 5zM6 12v5M12 12v5M18 12v5M4 20h16" }],
  ["alerts", { draw: alertsPage, picture: "M5 17c2-2 1-13 7-13s5 11 7 13zM10 20h4" }],
  ["access", { draw: accessPage, picture: "M12 3l8 3c0 8-2 12-8 15-6-3-8-7-8-15zM9 12l2 2 4-4" }],
]);

const main = h("main", { class: "stack", tabindex: "-1" });
// It always takes one line, so that a stop does not move the page under the pointer.
const strip = h("p", { class: "strip plain", role: "status" });
const who = h("div");
const root = h("div");
const openCount = h("span", "count");
const links = [...PAGES].flatMap(([name, { picture }]) =>
  picture
    ? h("a", { href: `#/${name}` }, icon(picture), words(name), name === "review" && openCount)
    : [],
);

/** @type {Session | undefined} */
let session;
let [frame, visit] = [new AbortController(), new AbortController()];
let shownPath = "";
/** @type {(() => void) | undefined} Set while the page asks to sign in again. */
let stopAsking;

/** @returns {Promise<void>} */
async function showPage() {
  if (location.hash.startsWith("#/sign-in/")) return start();
  if (!session) return;
  visit.abort();
  const { signal } = (visit = new AbortController());
  const [path = "", query] = location.hash.slice(2).split("?");
  const [given, id = ""] = path.split("/");
  const name = given || "overview";
  const draw =
    PAGES.get(name)?.draw ??
    (async () => empty("There is no such page", "Choose one from the menu"));
  const params = new URLSearchParams(query);
  const restore = keepPlace(main);
  // The old page can no longer keep itself current.
  main.inert = true;
  const content = await draw({ id, params, signal, canAct: session.role === "admin" }).catch(
    problem,
  );
  if (signal.aborted) return;
  main.inert = false;
  fill(main, content);
  restore();
  document.title = `${words(name)} · Onceward`;
  for (const link of links) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  if (shownPath && (path !== shownPath || params.has("cursor"))) {
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  shownPath = path || name;
}

async function showStanding() {
  /** @type {Overview} */
  const overview = await get("/overview");
  const open = Object.values(overview.open_reviews).reduce((sum, count) => sum + count, 0);
  fill(openCount, open > 0 && (open > 999 ? "999+" : String(open)));
  const stops = stopsIn(overview);
  const text = stops.length
    ? `Stopped: ${stops.map((stop) => stop.name).join(", ")}`
    : "Nothing is stopped";
  if (strip.textContent === text) return;
  strip.className = `strip ${stops.length ? "bad" : "plain"}`;
  fill(strip, stops.length ? h("a", { href: stops[0].href, title: text }, text) : text);
}

/** @param {unknown} [error] */
function showSilence(error) {
  if (!error) return;
  strip.className = "strip warn";
  fill(strip, "Onceward is not answering, so this page may be out of date");
}

/**
 * @param {Session} own
 * @returns {Promise<void>}
 */
async function enter(own) {
  const old = session;
  session = own;
  stopAsking?.();
  stopAsking = undefined;
  fill(who, h("strong", { title: own.name }, own.name), h("small", "quiet", words(own.role)));
  if (old) {
    if (old.name !== own.name) toast(`You are now signed in as ${own.name}.`);
    return old.role === own.role ? undefined : showPage();
  }
  frame = new AbortController();
  await Promise.all([watch(frame.signal, showStanding, showSilence, 3), showPage()]);
  const leave = () => attempt(() => signOut().then(() => showSignIn()));
  const sidebar = h(
    "aside",
    {},
    h(
      "a",
      { class: "brand", href: "#/overview" },
      h("img", { src: "/assets/icon.svg", alt: "" }),
      "Onceward",
    ),
    h("nav", { "aria-label": "Pages" }, links),
    h("div", "who", who, button("Sign out", leave, "small")),
  );
  const skip = button("Skip to the page", () => main.focus(), "skip");
  if (session)
    fill(root, skip, h("div", "frame", sidebar, h("div", {}, strip, h("div", "page", main))));
}

/** @param {unknown} [error] */
function showSignIn(error) {
  session = undefined;
  frame.abort();
  visit.abort();
  document.title = "Sign in · Onceward";
  fill(root, signInPage(enter, error));
  document.querySelector("input")?.focus();
}

/** @returns {Promise<void>} */
async function start() {
  const link = location.hash.match(/^#\/sign-in\/(.+)/)?.[1];
  if (!link) return joinSession().then(enter, () => showSignIn());
  history.replaceState(null, "", "#/overview");
  return signIn({ link }).then((own) => enter(own).then(showPage), showSignIn);
}

/**
 * By a double click's second half, or a held key's repeat, something else may be in that place.
 * @param {MouseEvent | KeyboardEvent} event
 */
function dropRepeat(event) {
  const isRepeat =
    event instanceof KeyboardEvent ? event.repeat && event.key === "Enter" : event.detail > 1;
  if (!isRepeat || !(event.target instanceof Element)) return;
  if (event instanceof MouseEvent && !event.target.closest("a, button, dialog label")) return;
  event.preventDefault();
  event.stopPropagation();
}

document.body.append(root, h("div", { class: "toasts", role: "status" }));
news.addEventListener("expired", () => session && (stopAsking ??= askToSignInAgain(enter)));
news.addEventListener("signed-in-elsewhere", () => joinSession().then(enter, () => {}));
addEventListener("click", dropRepeat, { capture: true });
addEventListener("keydown", dropRepeat, { capture: true });
addEventListener("hashchange", showPage);
start();
