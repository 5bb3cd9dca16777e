'use strict'

/** @import { FastifyReply, FastifyRequest } from 'fastify' */
/** @import { Exchange } from './gate.js' */

const { EXPOSE_HEADERS, addHeaders } = require('./headers.js')
const { NodeExchange } = require('./node-exchange.js')
const { STRANGER, TOO_MANY_HOPS, TRUSTS_EVERYONE } = require('./proxy-trust.js')

/** @type {WeakMap<object, boolean>} By Fastify instance. */
const trustsEveryone = new WeakMap()

/** @implements {Exchange} */
class FastifyExchange extends NodeExchange {
  #request
  #reply

  /**
   * @param {FastifyRequest} request
   * @param {FastifyReply} reply
   */
  constructor(request, reply) {
    super(request.raw, reply.raw)
    this.#request = request
    this.#reply = reply
  }

  /** @type {Exchange['client']} */
  client() {
    const request = this.#request
    if (!trustsEveryone.has(request.server)) trustsEveryone.set(request.server, believesStrangers(request))
    return trustsEveryone.get(request.server) ? TRUSTS_EVERYONE : (request.ip ?? '')
  }

  /** @type {Exchange['route']} */
  route() {
    // Fastify gives a prefix's root a second template, with a slash, for HEAD.
    return this.#request.routeOptions.url?.replace(/(?<=.)\/$/, '') ?? ''
  }

  /** @type {Exchange['addHeaders']} */
  addHeaders(headers) {
    super.addHeaders(headers)
    // What @fastify/cors has put on the reply would replace the raw response's.
    const reply = this.#reply
    const exposed = headers.filter(([name]) => name === EXPOSE_HEADERS)
    addHeaders({ get: (name) => reply.getHeader(name), set: (...it) => reply.header(...it) }, exposed)
  }
}

/**
 * Fastify doesn't show its `trustProxy`, so this asks for the hops of a request that is made up.
 *
 * @param {FastifyRequest} request
 * @returns {boolean}
 */
function believesStrangers(request) {
  const headers = { 'x-forwarded-for': Array(TOO_MANY_HOPS).fill(STRANGER).join() }
  const raw = { headers, socket: { remoteAddress: STRANGER } }
  return Object.create(request, { raw: { value: raw } }).ips?.length > TOO_MANY_HOPS
}

module.exports = { FastifyExchange }
