'use strict'

// Node's own request and response behind a route handler. Next.js shows a handler no peer, and writes X-Forwarded-For only if
// the client has sent none, so that header alone would let a client choose its key.

/** @import { IncomingMessage, ServerResponse } from 'node:http' */

const { AsyncLocalStorage } = require('node:async_hooks')
const { subscribe } = require('node:diagnostics_channel')

/** @typedef {{ request: IncomingMessage, response: ServerResponse }} Connection */

/** @type {AsyncLocalStorage<Connection>} */
const connections = new AsyncLocalStorage()

subscribe('http.server.request.start', (message) =>
  connections.enterWith(/** @type {Connection} */ (message)),
)

/** @returns {Connection | undefined} */
function currentConnection() {
  return connections.getStore()
}

/**
 * Next.js loads a route, and so this module, after its first requests have arrived. Those are sought among the open sockets.
 *
 * @param {string} forwardedFor As Next.js has left it.
 * @returns {IncomingMessage | undefined} One that came the same way, which need not be the very same request.
 */
function earlyRequest(forwardedFor) {
  /** @type {{ _httpMessage?: { req?: IncomingMessage } }[]} */
  const handles = Reflect.get(process, '_getActiveHandles')?.() ?? []
  return handles
    .map((handle) => handle._httpMessage?.req)
    .find((request) => request?.headers?.['x-forwarded-for'] === forwardedFor)
}

module.exports = { currentConnection, earlyRequest }
