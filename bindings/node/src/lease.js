'use strict'

/** @import { ClaimHandle, Grant } from '../types/addon.js' */
/** @import * as api from '../types/index.js' */

const { giveUp, giveUpSync } = require('./claim.js')
const { renew } = require('./operations.js')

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
  /** @type {ClaimHandle | null} Null unless it holds a slot. */
  #claim
  #isRemote

  /**
   * @param {Grant} grant
   * @param {ClaimHandle} claim The one that asked, which is the lease's from now on.
   * @param {boolean} isRemote
   */
  constructor(grant, claim, isRemote) {
    this.#claim = claim
    this.#isRemote = isRemote
    this.allowed = grant.allowed
    this.reason = grant.reason
    this.limit = grant.limit
    this.remaining = grant.remaining
    this.degraded = grant.degraded
    if (grant.reason !== 'ok') this.#giveUp(giveUpSync)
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
    await this.#giveUp((claim) => giveUp(this.#isRemote, claim))
  }

  /** @type {api.Lease['releaseSync']} */
  releaseSync() {
    this.#giveUp(giveUpSync)
  }

  /** @returns {Promise<void>} */
  [asyncDispose]() {
    return this.release()
  }

  /** @returns {void} */
  [dispose]() {
    this.releaseSync()
  }

  /**
   * @template Answer
   * @param {(claim: ClaimHandle) => Answer} how
   * @returns {Answer | undefined}
   */
  #giveUp(how) {
    const claim = this.#claim
    this.#claim = null
    return claim === null ? undefined : how(claim)
  }
}

module.exports = { Lease }
