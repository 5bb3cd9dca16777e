'use strict'

/** @import { Decision } from '../../types/index.js' */
/** @import * as api from '../../types/express-rate-limit.js' */

const timers = require('node:timers/promises')
const check = require('../check.js')
const { ConfigError } = require('../errors.js')
const { Limiter } = require('../limiter.js')

/**
 * The middleware compares the hits with a limit that can differ for each request, so the store counts in a window almost
 * as large as a rule can be. No override has this odd a limit, so any other limit is an override's.
 */
const CAPACITY = 1e12 - 11
/** The hits of a request that is to be refused, whatever the middleware's limit. */
const REFUSED = 1e12
/** How long the middleware may take to send a refusal, and so to take its hit back. */
const REFUSAL_MS = 5000

/** @implements {api.SluicegateStore} */
class SluicegateStore {
  #name
  #options
  /** @type {Limiter | undefined} */
  #limiter
  /** @type {Limiter | undefined} Has the middleware's limit, if that is fixed, so that the metrics and the record show its refusals. */
  #enforcer
  #windowMs = 0
  /** The middleware's limit, or 1 if that is a function. */
  #limit = 1
  /** @type {Map<string, { count: number, expiry: NodeJS.Timeout }> | undefined} Under `skipFailedRequests`, each key's refusals that are yet to be taken back. */
  #uncounted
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
  init({ windowMs, limit, skipFailedRequests }) {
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
    this.#windowMs = windowMs
    if (typeof limit === 'number' && Number.isFinite(limit)) this.#limit = Math.floor(limit)
    if (typeof limit === 'number' && limit >= 0 && limit < CAPACITY) {
      this.#enforcer = new Limiter(this.#name, `${this.#limit}/${windowMs}ms fixed_window`, this.#options)
    }
    if (skipFailedRequests) this.#uncounted = new Map()
  }

  /** @type {api.SluicegateStore['increment']} */
  async increment(key) {
    const decision = await (this.#enforcer ?? this.#counter()).consume(key)
    const { allowed, cost, delayMs, retryAfterMs, resetAfterMs } = decision
    if (!allowed) {
      const excess = await this.#countExcess(key, decision)
      if (excess !== undefined) return excess
      // A block, an override, or on_error=deny.
      this.#noteUncounted(key)
      return hits(REFUSED, retryAfterMs ?? (resetAfterMs || this.#windowMs))
    }
    // Under `unlimited` and on_error=allow nothing is counted, and 1 is the least that the middleware takes.
    const answer = hits(cost === 0 ? 1 : this.#totalHits(decision), resetAfterMs)
    if (delayMs > 0) await timers.setTimeout(delayMs)
    return answer
  }

  /** @type {api.SluicegateStore['decrement']} */
  async decrement(key) {
    const uncounted = this.#uncounted?.get(key)
    if (uncounted !== undefined && uncounted.count > 0) uncounted.count--
    else await this.#recorder().refund(key)
  }

  /** @type {api.SluicegateStore['get']} */
  async get(key) {
    const inUse = (await this.#counter().usage(key)).filter(({ used }) => used > 0)
    const tightest = inUse.sort((one, other) => one.remaining - other.remaining).at(0)
    return tightest && hits(this.#totalHits(tightest), tightest.resetAfterMs)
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

  /**
   * The middleware expects a hit past its limit to count too. Neither call here adds to the metrics.
   *
   * @param {string} key
   * @param {Decision} refusal
   * @returns {Promise<api.Hits | undefined>} Undefined if something other than the middleware's limit has refused the hit.
   */
  async #countExcess(key, { reason, limit }) {
    const isOverLimit = reason === 'limited' || reason === 'too_large'
    if (this.#enforcer === undefined || !isOverLimit || limit !== this.#limit) return undefined
    const before = await this.#counter().peek(key)
    if (before.limit !== CAPACITY) return undefined
    const { resetAfterMs } = await this.#recorder().charge(key)
    return hits(Math.max(limit, CAPACITY - before.remaining) + 1, resetAfterMs)
  }

  /**
   * The middleware knows nothing of an override. So it is given the hits that leave as much of its own limit as the override has left.
   *
   * @param {{ limit: number, remaining: number }} rule
   * @returns {number}
   */
  #totalHits({ limit, remaining }) {
    return Math.max(1, (limit === CAPACITY ? limit : this.#limit) - remaining)
  }

  /**
   * The middleware takes back a refusal as a failed request. A refund for that would free a hit that was served.
   *
   * @param {string} key
   * @returns {void}
   */
  #noteUncounted(key) {
    const uncounted = this.#uncounted
    if (uncounted === undefined) return
    const entry = uncounted.get(key) ?? {
      count: 0,
      expiry: setTimeout(() => uncounted.delete(key), REFUSAL_MS).unref(),
    }
    uncounted.set(key, entry)
    entry.count++
    entry.expiry.refresh()
  }

  /** @returns {Limiter} The enforcer, unless there is none or its limit is 0, since such a rule keeps no count. */
  #recorder() {
    return this.#enforcer !== undefined && this.#limit > 0 ? this.#enforcer : this.#counter()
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
