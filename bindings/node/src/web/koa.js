'use strict'

/** @import { Context } from 'koa' */
/** @import * as api from '../../types/koa.js' */

const { ConfigError } = require('../errors.js')
const { beforeHeaders } = require('./exchange.js')
const { Gate, REFUSAL_TYPE } = require('./gate.js')
const { EXCEPTION } = require('./permit.js')

/** Koa's status until something answers, which a middleware further out may yet do. */
const UNANSWERED = 404

/** @type {typeof api.rateLimit} */
function rateLimit(limits, options) {
  const gate = new Gate(limits, options)
  const refuse = gate.onRefused ?? sendProblem

  return async function sluicegate(ctx, next) {
    const admission = await gate.admit(ctx.req, ctx.res, [ctx], () => findRoute(ctx))
    if (admission === null) return
    const { decision, headers, refusal, permit } = admission
    if (decision !== undefined) ctx.state.rateLimit = decision
    if (refusal !== undefined) ctx.status = refusal.status
    try {
      await (refusal === undefined ? next() : refuse(ctx, refusal))
    } catch (error) {
      keepHeaders(ctx, headers)
      await permit?.settle(EXCEPTION)
      throw error
    }
    if (ctx.status !== UNANSWERED && ctx.respond !== false) await permit?.settle(ctx.status)
  }
}

/** @type {(ctx: Context, refusal: api.Refusal) => void} */
const sendProblem = (ctx, refusal) => {
  ctx.type = REFUSAL_TYPE
  ctx.body = refusal.body
}

/**
 * Koa's error handler clears the headers. Its own way round that is to write them on the error, which may
 * be an object that other requests throw too.
 *
 * @param {Context} ctx
 * @param {[name: string, value: string][]} headers
 * @returns {void}
 */
function keepHeaders({ res }, headers) {
  // The values are by now the innermost adapter's.
  const kept = headers.map(([name, value]) => /** @type {const} */ ([name, res.getHeader(name) ?? value]))
  beforeHeaders(res, () => {
    for (const [name, value] of kept) if (!res.hasHeader(name)) res.setHeader(name, value)
  })
}

/**
 * In `router.use()`, `_matchedRoute` is the middleware's own pattern, so the route is sought among the matches.
 *
 * @param {Context} ctx
 * @returns {string}
 */
function findRoute(ctx) {
  /** @type {{ path: string | RegExp, methods: string[] }[]} */
  const matches = ctx.matched ?? []
  const paths = matches.filter(({ methods }) => methods.includes(ctx.method)).map(({ path }) => String(path))
  // A wildcard beside another match is a catch-all, under which every route would count together.
  const path =
    paths.find((path) => !path.includes('*')) ?? paths.find((path) => path === ctx._matchedRoute) ?? paths[0]
  if (path !== undefined) return path
  throw new ConfigError(
    "perRoute needs the route's template, which Koa knows only inside its router: put the middleware in router.use() or on a route, or pass a route function",
  )
}

module.exports = { rateLimit }
