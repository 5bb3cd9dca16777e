'use strict'

/** @import { LimiterHandle } from '../types/addon.js' */
/** @import * as api from '../types/index.js' */

const { addon } = require('./addon.js')
const { callSync } = require('./call.js')
const check = require('./check.js')
const { nameOf } = require('./limiter-names.js')
const { Slot, slots } = require('./slots.js')

const REASONS = addon.reasons()

/**
 * Its fields are its own, not getters, so that it logs, spreads and serializes as it is.
 *
 * @implements {api.Decision}
 */
class Decision {
  #limiter
  #moreAfterMs
  #policy

  /**
   * Reads the decision that the addon has just put in the slots.
   *
   * @param {LimiterHandle} limiter The deciding one.
   * @param {string} name The hot path passes it, to save looking it up.
   */
  constructor(limiter, name = nameOf(limiter)) {
    this.#limiter = limiter
    this.#moreAfterMs = slots[Slot.MORE_AFTER]
    this.#policy = slots[Slot.POLICY]
    this.allowed = slots[Slot.ALLOWED] !== 0
    this.reason = REASONS[slots[Slot.REASON] | 0] ?? 'unknown'
    this.limiter = name
    // `| 0` keeps a small number out of a heap box.
    this.rule = slots[Slot.RULE] | 0
    this.limit = slots[Slot.LIMIT]
    this.remaining = slots[Slot.REMAINING]
    this.retryAfterMs = slots[Slot.RETRY_AFTER] < 0 ? null : slots[Slot.RETRY_AFTER]
    this.resetAfterMs = slots[Slot.RESET_AFTER]
    this.delayMs = slots[Slot.DELAY]
    this.cost = slots[Slot.COST]
    this.at = slots[Slot.AT]
    this.degraded = slots[Slot.DEGRADED] !== 0
    this.index = slots[Slot.INDEX] | 0
  }

  /**
   * @param {api.HeaderStyle} [style]
   * @returns {Record<string, string>}
   */
  headers(style = 'ietf') {
    slots[Slot.REASON] = REASONS.includes(this.reason) ? REASONS.indexOf(this.reason) : REASONS.length
    slots[Slot.RULE] = this.rule
    slots[Slot.LIMIT] = this.limit
    slots[Slot.REMAINING] = this.remaining
    slots[Slot.RETRY_AFTER] = this.retryAfterMs ?? -1
    slots[Slot.RESET_AFTER] = this.resetAfterMs
    slots[Slot.MORE_AFTER] = this.#moreAfterMs
    slots[Slot.POLICY] = this.#policy
    slots[Slot.DELAY] = this.delayMs
    slots[Slot.COST] = this.cost
    slots[Slot.AT] = this.at
    slots[Slot.DEGRADED] = Number(this.degraded)
    return Object.fromEntries(
      callSync(addon.headers, this.#limiter, slots, check.string('the header style', style)),
    )
  }
}

module.exports = { Decision }
