'use strict'

/** @import { Item, LimiterHandle } from '../types/addon.js' */
/** @import * as api from '../types/index.js' */

const util = require('node:util')
const { addon } = require('./addon.js')
const { beginAttempt, beginAttemptSync } = require('./attempt.js')
const { callSync } = require('./call.js')
const check = require('./check.js')
const { decideLocally, decideRemotely, decideSync } = require('./decide.js')
const { run, runSync } = require('./host.js')
const { listKeys, listKeysSync } = require('./keys.js')
const { setName } = require('./limiter-names.js')
const { block, refund, reset, usage } = require('./operations.js')
const { optionNames, optionValues } = require('./options.js')
const { listOverrides, removeOverride, setOverride } = require('./overrides.js')
const { Mode } = require('./slots.js')
const { resolveStore } = require('./store.js')
const { rateLimits, waitFor, waitForSync } = require('./wait.js')

/** @type {(limiter: unknown, key: unknown, cost: unknown) => Item} */
let rawItem

/** @type {(value: unknown) => LimiterHandle | null} */
let limiterHandle

/** @implements {api.Limiter} */
class Limiter {
  #handle
  #name
  #store
  #shadow
  #decide
  /** @type {readonly api.Rule[] | undefined} */
  #rules

  static {
    rawItem = (limiter, key, cost = 1) => {
      if (typeof limiter !== 'object' || limiter === null || !(#handle in limiter)) {
        throw check.mismatch("an item's limiter", 'a Limiter', limiter)
      }
      return [limiter.#handle, check.key(key), check.number('the cost', cost)]
    }
    limiterHandle = (value) =>
      typeof value === 'object' && value !== null && #handle in value ? value.#handle : null
  }

  /**
   * @param {string} name
   * @param {string} rules
   * @param {api.LimiterOptions} [options]
   */
  constructor(name, rules, options) {
    const given = check.options(options, ['store', ...optionNames('limiter')])
    const [text, values] = [check.string('the rules', rules), optionValues('limiter', given)]
    this.#name = check.string('the name', name)
    this.#shadow = given.shadow === true
    const [store, storeHandle] = resolveStore(given.store)
    this.#store = store
    this.#handle = callSync(addon.newLimiter, name, text, storeHandle, values)
    setName(this.#handle, this.#name)
    this.#decide = addon.isRemote(storeHandle) ? decideRemotely : decideLocally
  }

  /** @returns {string} */
  get name() {
    return this.#name
  }

  /** @returns {readonly api.Rule[]} */
  get rules() {
    return (this.#rules ??= Object.freeze(addon.rules(this.#handle).map((rule) => Object.freeze(rule))))
  }

  /** @returns {api.Store} */
  get store() {
    return this.#store
  }

  /** @returns {boolean} */
  get shadow() {
    return this.#shadow
  }

  /** @type {api.Limiter['consume']} */
  consume(key, cost = 1) {
    return this.#decide(this.#handle, this.#name, Mode.CONSUME, key, cost, 0)
  }

  /** @type {api.Limiter['consumeSync']} */
  consumeSync(key, cost = 1) {
    return decideSync(this.#handle, this.#name, Mode.CONSUME, key, cost, 0)
  }

  /** @type {api.Limiter['peek']} */
  peek(key, cost = 1) {
    return this.#decide(this.#handle, this.#name, Mode.PEEK, key, cost, 0)
  }

  /** @type {api.Limiter['peekSync']} */
  peekSync(key, cost = 1) {
    return decideSync(this.#handle, this.#name, Mode.PEEK, key, cost, 0)
  }

  /** @type {api.Limiter['reserve']} */
  reserve(key, cost = 1, maxWaitMs = Infinity) {
    return this.#decide(this.#handle, this.#name, Mode.RESERVE, key, cost, maxWaitMs)
  }

  /** @type {api.Limiter['reserveSync']} */
  reserveSync(key, cost = 1, maxWaitMs = Infinity) {
    return decideSync(this.#handle, this.#name, Mode.RESERVE, key, cost, maxWaitMs)
  }

  /** @type {api.Limiter['wait']} */
  async wait(key, cost, options) {
    return waitFor(rateLimits([rawItem(this, key, cost)]), options)
  }

  /** @type {api.Limiter['waitSync']} */
  waitSync(key, cost, options) {
    return waitForSync(rateLimits([rawItem(this, key, cost)]), options)
  }

  /** @type {api.Limiter['attempt']} */
  async attempt(key) {
    return beginAttempt([rawItem(this, key, 1)])
  }

  /** @type {api.Limiter['attemptSync']} */
  attemptSync(key) {
    return beginAttemptSync([rawItem(this, key, 1)])
  }

  /** @type {api.Limiter['charge']} */
  charge(key, cost = 1) {
    return this.#decide(this.#handle, this.#name, Mode.CHARGE, key, cost, 0)
  }

  /** @type {api.Limiter['chargeSync']} */
  chargeSync(key, cost = 1) {
    return decideSync(this.#handle, this.#name, Mode.CHARGE, key, cost, 0)
  }

  /** @type {api.Limiter['refund']} */
  refund(key, cost = 1, at) {
    return run(refund, this.#handle, key, cost, at)
  }

  /** @type {api.Limiter['refundSync']} */
  refundSync(key, cost = 1, at) {
    return runSync(refund, this.#handle, key, cost, at)
  }

  /** @type {api.Limiter['block']} */
  block(key, durationMs) {
    return run(block, this.#handle, key, durationMs)
  }

  /** @type {api.Limiter['blockSync']} */
  blockSync(key, durationMs) {
    return runSync(block, this.#handle, key, durationMs)
  }

  /** @type {api.Limiter['reset']} */
  reset(key) {
    return run(reset, this.#handle, key)
  }

  /** @type {api.Limiter['resetSync']} */
  resetSync(key) {
    return runSync(reset, this.#handle, key)
  }

  /** @type {api.Limiter['usage']} */
  usage(key) {
    return run(usage, this.#handle, key)
  }

  /** @type {api.Limiter['usageSync']} */
  usageSync(key) {
    return runSync(usage, this.#handle, key)
  }

  /** @type {api.Limiter['keys']} */
  keys(options) {
    return listKeys(this.#handle, options)
  }

  /** @type {api.Limiter['keysSync']} */
  keysSync(options) {
    return listKeysSync(this.#handle, options)
  }

  /** @type {api.Limiter['setOverride']} */
  setOverride(target, limit, options) {
    return run(setOverride, [this.#handle, null], target, limit, options)
  }

  /** @type {api.Limiter['setOverrideSync']} */
  setOverrideSync(target, limit, options) {
    return runSync(setOverride, [this.#handle, null], target, limit, options)
  }

  /** @type {api.Limiter['removeOverride']} */
  removeOverride(target) {
    return run(removeOverride, [this.#handle, null], target)
  }

  /** @type {api.Limiter['removeOverrideSync']} */
  removeOverrideSync(target) {
    return runSync(removeOverride, [this.#handle, null], target)
  }

  /** @type {api.Limiter['overrides']} */
  overrides() {
    return run(listOverrides, [this.#handle, null])
  }

  /** @type {api.Limiter['overridesSync']} */
  overridesSync() {
    return runSync(listOverrides, [this.#handle, null])
  }

  /**
   * Lets an adapter tell a limiter from options.
   *
   * @returns {string}
   */
  get [Symbol.toStringTag]() {
    return 'Limiter'
  }

  /** @type {util.CustomInspectFunction} */
  [util.inspect.custom](_depth, options) {
    const { name, store, shadow } = this
    return `Limiter ${util.inspect({ name, rules: this.rules.map((rule) => rule.text), store, shadow }, options)}`
  }
}

module.exports = { Limiter, limiterHandle, rawItem }
