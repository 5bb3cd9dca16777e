'use strict'

/** @import { NextFunction, Request, Response } from 'express' */
/** @import { Exchange } from './gate.js' */

const { findRoute } = require('./express-route.js')
const { NodeExchange } = require('./node-exchange.js')
const { STRANGER, TOO_MANY_HOPS, TRUSTS_EVERYONE } = require('./proxy-trust.js')

/** @implements {Exchange} */
class ExpressExchange extends NodeExchange {
  #req
  #next

  /**
   * @param {Request} req
   * @param {Response} res
   * @param {NextFunction} next
   */
  constructor(req, res, next) {
    super(req, res)
    this.#req = req
    this.#next = next
  }

  /** @type {Exchange['client']} */
  client() {
    // Under Connect or a bare server, a request has neither `app` nor `ip`.
    const trusts = this.#req.app?.get('trust proxy fn')
    return trusts?.(STRANGER, TOO_MANY_HOPS - 1) ? TRUSTS_EVERYONE : (this.#req.ip ?? '')
  }

  /** @type {Exchange['route']} */
  route() {
    return findRoute(this.#req, this.#next)
  }
}

module.exports = { ExpressExchange }
