'use strict'

/** @import { NextFunction, Request, Response } from 'express' */
/** @import * as api from '../../types/express.js' */

const { findRoute } = require('./express-route.js')
const { Gate, REFUSAL_TYPE, proceed } = require('./gate.js')

/** @type {typeof api.rateLimit} */
function rateLimit(limits, options) {
  const gate = new Gate(limits, options)
  const refuse = gate.onRefused ?? sendProblem

  /** @type {(req: Request, res: Response, next: NextFunction) => Promise<boolean>} */
  const mayGoOn = async (req, res, next) => {
    const admission = await gate.admit(req, res, [req, res], () => findRoute(req, next))
    if (admission === null) return false
    const { decision, refusal } = admission
    if (decision !== undefined) req.rateLimit = decision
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

module.exports = { rateLimit }
