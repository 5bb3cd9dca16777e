'use strict'

// The moments in the life of Node's own request and response, which every framework is built on.

/** @import { IncomingMessage, ServerResponse } from 'node:http' */
/** @import { Socket } from 'node:net' */

/**
 * One listener serves a connection, however many requests it has queued.
 *
 * @type {WeakMap<Socket, Set<() => void>>}
 */
const queued = new WeakMap()

/**
 * Whether it is too late to serve a request: its client has gone, or something else has answered.
 *
 * @param {IncomingMessage} request
 * @param {ServerResponse} response
 * @returns {boolean}
 */
function isOver(request, response) {
  return response.writableEnded || response.destroyed || request.socket.destroyed
}

/**
 * Calls `listener` when the body has been sent or the client has gone, and perhaps again after that.
 *
 * @param {IncomingMessage} request One that is not over yet.
 * @param {ServerResponse} response
 * @param {() => void} listener
 * @returns {void}
 */
function whenOver(request, response, listener) {
  response.on('finish', listener).on('close', listener)
  // A pipelined response has no socket until its turn, and hears nothing if the connection closes first.
  if (response.socket !== null) return
  const listeners = queued.get(request.socket) ?? watch(request.socket)
  listeners.add(listener)
  response.on('finish', () => listeners.delete(listener))
}

/**
 * @param {Socket} socket
 * @returns {Set<() => void>}
 */
function watch(socket) {
  /** @type {Set<() => void>} */
  const listeners = new Set()
  queued.set(socket, listeners)
  socket.once('close', () => listeners.forEach((listener) => listener()))
  return listeners
}

/**
 * Node has no event for this, but every way to start a response goes through `writeHead`.
 *
 * @param {ServerResponse} response
 * @param {(status: number) => void} listener
 * @returns {void}
 */
function beforeHeaders(response, listener) {
  const { writeHead } = response
  response.writeHead = (/** @type {number} */ status, /** @type {unknown[]} */ ...rest) => {
    listener(status)
    return Reflect.apply(writeHead, response, [status, ...rest])
  }
}

module.exports = { beforeHeaders, isOver, whenOver }
