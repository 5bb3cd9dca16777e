'use strict'

/** @import { Admission, Item, ResourceHandle } from '../types/addon.js' */
/** @import * as api from '../types/index.js' */

const { addon } = require('./addon.js')
const { Decision } = require('./decision.js')
const { asyncDispose, dispose } = require('./dispose.js')
const { run, runSync } = require('./host.js')
const { warnOfFailure } = require('./log.js')
const { recycle, release, releaseSync, takeResource } = require('./resource.js')
const { Slot, slots } = require('./slots.js')

/**
 * Releasing its resource is a failure. The addon does that when the resource is collected, and when the thread ends.
 *
 * @implements {api.Attempt}
 */
class Attempt {
  /** @type {ResourceHandle | null} Null if nothing was counted, and once the attempt has ended. */
  #resource

  /**
   * @param {Admission} admission
   * @param {Item[]} items
   * @param {ResourceHandle} resource The one that asked, which is the attempt's from now on.
   */
  constructor({ decision: numbers, hasPermit }, items, resource) {
    slots.set(/** @type {number[]} */ (numbers))
    const decision = new Decision(items[slots[Slot.INDEX]][0])
    this.allowed = decision.allowed
    this.decision = decision
    this.#resource = hasPermit ? resource : null
    if (!hasPermit) recycle(resource)
  }

  /** @type {api.Attempt['succeed']} */
  async succeed() {
    const resource = this.#takeResource()
    if (resource === null) return
    await run(addon.endAttempt, resource, true).catch(warnOfFailure)
    await release(resource)
  }

  /** @type {api.Attempt['succeedSync']} */
  succeedSync() {
    const resource = this.#takeResource()
    if (resource === null) return
    try {
      runSync(addon.endAttempt, resource, true)
    } catch (error) {
      warnOfFailure(error)
    }
    releaseSync(resource)
  }

  /** @type {api.Attempt['fail']} */
  async fail() {
    const resource = this.#takeResource()
    if (resource !== null) await release(resource)
  }

  /** @type {api.Attempt['failSync']} */
  failSync() {
    const resource = this.#takeResource()
    if (resource !== null) releaseSync(resource)
  }

  /** @returns {Promise<void>} */
  [asyncDispose]() {
    return this.fail()
  }

  /** @returns {void} */
  [dispose]() {
    this.failSync()
  }

  /** @returns {ResourceHandle | null} */
  #takeResource() {
    const resource = this.#resource
    this.#resource = null
    return resource
  }
}

/**
 * @param {Item[]} items
 * @returns {Promise<api.Attempt>}
 */
async function beginAttempt(items) {
  const resource = takeResource()
  try {
    return new Attempt(await run(addon.attempt, resource, items), items, resource)
  } catch (error) {
    releaseSync(resource)
    throw error
  }
}

/**
 * @param {Item[]} items
 * @returns {api.Attempt}
 */
function beginAttemptSync(items) {
  const resource = takeResource()
  try {
    return new Attempt(runSync(addon.attempt, resource, items), items, resource)
  } catch (error) {
    releaseSync(resource)
    throw error
  }
}

module.exports = { beginAttempt, beginAttemptSync }
