'use strict'

/** @import { Context } from 'hono' */
/** @import * as api from '../../types/hono.js' */
/** @import { Exchange } from './gate.js' */

const { ConfigError } = require('../errors.js')
const { FetchExchange, unanswered } = require('./fetch-exchange.js')
const { Gate, REFUSAL_TYPE } = require('./gate.js')
const { addHeaders } = require('./headers.js')
const { NodeExchange } = require('./node-exchange.js')
const { markers, shadowsOf } = require('./request-state.js')

/** @implements {Exchange} */
class HonoExchange extends FetchExchange {
  #c
  #bindings
  /** Under @hono/node-server, which tells when the body has really been sent. */
  #node

  /** @param {Context} c */
  constructor(c) {
    super(c.req.raw, c)
    this.#c = c
    this.#bindings = c.env?.server ?? c.env ?? {}
    const { incoming, outgoing } = this.#bindings
    this.#node = incoming && outgoing ? new NodeExchange(incoming, outgoing) : undefined
  }

  /** @type {Exchange['peer']} */
  peer() {
    const bindings = this.#bindings
    const gateway = bindings.requestContext
    return (
      bindings.incoming?.socket.remoteAddress ??
      // AWS Lambda.
      (gateway?.http ?? gateway?.identity)?.sourceIp ??
      ''
    )
  }

  /** @type {Exchange['client']} */
  client() {
    return ''
  }

  /** @type {Exchange['route']} */
  route() {
    const ahead = matchedRoutes(this.#c).slice(this.#c.req.routeIndex)
    // Middleware is among the matches, mostly for all methods and under a wildcard.
    const exact = ahead.filter(({ path }) => !path.includes('*'))
    return (exact.find(({ method }) => method !== 'ALL') ?? exact.at(-1) ?? ahead.at(-1))?.path ?? ''
  }

  /** @type {Exchange['addHeaders']} */
  addHeaders(headers) {
    // Unlike those of `c.header()`, these are copied to a response that a handler makes without `c`.
    if (headers.length > 0) addHeaders(this.#c.res.headers, headers)
  }

  /** @type {Exchange['isOver']} */
  isOver() {
    return this.#node ? this.#node.isOver() : super.isOver()
  }

  /** @type {Exchange['whenOver']} */
  whenOver(listener) {
    if (this.#node) this.#node.whenOver(listener)
    else super.whenOver(listener)
  }
}

/**
 * Hono 5 has only the helper. In Hono 4 the helper that `require` gives can't read the request of an imported Hono.
 *
 * @param {Context} c
 * @returns {{ method: string, path: string }[]}
 */
function matchedRoutes(c) {
  try {
    return c.req.matchedRoutes ?? require('hono/route').matchedRoutes(c)
  } catch {
    throw new ConfigError("perRoute can't read the routes of this copy of Hono: pass a route function")
  }
}

/** @type {typeof api.rateLimit} */
function rateLimit(limits, options) {
  const gate = new Gate(limits, options)
  const refuse = gate.onRefused ?? sendProblem

  return async function sluicegate(c, next) {
    const exchange = new HonoExchange(c)
    const admission = await gate.admit(exchange, [c])
    if (admission === null) return unanswered()
    const { decision, refusal, permit, holdsSlots } = admission
    if (decision !== undefined) c.set('rateLimit', decision)
    c.set('rateLimitShadows', shadowsOf(exchange.owner))
    if (refusal !== undefined) {
      await exchange.end()
      c.status(/** @type {429 | 503} */ (refusal.status))
      return refuse(c, refusal)
    }
    if (permit === undefined) return next()
    try {
      await next()
      // Hono has already made a response of an Error, and is about to make one if the handler gave none.
      await (c.error !== undefined || !c.finalized ? permit.fail() : permit.settle(c.res.status))
      const response = await exchange.endWith(c.res, holdsSlots)
      if (response !== c.res) c.res = response
    } catch (error) {
      await permit.fail()
      await exchange.end()
      throw error
    }
  }
}

/** @type {(c: Context, refusal: api.Refusal) => Response} */
const sendProblem = (c, refusal) => c.body(refusal.body, undefined, { 'Content-Type': REFUSAL_TYPE })

const { markFailed, markSucceeded } = markers((/** @type {Context} */ c) => c.req?.raw && c, "Hono's context")

module.exports = { markFailed, markSucceeded, rateLimit }
