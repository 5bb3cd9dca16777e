'use strict'

// A gate's view of a Fetch API `Request`, whose handler returns a `Response`.

/** @import { Exchange } from './gate.js' */

const { headerLines } = require('./headers.js')

/** A body of so few chunks frees its slots even if nobody reads it. */
const READ_AHEAD_CHUNKS = 4

/** @implements {Omit<Exchange, 'addHeaders' | 'client' | 'peer' | 'route'>} */
class FetchExchange {
  #request
  #headers
  /** @type {(() => unknown)[]} */
  #listeners = []

  /**
   * @param {Request} request
   * @param {object} owner
   */
  constructor(request, owner) {
    this.#request = request
    this.#headers = request.headers
    this.owner = owner
    this.method = request.method
  }

  /** @type {Exchange['header']} */
  header(name) {
    return this.#headers.get(name) ?? ''
  }

  /** @type {Exchange['headerLines']} */
  headerLines() {
    return headerLines(this.#headers)
  }

  /** @type {Exchange['isOver']} */
  isOver() {
    return this.#request.signal.aborted
  }

  /** @type {Exchange['whenOver']} */
  whenOver(listener) {
    this.#listeners.push(listener)
    this.#request.signal.addEventListener('abort', listener)
  }

  /** @returns {Promise<void>} */
  async end() {
    const listeners = this.#listeners.splice(0)
    for (const listener of listeners) this.#request.signal.removeEventListener('abort', listener)
    await Promise.all(listeners.map((listener) => listener()))
  }

  /**
   * Ends the exchange now or, if it holds slots, once the response's body has ended, failed or been cancelled.
   *
   * @param {Response} response
   * @param {boolean} holdsSlots
   * @returns {Promise<Response>} To send in its place.
   */
  async endWith(response, holdsSlots) {
    if (!holdsSlots || this.#listeners.length === 0 || this.method === 'HEAD' || response.body === null) {
      await this.end()
      return response
    }
    const source = response.body.getReader()
    const ended = source.closed.catch(() => {}).then(() => this.end())
    const body = new ReadableStream(
      {
        async pull(controller) {
          const { done, value } = await source.read()
          if (!done) return controller.enqueue(value)
          // A serverless platform may freeze the process as soon as the body ends.
          await ended
          controller.close()
        },
        cancel: (reason) => source.cancel(reason),
      },
      { highWaterMark: READ_AHEAD_CHUNKS },
    )
    return new Response(body, response)
  }
}

/** @returns {Response} For a client that has gone, with the status that nginx logs for one. */
function unanswered() {
  return new Response(null, { status: 499 })
}

module.exports = { FetchExchange, unanswered }
