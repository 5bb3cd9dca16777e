'use strict'

/** @import { IncomingMessage, ServerResponse } from 'node:http' */
/** @import { ResourceHandle } from '../../types/addon.js' */

const { addon } = require('../addon.js')
const { run } = require('../host.js')
const { warnOfFailure } = require('../log.js')
const { release } = require('../resource.js')
const { sleep } = require('../sleep.js')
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
   * Serves the delay, and from then on settles and releases the permit as the response goes out.
   *
   * @param {IncomingMessage} request
   * @param {ServerResponse} response
   * @param {number} delayMs
   * @returns {Promise<boolean>} False if the request ended first, and has been refunded.
   */
  async letIn(request, response, delayMs) {
    if (delayMs > 0 && !isOver(request, response)) await hold(request, response, delayMs)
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

/**
 * @param {IncomingMessage} request
 * @param {ServerResponse} response
 * @param {number} ms
 * @returns {Promise<void>}
 */
async function hold(request, response, ms) {
  const ending = new AbortController()
  whenOver(request, response, () => ending.abort())
  const end = performance.now() + ms
  for (let left = ms; left > 0 && !ending.signal.aborted; left = end - performance.now()) {
    await sleep(left, ending.signal)
  }
}

module.exports = { EXCEPTION, Permit }
