// The admin API. `news` tells the page of a change that it made, and of the session's end.

const CSRF_TOKEN = "onceward csrf token";

export const news = new EventTarget();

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
export function address(path, query = {}) {
  return `/api/v1${path}${queryText(query)}`;
}

/**
 * @param {string} url
 * @param {RequestInit} request
 */
async function call(url, request) {
  const response = await fetch(url, request).catch(() => {
    throw new Error("Onceward is not answering. Check that it is running");
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  const isSignedOut = response.status === 401 || answer?.error?.code === "forged_request";
  if (isSignedOut) news.dispatchEvent(new Event("signed-out"));
  throw new Error(answer?.error?.message ?? `The server answered ${response.status}`);
}

/**
 * @param {string} path
 * @param {Query} query
 * @returns {Promise<any>}
 */
export function get(path, query = {}) {
  return call(address(path, query), {});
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
 * @param {"POST" | "PUT" | "PATCH" | "DELETE"} method
 * @param {string} path
 * @param {object} body
 * @returns {Promise<any>}
 */
export async function send(method, path, body = {}) {
  const headers = {
    "content-type": "application/json",
    "x-csrf-token": localStorage.getItem(CSRF_TOKEN) ?? "",
  };
  const answer = await call(address(path), { method, headers, body: JSON.stringify(body) });
  news.dispatchEvent(new Event("changed"));
  return answer;
}

/**
 * @param {{token: string} | {link: string}} credentials
 * @returns {Promise<Session>}
 */
export async function signIn(credentials) {
  const session = await send("POST", "/sign-in", credentials);
  localStorage.setItem(CSRF_TOKEN, session.csrf_token);
  return session;
}

export async function signOut() {
  await send("DELETE", "/session");
  localStorage.removeItem(CSRF_TOKEN);
  news.dispatchEvent(new Event("signed-out"));
}
