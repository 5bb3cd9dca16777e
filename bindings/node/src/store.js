'use strict'

/** @import { StoreHandle } from '../types/addon.js' */
/** @import * as api from '../types/index.js' */

const util = require('node:util')
const { addon } = require('./addon.js')
const { callSync } = require('./call.js')
const check = require('./check.js')
const { listen, run, runSync } = require('./host.js')
const { inspect } = require('./operations.js')

/** @type {(value: unknown) => StoreHandle | undefined} */
let handleOf

/** @implements {api.Store} */
class Store {
  #handle

  static {
    handleOf = (value) =>
      typeof value === 'object' && value !== null && #handle in value ? value.#handle : undefined
  }

  /** @param {string} [url] */
  constructor(url) {
    this.#handle =
      url === undefined
        ? callSync(addon.openDefaultStore, process.env.SLUICEGATE_STORE ?? '')
        : callSync(addon.openStore, check.string("the store's URL", url))
    if (addon.isRemote(this.#handle)) listen()
  }

  /** @returns {string} */
  get url() {
    return addon.storeUrl(this.#handle)
  }

  /** @type {api.Store['ping']} */
  ping() {
    return run(addon.ping, this.#handle)
  }

  /** @type {api.Store['pingSync']} */
  pingSync() {
    return runSync(addon.ping, this.#handle)
  }

  /** @type {api.Store['stats']} */
  async stats() {
    return callSync(addon.stats, this.#handle)
  }

  /** @type {api.Store['statsSync']} */
  statsSync() {
    return callSync(addon.stats, this.#handle)
  }

  /** @type {api.Store['inspect']} */
  inspect(name, key) {
    return run(inspect, this.#handle, name, key)
  }

  /** @type {api.Store['inspectSync']} */
  inspectSync(name, key) {
    return runSync(inspect, this.#handle, name, key)
  }

  /** @type {api.Store['advance']} */
  advance(durationMs) {
    callSync(addon.advance, this.#handle, check.number('durationMs', durationMs))
  }

  /** @type {api.Store['setTime']} */
  setTime(microseconds) {
    callSync(addon.setTime, this.#handle, check.number('the time', microseconds))
  }

  /**
   * Lets a limiter refuse a store that was passed in place of `{ store }`.
   *
   * @returns {string}
   */
  get [Symbol.toStringTag]() {
    return 'Store'
  }

  /** @type {util.CustomInspectFunction} */
  [util.inspect.custom](_depth, options) {
    return `Store ${util.inspect({ url: this.url }, options)}`
  }
}

/**
 * The store that a limiter's `store` option means, and its handle.
 *
 * @param {unknown} option
 * @returns {[Store, StoreHandle]}
 */
function resolveStore(option) {
  const store = option === undefined || typeof option === 'string' ? new Store(option) : option
  const handle = handleOf(store)
  if (handle === undefined) throw check.mismatch('store', 'a Store or a URL string', option)
  return [/** @type {Store} */ (store), handle]
}

module.exports = { Store, resolveStore }
