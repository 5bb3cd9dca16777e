'use strict'

/** @import { InFlightLimiterHandle } from '../types/addon.js' */
/** @import * as api from '../types/index.js' */

const util = require('node:util')
const { addon } = require('./addon.js')
const { callSync } = require('./call.js')
const check = require('./check.js')
const { run, runSync } = require('./host.js')
const { setName } = require('./limiter-names.js')
const { optionNames, optionValues } = require('./options.js')
const { listOverrides, removeOverride, setOverride } = require('./overrides.js')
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
    setName(this.#handle, this.#name)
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

  /** @type {api.InFlightLimiter['setOverride']} */
  setOverride(target, limit, options) {
    return run(setOverride, [null, this.#handle], target, limit, options)
  }

  /** @type {api.InFlightLimiter['setOverrideSync']} */
  setOverrideSync(target, limit, options) {
    return runSync(setOverride, [null, this.#handle], target, limit, options)
  }

  /** @type {api.InFlightLimiter['removeOverride']} */
  removeOverride(target) {
    return run(removeOverride, [null, this.#handle], target)
  }

  /** @type {api.InFlightLimiter['removeOverrideSync']} */
  removeOverrideSync(target) {
    return runSync(removeOverride, [null, this.#handle], target)
  }

  /** @type {api.InFlightLimiter['overrides']} */
  overrides() {
    return run(listOverrides, [null, this.#handle])
  }

  /** @type {api.InFlightLimiter['overridesSync']} */
  overridesSync() {
    return runSync(listOverrides, [null, this.#handle])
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
