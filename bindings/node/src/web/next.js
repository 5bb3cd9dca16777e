'use strict'

/** @import * as api from '../../types/next.js' */

const check = require('../check.js')
const { unanswered } = require('./fetch-exchange.js')
const { Gate, REFUSAL_TYPE } = require('./gate.js')
const { NextExchange, ownerOf } = require('./next-exchange.js')
const { markers, shadowsOf } = require('./request-state.js')

/** @type {typeof api.rateLimit} */
function rateLimit(limits, options) {
  const gate = new Gate(limits, options)
  const refuse = gate.onRefused ?? sendProblem

  return (handler) => {
    check.callback('the route handler', handler)

    return async function sluicegate(request, context) {
      const exchange = new NextExchange(request)
      const admission = await gate.admit(exchange, [request, context])
      if (admission === null) return unanswered()
      const { decision, refusal, permit, holdsSlots } = admission
      if (decision !== undefined) Object.assign(request, { rateLimit: decision })
      Object.assign(request, { rateLimitShadows: shadowsOf(exchange.owner) })
      try {
        const response = await (refusal ? refuse(request, context, refusal) : handler(request, context))
        if (typeof response?.status !== 'number') throw check.mismatch('the answer', 'a Response', response)
        await permit?.settle(response.status, [request, response])
        return await exchange.endWith(exchange.withHeaders(response), holdsSlots)
      } catch (error) {
        exchange.keepHeaders()
        const redirect = redirectOf(error)
        await (redirect ? permit?.settle(redirect.status, [request, redirect]) : permit?.fail())
        await exchange.end()
        throw error
      }
    }
  }
}

/**
 * The `redirect()` of next/navigation throws, as after a login that has succeeded.
 *
 * @param {unknown} thrown
 * @returns {Response | undefined} What Next.js will send for it.
 */
function redirectOf(thrown) {
  const [, url, status] = /^NEXT_REDIRECT;\w+;(.*);(3\d\d);$/.exec(Object(thrown).digest) ?? []
  if (status === undefined) return undefined
  const location = url.replace(/[^ -~]+/g, (text) => encodeURI(Buffer.from(text).toString()))
  return new Response(null, { status: Number(status), headers: { location } })
}

/** @type {(request: Request, context: unknown, refusal: api.Refusal) => Response} */
const sendProblem = (_request, _context, { body, status }) =>
  new Response(body, { status, headers: { 'Content-Type': REFUSAL_TYPE } })

const { markFailed, markSucceeded } = markers(
  (/** @type {Request} */ request) => 'method' in request && ownerOf(request),
  "the handler's request",
)

module.exports = { markFailed, markSucceeded, rateLimit }
