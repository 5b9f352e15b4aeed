// The admin API. `news` tells the page of a change that it made, and of the session's end or change.

const CSRF_TOKEN = "onceward csrf token";

export const news = new EventTarget();

// Read once, so that this page cannot act in the name of someone who signs in on another tab
// before it shows that name.
let csrfToken = localStorage.getItem(CSRF_TOKEN);

addEventListener("storage", ({ key }) => {
  if (key === CSRF_TOKEN) news.dispatchEvent(new Event("signed-in-elsewhere"));
});

export class Refusal extends Error {
  /** @param {Problem} problem */
  constructor({ message, field, changes }) {
    super(message);
    this.field = field;
    this.changes = changes;
  }
}

/**
 * An amount that is too large for a number keeps its digits.
 * @param {string} text
 */
function parsed(text) {
  /** @type {(name: string, value: unknown, context?: {source?: string}) => unknown} */
  const exact = (name, value, context) => (name === "minor" && context?.source) || value;
  return JSON.parse(text, /"minor":\d{16}/.test(text) ? exact : undefined);
}

/** @param {Query} query */
export function queryText(query) {
  const given = Object.entries(query).filter(([, value]) => value);
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text && `?${text}`;
}

/**
 * @param {string} path
 * @param {Query} query
 */
function address(path, query = {}) {
  return `/api/v1${path}${queryText(query)}`;
}

/**
 * @param {string} url
 * @param {RequestInit} request
 */
function ask(url, request) {
  return fetch(url, request).catch(() => {
    throw new Error("Onceward is not answering. Check that it is running");
  });
}

/** A read does nothing in anyone's name, so it goes by whoever has signed in last. */
function asReader() {
  return { headers: { "x-csrf-token": localStorage.getItem(CSRF_TOKEN) ?? "" } };
}

/** @param {Response} response */
async function answerOf(response) {
  const answer = await response
    .text()
    .then(parsed)
    .catch(() => null);
  if (response.ok && answer) return answer;
  const isSignedOut = response.status === 401 || answer?.error?.code === "forged_request";
  if (isSignedOut && !response.url.endsWith("/sign-in")) {
    news.dispatchEvent(new Event("expired"));
    throw new Error("Your session had ended, so nothing was done. Once signed in, try again");
  }
  throw new Refusal(answer?.error ?? { message: `The server answered ${response.status}` });
}

/**
 * @param {string} path
 * @param {Query} query
 * @returns {Promise<any>}
 */
export function get(path, query = {}) {
  return ask(address(path, query), asReader()).then(answerOf);
}

/**
 * Has the browser save a file. A plain link could not send the page's token.
 * @param {string} path
 * @param {Query} query
 * @returns {Promise<void>}
 */
export async function download(path, query) {
  const response = await ask(address(path, query), asReader());
  if (!response.ok) return answerOf(response);
  const file = await response.blob().catch(() => {
    throw new Error("The export was cut short. Try again");
  });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file);
  link.download = `onceward-${path.split("/").pop()}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/**
 * Every page of a list.
 * @param {string} path
 * @param {Query} query
 * @returns {Promise<any[]>}
 */
export async function getAll(path, query = {}) {
  const rows = [];
  let cursor;
  do {
    const page = await get(path, { ...query, cursor, limit: 1000 });
    rows.push(...page.data);
    cursor = page.next_cursor;
  } while (cursor);
  return rows;
}

/**
 * As `send`, for one of many requests. The caller announces the change when all are done.
 * @param {"POST" | "PUT" | "PATCH" | "DELETE"} method
 * @param {string} path
 * @param {object} body
 * @returns {Promise<any>}
 */
export function sendQuietly(method, path, body) {
  const headers = { "content-type": "application/json", "x-csrf-token": csrfToken ?? "" };
  return ask(address(path), { method, headers, body: JSON.stringify(body) }).then(answerOf);
}

export function announceChange() {
  news.dispatchEvent(new Event("changed"));
}

/**
 * A refusal is announced too, since it often means that the page is out of date.
 * @param {"POST" | "PUT" | "PATCH" | "DELETE"} method
 * @param {string} path
 * @param {object} body
 */
export function send(method, path, body = {}) {
  return sendQuietly(method, path, body).finally(announceChange);
}

/**
 * @param {{token: string} | {link: string}} credentials
 * @returns {Promise<Session>}
 */
export async function signIn(credentials) {
  const session = await send("POST", "/sign-in", credentials);
  localStorage.setItem(CSRF_TOKEN, (csrfToken = session.csrf_token));
  return session;
}

/**
 * Takes over the browser's session, whichever tab began it.
 * @returns {Promise<Session>}
 */
export async function joinSession() {
  const stored = localStorage.getItem(CSRF_TOKEN);
  const session = await get("/session");
  csrfToken = stored;
  return session;
}

export async function signOut() {
  await sendQuietly("DELETE", "/session", {});
  localStorage.removeItem(CSRF_TOKEN);
}
