'use strict'

/** @import { ResourceHandle, Grant } from '../types/addon.js' */
/** @import * as api from '../types/index.js' */

const { addon } = require('./addon.js')
const { asyncDispose, dispose } = require('./dispose.js')
const { run, runSync } = require('./host.js')
const { recycle, release, releaseSync } = require('./resource.js')

/**
 * Its fields are its own, as a decision's are. The addon releases it when its resource is collected.
 *
 * @implements {api.Lease}
 */
class Lease {
  /** @type {ResourceHandle | null} Null unless it holds a slot. */
  #resource

  /**
   * @param {Grant} grant
   * @param {string} limiter Its name.
   * @param {ResourceHandle} resource The one that asked, which is the lease's from now on.
   */
  constructor(grant, limiter, resource) {
    this.#resource = resource
    this.allowed = grant.allowed
    this.reason = grant.reason
    this.limiter = limiter
    this.limit = grant.limit
    this.remaining = grant.remaining
    this.degraded = grant.degraded
    if (grant.reason !== 'ok') this.#letGo(recycle)
  }

  /** @type {api.Lease['renew']} */
  async renew() {
    return this.#resource !== null && run(addon.renew, this.#resource)
  }

  /** @type {api.Lease['renewSync']} */
  renewSync() {
    return this.#resource !== null && runSync(addon.renew, this.#resource)
  }

  /** @type {api.Lease['release']} */
  async release() {
    await this.#letGo(release)
  }

  /** @type {api.Lease['releaseSync']} */
  releaseSync() {
    this.#letGo(releaseSync)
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
   * @param {(resource: ResourceHandle) => Answer} how
   * @returns {Answer | undefined}
   */
  #letGo(how) {
    const resource = this.#resource
    this.#resource = null
    return resource === null ? undefined : how(resource)
  }
}

module.exports = { Lease }
