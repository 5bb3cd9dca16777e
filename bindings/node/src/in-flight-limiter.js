'use strict'

/** @import { InFlightLimiterHandle } from '../types/addon.js' */
/** @import * as api from '../types/index.js' */

const util = require('node:util')
const { addon } = require('./addon.js')
const { callSync } = require('./call.js')
const check = require('./check.js')
const { optionNames, optionValues } = require('./options.js')
const { resolveStore } = require('./store.js')
const { slot, waitFor, waitForSync } = require('./wait.js')

/** @type {(value: unknown) => InFlightLimiterHandle | null} */
let inFlightLimiterHandle

/** @implements {api.InFlightLimiter} */
class InFlightLimiter {
  #handle
  #name
  #limit
  #store

  static {
    inFlightLimiterHandle = (value) =>
      typeof value === 'object' && value !== null && #handle in value ? value.#handle : null
  }

  /**
   * @param {string} name
   * @param {number} limit
   * @param {api.InFlightLimiterOptions} [options]
   */
  constructor(name, limit, options) {
    const given = check.options(options, ['store', ...optionNames('inFlightLimiter')])
    this.#name = check.string('the name', name)
    this.#limit = check.number('the limit', limit)
    const values = optionValues('inFlightLimiter', given)
    const [store, storeHandle] = resolveStore(given.store)
    this.#store = store
    this.#handle = callSync(addon.newInFlightLimiter, name, limit, storeHandle, values)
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
    return waitFor(slot(this.#handle, key), options)
  }

  /** @type {api.InFlightLimiter['acquireSync']} */
  acquireSync(key, options) {
    return waitForSync(slot(this.#handle, key), options)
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
}

module.exports = { InFlightLimiter, inFlightLimiterHandle }
