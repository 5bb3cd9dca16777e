'use strict'

// A gate's view of Node's own request and response, which most frameworks are built on.

/** @import { IncomingMessage, ServerResponse } from 'node:http' */
/** @import { Socket } from 'node:net' */
/** @import { Exchange } from './gate.js' */

const { addHeaders, headerLines } = require('./headers.js')

/**
 * One listener serves a connection, however many requests it has queued.
 *
 * @type {WeakMap<Socket, Set<() => void>>}
 */
const queued = new WeakMap()

/** @implements {Omit<Exchange, 'client' | 'route'>} */
class NodeExchange {
  #request
  #response

  /**
   * @param {IncomingMessage} request
   * @param {ServerResponse} response
   */
  constructor(request, response) {
    this.#request = request
    this.#response = response
    /** @type {object} */
    this.owner = request
    this.method = request.method ?? ''
  }

  /** @type {Exchange['header']} */
  header(name) {
    return String(this.#request.headers[name] ?? '')
  }

  /** @type {Exchange['headerLines']} */
  headerLines() {
    return headerLines(Object.entries(this.#request.headers))
  }

  /** @type {Exchange['peer']} */
  peer() {
    return this.#request.socket.remoteAddress ?? ''
  }

  /** @type {Exchange['addHeaders']} */
  addHeaders(headers) {
    const response = this.#response
    if (response.headersSent) return
    addHeaders(
      { get: (name) => response.getHeader(name), set: (...it) => response.setHeader(...it) },
      headers,
    )
  }

  /** @type {Exchange['isOver']} */
  isOver() {
    return this.#response.writableEnded || this.#response.destroyed || this.#request.socket.destroyed
  }

  /** @type {Exchange['whenOver']} */
  whenOver(listener) {
    const [{ socket }, response] = [this.#request, this.#response]
    response.on('finish', listener).on('close', listener)
    // A pipelined response has no socket until its turn, and hears nothing if the connection closes first.
    if (response.socket !== null) return
    const listeners = queued.get(socket) ?? watch(socket)
    listeners.add(listener)
    response.on('finish', () => listeners.delete(listener))
  }

  /**
   * Node has no event for this, but every way to start a response goes through `writeHead`.
   *
   * @param {(status: number) => void} listener
   * @returns {void}
   */
  whenAnswered(listener) {
    const response = this.#response
    const { writeHead } = response
    response.writeHead = (/** @type {unknown[]} */ ...args) => {
      const result = Reflect.apply(writeHead, response, args)
      listener(response.statusCode)
      return result
    }
  }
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

module.exports = { NodeExchange }
