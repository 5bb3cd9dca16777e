'use strict'

/** @import { ClaimHandle, Grant, LimiterParts } from '../types/addon.js' */
/** @import * as api from '../types/index.js' */

const util = require('node:util')
const { addon } = require('./addon.js')
const { callSync } = require('./call.js')
const check = require('./check.js')
const { giveUpSync, takeClaim } = require('./claim.js')
const { Lease } = require('./lease.js')
const { stepAcquirer } = require('./operations.js')
const { sleep, sleepSync } = require('./sleep.js')
const { resolveStore } = require('./store.js')

/** @type {(value: unknown) => LimiterParts | undefined} */
let inFlightLimiterParts

/** @implements {api.InFlightLimiter} */
class InFlightLimiter {
  #handle
  #name
  #limit
  #store
  #isRemote

  static {
    inFlightLimiterParts = (value) =>
      typeof value === 'object' && value !== null && #handle in value
        ? { rate: null, inFlight: value.#handle, isRemote: value.#isRemote }
        : undefined
  }

  /**
   * @param {string} name
   * @param {number} limit
   * @param {api.InFlightLimiterOptions} [options]
   */
  constructor(name, limit, options) {
    const given = check.options(options, ['leaseMs', 'maxHoldMs', 'store', 'shadow', 'onError'])
    this.#name = check.string('the name', name)
    this.#limit = check.number('the limit', limit)
    const settings = /** @type {const} */ ([
      check.optional(check.boolean, 'shadow', given.shadow) ?? false,
      check.optional(check.string, 'onError', given.onError),
      check.optional(check.number, 'leaseMs', given.leaseMs),
      check.optional(check.number, 'maxHoldMs', given.maxHoldMs),
    ])
    const [store, storeHandle] = resolveStore(given.store)
    this.#store = store
    this.#handle = callSync(addon.newInFlightLimiter, name, limit, storeHandle, ...settings)
    this.#isRemote = addon.isRemote(storeHandle)
  }

  /** @returns {string} */
  get name() {
    return this.#name
  }

  /** @returns {number} */
  get limit() {
    return this.#limit
  }

  /** @returns {api.Store} */
  get store() {
    return this.#store
  }

  /** @type {api.InFlightLimiter['acquire']} */
  async acquire(key, options) {
    const given = check.options(options, ['timeoutMs', 'signal'])
    const signal = check.signal(given.signal)
    const claim = takeClaim()
    /** @type {number | Grant} */
    let next
    try {
      this.#start(claim, key, given.timeoutMs)
      for (;;) {
        if (signal?.aborted) throw signal.reason
        next = await stepAcquirer.async(this.#isRemote, claim)
        if (typeof next !== 'number') break
        await sleep(next, signal)
      }
    } catch (error) {
      giveUpSync(claim)
      throw error
    }
    const lease = new Lease(next, claim, this.#isRemote)
    if (!signal?.aborted) return lease
    // Whoever hears of the abort finds the slot free.
    await lease.release()
    throw signal.reason
  }

  /** @type {api.InFlightLimiter['acquireSync']} */
  acquireSync(key, options) {
    const { timeoutMs } = check.options(options, ['timeoutMs'])
    const claim = takeClaim()
    try {
      this.#start(claim, key, timeoutMs)
      for (;;) {
        const next = stepAcquirer.sync(claim)
        if (typeof next !== 'number') return new Lease(next, claim, this.#isRemote)
        sleepSync(next)
      }
    } catch (error) {
      giveUpSync(claim)
      throw error
    }
  }

  /**
   * Lets an adapter tell a limiter from options.
   *
   * @returns {string}
   */
  get [Symbol.toStringTag]() {
    return 'InFlightLimiter'
  }

  /** @type {util.CustomInspectFunction} */
  [util.inspect.custom](_depth, options) {
    const { name, limit, store } = this
    return `InFlightLimiter ${util.inspect({ name, limit, store }, options)}`
  }

  /**
   * @param {ClaimHandle} claim
   * @param {unknown} key
   * @param {unknown} timeoutMs
   * @returns {void}
   */
  #start(claim, key, timeoutMs = 0) {
    callSync(addon.startAcquirer, claim, this.#handle, check.key(key), check.number('timeoutMs', timeoutMs))
  }
}

module.exports = { InFlightLimiter, inFlightLimiterParts }
