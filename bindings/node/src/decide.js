'use strict'

// The hot path: `consume`, `peek`, `reserve` and `charge`. It does what call.js does, in fewer steps.

/** @import { LimiterHandle } from '../types/addon.js' */
/** @import * as api from '../types/index.js' */

const { addon } = require('./addon.js')
const check = require('./check.js')
const { Decision } = require('./decision.js')
const { classify } = require('./errors.js')
const { run } = require('./host.js')
const { emitLogLines } = require('./log.js')
const { Slot, slots } = require('./slots.js')

/**
 * @template Answer
 * @typedef {(limiter: LimiterHandle, name: string, mode: number, key: unknown, cost: unknown, maxWaitMs: unknown) => Answer} Decide
 */

const decideInSlots = addon.decider(slots)
const decideOperation = addon.remoteDecider(slots)

/**
 * Checks the arguments, and puts all but the key in the slots.
 *
 * @type {(mode: number, key: unknown, cost: unknown, maxWaitMs: unknown) => string | Uint8Array}
 */
const prepare = (mode, key, cost, maxWaitMs) => {
  const rawKey = check.key(key)
  slots[Slot.MODE] = mode
  slots[Slot.COST] = check.number('the cost', cost)
  slots[Slot.MAX_WAIT] = check.number('maxWaitMs', maxWaitMs)
  return rawKey
}

/** @type {Decide<api.Decision>} */
const decideSync = (limiter, name, mode, key, cost, maxWaitMs) => {
  try {
    decideInSlots(limiter, prepare(mode, key, cost, maxWaitMs))
  } catch (error) {
    emitLogLines()
    throw classify(error)
  }
  const decision = new Decision(limiter, name)
  if (slots[Slot.LOGGED] !== 0) emitLogLines()
  return decision
}

/** @type {(...args: Parameters<typeof decideSync>) => Promise<api.Decision>} */
const decideLocally = async (limiter, name, mode, key, cost, maxWaitMs) =>
  decideSync(limiter, name, mode, key, cost, maxWaitMs)

/**
 * Not an async function, which would cost each call a second promise.
 *
 * @type {Decide<Promise<api.Decision>>}
 */
const decideRemotely = (limiter, _name, mode, key, cost, maxWaitMs) => {
  try {
    return run(decideOperation, limiter, prepare(mode, key, cost, maxWaitMs))
  } catch (error) {
    return Promise.reject(error)
  }
}

module.exports = { decideLocally, decideRemotely, decideSync }
