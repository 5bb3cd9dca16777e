'use strict'

/** @import { Grant } from '../types/addon.js' */
/** @import * as api from '../types/index.js' */

const { release, renew } = require('./operations.js')

// Node has these from 18.18 and 20.4. Before that, they are the symbols that it went on to use.
/** @type {typeof Symbol.dispose} */
const dispose = Symbol.dispose ?? Symbol.for('nodejs.dispose')
/** @type {typeof Symbol.asyncDispose} */
const asyncDispose = Symbol.asyncDispose ?? Symbol.for('nodejs.asyncDispose')

/**
 * Its fields are its own, as a decision's are. The addon releases it when its claim is collected.
 *
 * @implements {api.Lease}
 */
class Lease {
  #claim
  #isRemote

  /**
   * @param {Grant} grant
   * @param {boolean} isRemote
   */
  constructor(grant, isRemote) {
    this.#claim = grant.claim
    this.#isRemote = isRemote
    this.allowed = grant.allowed
    this.reason = grant.reason
    this.limit = grant.limit
    this.remaining = grant.remaining
    this.degraded = grant.degraded
  }

  /** @type {api.Lease['renew']} */
  async renew() {
    return this.#claim !== null && renew.async(this.#isRemote, this.#claim)
  }

  /** @type {api.Lease['renewSync']} */
  renewSync() {
    return this.#claim !== null && renew.sync(this.#claim)
  }

  /** @type {api.Lease['release']} */
  async release() {
    if (this.#claim !== null) await release.async(this.#isRemote, this.#claim)
  }

  /** @type {api.Lease['releaseSync']} */
  releaseSync() {
    if (this.#claim !== null) release.sync(this.#claim)
  }

  /** @returns {Promise<void>} */
  [asyncDispose]() {
    return this.release()
  }

  /** @returns {void} */
  [dispose]() {
    this.releaseSync()
  }
}

module.exports = { Lease }
