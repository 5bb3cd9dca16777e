'use strict'

/** @import { IncomingMessage } from 'node:http' */
/** @import { Exchange } from './gate.js' */

const { ConfigError } = require('../errors.js')
const { FetchExchange } = require('./fetch-exchange.js')
const { EXPOSE_HEADERS, addHeaders } = require('./headers.js')
const { currentConnection, earlyRequest } = require('./next-connection.js')
const { NodeExchange } = require('./node-exchange.js')
const { TRUSTS_EVERYONE } = require('./proxy-trust.js')

/** @type {WeakMap<object, Map<string, string>>} By owner, so that the innermost limit's headers are sent. */
const pendingHeaders = new WeakMap()

/**
 * Another wrapper of the handler may pass on a copy of the request.
 *
 * @param {Request} request
 * @returns {object}
 */
function ownerOf(request) {
  return currentConnection()?.request ?? request
}

/** @implements {Exchange} */
class NextExchange extends FetchExchange {
  #connection = currentConnection()
  /** @type {IncomingMessage | undefined} */
  #incoming
  /** @type {Map<string, string>} */
  #headers

  /** @param {Request} request */
  constructor(request) {
    super(request, ownerOf(request))
    this.#incoming = this.#connection?.request ?? earlyRequest(super.header('x-forwarded-for'))
    this.#headers = pendingHeaders.get(this.owner) ?? new Map()
    pendingHeaders.set(this.owner, this.#headers)
  }

  /** @type {Exchange['header']} */
  header(name) {
    // These are the headers as they arrived, before Next.js added to them.
    return this.#incoming ? String(this.#incoming.headersDistinct[name] ?? '') : super.header(name)
  }

  /** @type {Exchange['peer']} */
  peer() {
    return this.#incoming?.socket.remoteAddress ?? ''
  }

  /** @type {Exchange['client']} */
  client() {
    // Every request there comes through Vercel's proxy, which overwrites X-Forwarded-For.
    return process.env.VERCEL === '1' ? TRUSTS_EVERYONE : ''
  }

  /** @type {Exchange['route']} */
  route() {
    const route = workStore()?.route
    if (route !== undefined) return route
    throw new ConfigError(
      "perRoute needs the route's template, which Next.js doesn't tell here: pass a route function",
    )
  }

  /** @type {Exchange['addHeaders']} */
  addHeaders(headers) {
    for (const [name, value] of headers) this.#headers.set(name, value)
    // Next.js drops a handler's header if next.config or a proxy file has set the same one.
    if (this.#connection?.response.hasHeader(EXPOSE_HEADERS)) this.keepHeaders()
  }

  /**
   * Puts the headers on whatever response Next.js sends, such as one that it makes of an exception.
   *
   * @returns {void}
   */
  keepHeaders() {
    if (this.#connection === undefined) return
    new NodeExchange(this.#connection.request, this.#connection.response).addHeaders([...this.#headers])
  }

  /**
   * @param {Response} response
   * @returns {Response} A copy if its headers are immutable, as those of `fetch` and `Response.redirect` are.
   */
  withHeaders(response) {
    try {
      addHeaders(response.headers, this.#headers)
      return response
    } catch {
      const copy = new Response(response.body, response)
      addHeaders(copy.headers, this.#headers)
      return copy
    }
  }
}

/** @returns {{ route?: string } | undefined} Next.js has no public way to learn a route's template. */
function workStore() {
  try {
    const id = 'next/dist/server/app-render/work-async-storage.external.js'
    return require(/* turbopackIgnore: true */ /* webpackIgnore: true */ id).workAsyncStorage.getStore()
  } catch {
    return undefined
  }
}

module.exports = { NextExchange, ownerOf }
