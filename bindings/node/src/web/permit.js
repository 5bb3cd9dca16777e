'use strict'

/** @import { IncomingMessage, ServerResponse } from 'node:http' */
/** @import { Admission, ResourceHandle } from '../../types/addon.js' */

const { addon } = require('../addon.js')
const { run } = require('../host.js')
const { warnOfFailure } = require('../log.js')
const { release } = require('../resource.js')
const { finish } = require('../wait.js')
const { beforeHeaders, isOver, whenOver } = require('./exchange.js')

/** The status that an exception counts as, whatever response is made of it. */
const EXCEPTION = 500

/** What an admitted request holds: charges that its response may undo, and slots. */
class Permit {
  /** @type {ResourceHandle | null} Null once it is released. */
  #resource
  /** @type {Promise<void> | undefined} */
  #settlement

  /**
   * @param {ResourceHandle} resource
   * @param {boolean} awaitsStatus Whether only some responses count.
   */
  constructor(resource, awaitsStatus) {
    this.#resource = resource
    /** @readonly */
    this.awaitsStatus = awaitsStatus
  }

  /**
   * Serves the delay, unless the request ends first.
   *
   * @param {IncomingMessage} request One that is not over yet.
   * @param {ServerResponse} response
   * @returns {Promise<Admission | undefined>} A refusal, if the key has been blocked meanwhile.
   */
  async hold(request, response) {
    const ending = new AbortController()
    whenOver(request, response, () => ending.abort())
    try {
      const after = await finish(/** @type {ResourceHandle} */ (this.#resource), null, ending.signal)
      return after !== undefined && 'refusal' in after && after.refusal ? after : undefined
    } catch (error) {
      await this.#release()
      throw error
    }
  }

  /**
   * From now on, settles and releases the permit as the response goes out.
   *
   * @param {IncomingMessage} request
   * @param {ServerResponse} response
   * @returns {Promise<boolean>} False if the request has ended, and has been refunded.
   */
  async letIn(request, response) {
    if (isOver(request, response)) {
      await Promise.all([this.settle(null), this.#release()])
      return false
    }
    if (this.awaitsStatus) beforeHeaders(response, (status) => this.settle(Number(status)))
    whenOver(request, response, () => this.#release())
    return true
  }

  /**
   * Only the first call counts, and none rejects. Once a handler has sent its response, that must not wait for this: the handler
   * and its framework would take it for unsent, and answer again.
   *
   * @param {number | null} status Null for a request that was never let in.
   * @returns {Promise<void>}
   */
  settle(status) {
    if (this.#resource === null) return this.#settlement ?? Promise.resolve()
    // Node is about to refuse a status that is out of range, which the addon can't take either.
    const known = status === null || (status >= 100 && status <= 999) ? status : EXCEPTION
    return (this.#settlement ??= run(addon.settle, this.#resource, known).catch(warnOfFailure))
  }

  /** @returns {Promise<void>} */
  async #release() {
    const resource = this.#resource
    this.#resource = null
    if (resource !== null) await release(resource)
  }
}

module.exports = { EXCEPTION, Permit }
