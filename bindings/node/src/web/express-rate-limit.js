'use strict'

/** @import * as api from '../../types/express-rate-limit.js' */

const check = require('../check.js')
const { ConfigError } = require('../errors.js')
const { Limiter } = require('../limiter.js')

/**
 * The middleware compares the hits with a limit that can differ for each request, so the store only counts,
 * in a window as large as a rule can be.
 */
const CAPACITY = 1e12

/** @implements {api.SluicegateStore} */
class SluicegateStore {
  #name
  #options
  /** @type {Limiter | undefined} */
  #limiter
  /** @type {unknown} */
  #fault = new ConfigError("the store has no window yet: pass it to express-rate-limit's rateLimit()")

  /**
   * @param {string} name
   * @param {api.SluicegateStoreOptions} [options]
   */
  constructor(name, options) {
    const given = /** @type {api.SluicegateStoreOptions} */ (check.options(options, ['store', 'onError']))
    // The window comes later, but the rest can be checked now.
    const { store } = new Limiter(name, 'unlimited', given)
    this.#name = name
    this.#options = { ...given, store }
  }

  /** @returns {string} */
  get prefix() {
    return `${this.#name}:`
  }

  /** @type {api.SluicegateStore['init']} */
  init({ windowMs }) {
    if (this.#limiter !== undefined) {
      throw new ConfigError(`the store '${this.#name}' is in use: make one for each rateLimit()`)
    }
    try {
      if (!Number.isSafeInteger(windowMs)) throw check.mismatch('windowMs', 'a whole number', windowMs)
      this.#limiter = new Limiter(this.#name, `${CAPACITY}/${windowMs}ms fixed_window`, this.#options)
    } catch (error) {
      // The middleware only logs this and carries on, so each request has to say it again.
      throw (this.#fault = error)
    }
  }

  /** @type {api.SluicegateStore['increment']} */
  async increment(key) {
    const { allowed, cost, remaining, retryAfterMs, resetAfterMs } = await this.#counter().consume(key)
    // A block, or on_error=deny.
    if (!allowed) return hits(CAPACITY, retryAfterMs ?? resetAfterMs)
    // Under on_error=allow nothing is counted, and 1 is the least that the middleware takes.
    return hits(cost === 0 ? 1 : CAPACITY - remaining, resetAfterMs)
  }

  /** @type {api.SluicegateStore['decrement']} */
  async decrement(key) {
    await this.#counter().refund(key)
  }

  /** @type {api.SluicegateStore['get']} */
  async get(key) {
    const [{ used, resetAfterMs }] = await this.#counter().usage(key)
    return used === 0 ? undefined : hits(used, resetAfterMs)
  }

  /** @type {api.SluicegateStore['resetKey']} */
  async resetKey(key) {
    await this.#counter().reset(key)
  }

  /** @type {api.SluicegateStore['resetAll']} */
  async resetAll() {
    const limiter = this.#counter()
    for await (const key of limiter.keys()) await limiter.reset(key)
  }

  /** @returns {Limiter} */
  #counter() {
    if (this.#limiter === undefined) throw this.#fault
    return this.#limiter
  }
}

/**
 * The middleware compares `resetTime` with this machine's clock, which need not be the store's.
 *
 * @param {number} totalHits
 * @param {number} resetAfterMs
 * @returns {api.Hits}
 */
function hits(totalHits, resetAfterMs) {
  return { totalHits, resetTime: new Date(Date.now() + Math.ceil(resetAfterMs)) }
}

module.exports = { SluicegateStore }
