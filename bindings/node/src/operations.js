'use strict'

// The operations whose arguments come from the user, for `run` and `runSync`.

/** @import { LimiterHandle, StoreHandle } from '../types/addon.js' */
/** @import * as api from '../types/index.js' */
/** @import { Operation } from './host.js' */

const { addon } = require('./addon.js')
const check = require('./check.js')

/** @type {Operation<[LimiterHandle, unknown, unknown, unknown], void>} */
const refund = (host, limiter, key, cost, at) =>
  addon.refund(
    host,
    limiter,
    check.key(key),
    check.number('the cost', cost),
    check.optional(check.number, 'at', at),
  )

/** @type {Operation<[LimiterHandle, unknown, unknown], void>} */
const block = (host, limiter, key, durationMs) =>
  addon.block(host, limiter, check.key(key), check.number('durationMs', durationMs))

/** @type {Operation<[LimiterHandle, unknown], void>} */
const reset = (host, limiter, key) => addon.reset(host, limiter, check.key(key))

/** @type {Operation<[LimiterHandle, unknown], api.Usage[]>} */
const usage = (host, limiter, key) => addon.usage(host, limiter, check.key(key))

/** @type {Operation<[StoreHandle, unknown, unknown], api.StoreRecord | null>} */
const inspect = (host, store, name, key) =>
  addon.inspect(host, store, check.string('the name', name), check.key(key))

module.exports = { block, inspect, refund, reset, usage }
