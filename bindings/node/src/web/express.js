'use strict'

/** @import { NextFunction, Request, Response } from 'express' */
/** @import * as api from '../../types/express.js' */

const { ExpressExchange } = require('./express-exchange.js')
const { Gate, REFUSAL_TYPE, proceed } = require('./gate.js')
const { markers, shadowsOf } = require('./request-state.js')

/** @type {typeof api.rateLimit} */
function rateLimit(limits, options) {
  const gate = new Gate(limits, options)
  const refuse = gate.onRefused ?? sendProblem

  /** @type {(req: Request, res: Response, next: NextFunction) => Promise<boolean>} */
  const mayGoOn = async (req, res, next) => {
    const admission = await gate.admit(new ExpressExchange(req, res, next), [req, res])
    if (admission === null) return false
    const { decision, refusal } = admission
    if (decision !== undefined) req.rateLimit = decision
    req.rateLimitShadows = shadowsOf(req)
    if (refusal === undefined) return true
    await refuse(req, res.status(refusal.status), refusal)
    return false
  }

  // Express 4 doesn't look at a middleware's promise.
  return function sluicegate(req, res, next) {
    proceed(mayGoOn(/** @type {Request} */ (req), res, next), next)
  }
}

/** @type {NonNullable<api.Options['onRefused']>} */
const sendProblem = (_req, res, refusal) => res.type(REFUSAL_TYPE).send(refusal.body)

const { markFailed, markSucceeded } = markers(
  (/** @type {Request} */ req) => req.headers && req,
  "Express's request",
)

module.exports = { markFailed, markSucceeded, rateLimit }
