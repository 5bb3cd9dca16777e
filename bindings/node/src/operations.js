'use strict'

// Each operation once, for both paths of call.js: check the arguments, ask the addon, shape the answer.

/** @import { LimiterHandle, RawItem, StoreHandle } from '../types/addon.js' */
/** @import * as api from '../types/index.js' */

const { addon } = require('./addon.js')
const check = require('./check.js')
const { Decision, decisionAmong } = require('./decision.js')
const { Slot, slots } = require('./slots.js')

const decideInSlots = addon.decider(slots)

/** @type {(limiter: LimiterHandle, mode: number, key: unknown, cost: unknown, maxWaitMs: unknown) => Decision} */
const decide = (limiter, mode, key, cost, maxWaitMs) => {
  const rawKey = check.key(key)
  slots[Slot.MODE] = mode
  slots[Slot.COST] = check.number('the cost', cost)
  slots[Slot.MAX_WAIT] = check.number('maxWaitMs', maxWaitMs)
  decideInSlots(limiter, rawKey)
  return new Decision(limiter)
}

/** @type {(items: RawItem[]) => Decision} */
const consumeAll = (items) => {
  addon.consumeAll(items, slots)
  return decisionAmong(items)
}

/** @type {(limiter: LimiterHandle, key: unknown, cost: unknown, at: unknown) => void} */
const refund = (limiter, key, cost, at) =>
  addon.refund(
    limiter,
    check.key(key),
    check.number('the cost', cost),
    at === undefined ? at : check.number('at', at),
  )

/** @type {(limiter: LimiterHandle, key: unknown, durationMs: unknown) => void} */
const block = (limiter, key, durationMs) =>
  addon.block(limiter, check.key(key), check.number('durationMs', durationMs))

/** @type {(limiter: LimiterHandle, key: unknown) => void} */
const reset = (limiter, key) => addon.reset(limiter, check.key(key))

/** @type {(limiter: LimiterHandle, key: unknown) => api.Usage[]} */
const usage = (limiter, key) => addon.usage(limiter, check.key(key))

/** @type {(store: StoreHandle, name: unknown, key: unknown) => api.StoreRecord | null} */
const inspect = (store, name, key) => addon.inspect(store, check.string('the name', name), check.key(key))

module.exports = { block, consumeAll, decide, inspect, refund, reset, usage }
