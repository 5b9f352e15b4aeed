// The frame around the pages, and the address that picks one.

import { get, news, signIn, signOut } from "./api.js";
import { attempt } from "./dialog.js";
import { fill, h, icon } from "./dom.js";
import { words } from "./format.js";
import { accessPage } from "./pages/access.js";
import { callsPage } from "./pages/calls.js";
import { flowsPage } from "./pages/flows.js";
import { keysPage } from "./pages/keys.js";
import { observePage } from "./pages/observe.js";
import { overviewPage } from "./pages/overview.js";
import { paymentPage } from "./pages/payment.js";
import { reportsPage } from "./pages/reports.js";
import { reviewPage } from "./pages/review.js";
import { signInPage } from "./pages/sign-in.js";
import { button, empty, live, problem } from "./parts.js";

/** @type {Map<string, {draw: (visit: Visit) => Promise<Child>, picture?: string}>} */
const PAGES = new Map([
  [
    "overview",
    { draw: overviewPage, picture: "M4 4h7v9H4zM15 4h5v5h-5zM4 17h7v3H4zM15 13h5v7h-5z" },
  ],
  ["review", { draw: reviewPage, picture: "M4 13l2-8h12l2 8v6H4zM4 13h5l1 2h4l1-2h5" }],
  ["flows", { draw: flowsPage, picture: "M3 12h5c4 0 3-6 7-6h6M8 12c4 0 3 6 7 6h6M8 12h13" }],
  ["calls", { draw: callsPage, picture: "M4 8h15l-3-3M20 16H5l3 3" }],
  ["keys", { draw: keysPage, picture: "M11 13a4 4 0 1 0 .1.1L20 4M16 8l3 3" }],
  ["reports", { draw: reportsPage, picture: "M4 4v16h16M9 16v-4M14 16V7M19 16v-6" }],
  [
    "observe",
    { draw: observePage, picture: "M2 12c5-9 15-9 20 0-5 9-15 9-20 0zM9.5 12a2.5 2.5 0 1 0 0-.1" },
  ],
  ["access", { draw: accessPage, picture: "M12 3l8 3c0 8-2 12-8 15-6-3-8-7-8-15zM9 12l2 2 4-4" }],
  ["payments", { draw: paymentPage }],
]);

const main = h("main", { class: "stack", tabindex: "-1" });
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
  const content = await draw({ id, params, signal, canAct: session.role === "admin" }).catch(
    problem,
  );
  if (signal.aborted) return;
  fill(main, content);
  document.title = `${words(name)} · Onceward`;
  for (const link of links) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  if (shownPath && (path !== shownPath || params.has("cursor"))) {
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  shownPath = path || name;
}

/** @param {Overview} overview */
function standing({ open_reviews, everything_is_stopped }) {
  const open = Object.values(open_reviews).reduce((sum, count) => sum + count, 0);
  fill(openCount, open > 0 && (open > 999 ? "999+" : String(open)));
  const text = "All traffic is stopped. Every call is refused until it is resumed on the Overview.";
  return everything_is_stopped && h("p", { class: "notice bad", role: "status" }, text);
}

/** @param {Session} own */
async function enter(own) {
  session = own;
  frame.abort();
  frame = new AbortController();
  const [banner] = await Promise.all([
    live(frame.signal, () => get("/overview"), standing, 3),
    showPage(),
  ]);
  const leave = () => attempt(() => signOut().then(() => "Signed out."));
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
    h(
      "div",
      "who",
      h("div", {}, h("strong", {}, own.name), h("small", "quiet", words(own.role))),
      button("Sign out", leave, "small"),
    ),
  );
  const skip = button("Skip to the page", () => main.focus(), "skip");
  const toasts = h("div", { class: "toasts", role: "status" });
  if (session === own) {
    fill(
      document.body,
      skip,
      h("div", "frame", sidebar, h("div", "page stack", banner, main)),
      toasts,
    );
  }
}

/** @param {unknown} [error] */
function showSignIn(error) {
  session = undefined;
  frame.abort();
  visit.abort();
  document.title = "Sign in · Onceward";
  fill(document.body, signInPage(enter, error));
  document.querySelector("input")?.focus();
}

async function start() {
  const link = location.hash.match(/^#\/sign-in\/(.+)/)?.[1];
  if (!link) return get("/session").then(enter, () => showSignIn());
  history.replaceState(null, "", "#/overview");
  return signIn({ link }).then(enter, showSignIn);
}

news.addEventListener("signed-out", () => session && showSignIn());
addEventListener("hashchange", showPage);
start();
