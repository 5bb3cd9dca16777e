'use strict'

/** @import { Admission, ResourceHandle } from '../../types/addon.js' */
/** @import { Exchange } from './gate.js' */

const { addon } = require('../addon.js')
const { run } = require('../host.js')
const { warn, warnOfFailure } = require('../log.js')
const { release } = require('../resource.js')
const { finish } = require('../wait.js')
const { FAILED, SUCCEEDED, stateOf } = require('./request-state.js')

/** What an admitted request holds: charges that its response may undo, and slots. */
class Permit {
  /** @type {ResourceHandle | null} Null once it is released. */
  #resource
  #exchange
  #count
  #args
  /** @type {Promise<void> | undefined} */
  #settlement
  #awaitsVerdict = false

  /**
   * @param {ResourceHandle} resource
   * @param {Exchange} exchange
   * @param {unknown} count The gate's option.
   * @param {unknown[]} args What the framework gives the user's functions.
   */
  constructor(resource, exchange, count, args) {
    this.#resource = resource
    this.#exchange = exchange
    this.#count = count
    this.#args = args
  }

  /**
   * Serves the delay of a request that is not over yet, unless the request ends first.
   *
   * @returns {Promise<Admission | undefined>} A refusal, if the key has been blocked meanwhile.
   */
  async hold() {
    const ending = new AbortController()
    this.#exchange.whenOver(() => ending.abort())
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
   * @returns {Promise<boolean>} False if the request has ended, and has been refunded.
   */
  async letIn() {
    const exchange = this.#exchange
    if (exchange.isOver()) {
      await this.withdraw()
      return false
    }
    if (this.#count !== 'all') exchange.whenAnswered?.((status) => this.settle(status))
    exchange.whenOver(() => this.#release())
    return true
  }

  /**
   * Gives everything back, as for a request that was never let in.
   *
   * @returns {Promise<void>}
   */
  async withdraw() {
    if (this.#resource !== null) await Promise.all([send(this.#resource, null), this.#release()])
  }

  /**
   * Only the first call of this or `fail` counts, and none rejects. Once a handler has sent its response, that must not wait for
   * this: the handler and its framework would take it for unsent, and answer again.
   *
   * @param {number} status The response's.
   * @param {unknown[]} args For a `count` function.
   * @returns {Promise<void> | undefined}
   */
  settle(status, args = this.#args) {
    const count = this.#count
    return this.#settleAs(() => (typeof count === 'function' ? verdictOf(count, args) : status))
  }

  /**
   * An exception is a failure, whatever response is made of it.
   *
   * @returns {Promise<void> | undefined}
   */
  fail() {
    return this.#settleAs(() => FAILED)
  }

  /**
   * @param {() => number | Promise<number>} findStatus Not asked if the handler has marked the request.
   * @returns {Promise<void> | undefined}
   */
  #settleAs(findStatus) {
    const resource = this.#resource
    if (this.#settlement !== undefined || resource === null || this.#count === 'all') return this.#settlement
    const status = stateOf(this.#exchange.owner).mark ?? findStatus()
    if (typeof status === 'number') return (this.#settlement = send(resource, status))
    this.#awaitsVerdict = true
    return (this.#settlement = status.then((known) => send(resource, known)))
  }

  /** @returns {Promise<void>} */
  async #release() {
    const resource = this.#resource
    if (resource === null) return
    this.#resource = null
    // A release would settle the request as unanswered.
    if (this.#awaitsVerdict) await this.#settlement
    await release(resource)
  }
}

/**
 * @param {ResourceHandle} resource
 * @param {number | null} status Null for a request that was never let in.
 * @returns {Promise<void>}
 */
function send(resource, status) {
  return run(addon.settle, resource, status).catch(warnOfFailure)
}

/**
 * A gate with a `count` function counts failures, so the function's answer becomes a status.
 *
 * @param {Function} counts
 * @param {unknown[]} args
 * @returns {number | Promise<number>} A promise only if the function gives one.
 */
function verdictOf(counts, args) {
  const statusOf = (/** @type {unknown} */ answer) => (answer ? FAILED : SUCCEEDED)
  const onError = (/** @type {unknown} */ error) => {
    warn(`a count function threw, so its request counts: ${error instanceof Error ? error : typeof error}`)
    return FAILED
  }
  try {
    const answer = counts(...args)
    return typeof answer?.then === 'function'
      ? Promise.resolve(answer).then(statusOf, onError)
      : statusOf(answer)
  } catch (error) {
    return onError(error)
  }
}

module.exports = { Permit }
