'use strict'

/** @import { Context } from 'koa' */
/** @import * as api from '../../types/koa.js' */
/** @import { Exchange } from './gate.js' */
/** @import { HeaderList } from './headers.js' */

const { Gate, REFUSAL_TYPE } = require('./gate.js')
const { EXPOSE_HEADERS } = require('./headers.js')
const { findRoute, forEverySpelling, patchLayers } = require('./koa-router.js')
const { NodeExchange } = require('./node-exchange.js')
const { markers, shadowsOf } = require('./request-state.js')

/** Koa's status until something answers, which a middleware further out may yet do. */
const UNANSWERED = 404

/** @implements {Exchange} */
class KoaExchange extends NodeExchange {
  #ctx

  /** @param {Context} ctx */
  constructor(ctx) {
    super(ctx.req, ctx.res)
    this.#ctx = ctx
  }

  /** @type {Exchange['client']} */
  client() {
    const { app, ip, ips } = this.#ctx
    // With no count, Koa takes the first hop of its `proxyIpHeader`, which the client can write.
    return app.maxIpsCount > 0 || ip !== ips[0] ? ip : ips[ips.length - 1]
  }

  /** @type {Exchange['route']} */
  route() {
    return findRoute(this.#ctx)
  }

  /**
   * Koa's error handler clears the headers. Its own way round that is to write them on the error, which may
   * be an object that other requests throw too.
   *
   * @param {HeaderList} headers
   * @returns {void}
   */
  keepHeaders(headers) {
    const { res } = this.#ctx
    const { writeHead } = res
    /** @type {HeaderList} The values are by now the innermost adapter's. */
    const kept = headers.map(([name, value]) => [name, String(res.getHeader(name) ?? value)])
    res.writeHead = (/** @type {unknown[]} */ ...args) => {
      this.addHeaders(kept.filter(([name]) => name === EXPOSE_HEADERS || !res.hasHeader(name)))
      return Reflect.apply(writeHead, res, args)
    }
  }
}

/** @type {typeof api.rateLimit} */
function rateLimit(limits, options) {
  const gate = new Gate(limits, options)
  const refuse = gate.onRefused ?? sendProblem

  return forEverySpelling(async function sluicegate(ctx, next) {
    // The router may be a copy that this package can't load, such as one in a bundle.
    patchLayers(ctx.matched?.[0])
    const exchange = new KoaExchange(ctx)
    const admission = await gate.admit(exchange, [ctx])
    if (admission === null) return
    const { decision, headers, refusal, permit } = admission
    if (decision !== undefined) ctx.state.rateLimit = decision
    ctx.state.rateLimitShadows = shadowsOf(exchange.owner)
    if (refusal !== undefined) ctx.status = refusal.status
    try {
      await (refusal === undefined ? next() : refuse(ctx, refusal))
    } catch (error) {
      exchange.keepHeaders(headers)
      await permit?.fail()
      throw error
    }
    if (ctx.status !== UNANSWERED && ctx.respond !== false) await permit?.settle(ctx.status)
  })
}

/** @type {(ctx: Context, refusal: api.Refusal) => void} */
const sendProblem = (ctx, refusal) => {
  ctx.type = REFUSAL_TYPE
  ctx.body = refusal.body
}

const { markFailed, markSucceeded } = markers((/** @type {Context} */ ctx) => ctx.req, "Koa's context")

module.exports = { markFailed, markSucceeded, rateLimit }
