// Sends TLS connections for the vendors' hosts to Onceward. Node's SDKs ignore HTTPS_PROXY.
"use strict";

const { readFileSync } = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const tls = require("node:tls");

/** @type {{ hosts: string[], address: string, port: number }} */
const { hosts, address, port } = JSON.parse(readFileSync(`${module.path}/redirect.json`, "utf8"));

const connect = tls.connect;

/**
 * Folds `(port, host, options, callback)` and its shorter forms into one options object.
 * @param {unknown[]} args
 * @returns {import("node:tls").ConnectionOptions}
 */
function optionsOf(args) {
  const host = typeof args[1] === "string" ? args[1] : undefined;
  return Object.assign({ host }, ...args.filter((arg) => typeof arg === "object"));
}

/**
 * @param {unknown[]} args
 * @returns {import("node:tls").TLSSocket}
 */
tls.connect = function (...args) {
  const options = optionsOf(args);
  const host = String(options.host).toLowerCase().replace(/\.$/, "");
  // With `socket` the client is already connected, most likely through HTTPS_PROXY.
  if (options.socket || !hosts.includes(host)) {
    return Reflect.apply(connect, this, args);
  }
  const callbacks = args.filter((arg) => typeof arg === "function");
  const redirected = { ...options, host: address, port, servername: host };
  return Reflect.apply(connect, this, [redirected, ...callbacks]);
};
syncBuiltinESMExports();
