'use strict'

// A `fetch` that keeps within an API's limits.

/** @import { Part, ResourceHandle } from '../types/addon.js' */
/** @import * as api from '../types/fetch.js' */
/** @import { Decision } from '../types/index.js' */

const { addon } = require('./addon.js')
const { callSync } = require('./call.js')
const check = require('./check.js')
const { run } = require('./host.js')
const { nameOfPart } = require('./limiter-names.js')
const { checkLimits, partsFor } = require('./limits.js')
const { optionNames, optionValues } = require('./options.js')
const { release, takeResource } = require('./resource.js')
const { finish } = require('./wait.js')
const { headerLines } = require('./web/headers.js')

const LIMIT_OPTIONS = /** @type {const} */ (['key', 'cost', 'settle'])
/** A body that is shorter frees its slots even if nobody reads it. */
const READ_AHEAD_BYTES = 1 << 20

/** @implements {api.LimitExceededError} */
class LimitExceededError extends Error {
  /** @readonly */
  code = 'SLUICEGATE_LIMIT_EXCEEDED'

  static {
    this.prototype.name = 'LimitExceededError'
  }

  /**
   * @param {Decision} decision
   * @param {Part} part The limit that refused it.
   */
  constructor({ reason, retryAfterMs }, part) {
    const isOfRate = part[0] !== null
    super(
      `the request was not sent, because ${isOfRate ? 'a rate' : 'an in-flight'} limit refused it (${reason})`,
    )
    this.reason = reason
    this.limiter = nameOfPart(part)
    this.retryAfterMs = isOfRate ? retryAfterMs : null
  }
}

/** @type {typeof api.rateLimitedFetch} */
function rateLimitedFetch(given, options) {
  const own = check.options(options, [...LIMIT_OPTIONS, 'fetch', ...optionNames('outbound')])
  const limits = checkLimits(given, own, LIMIT_OPTIONS)
  const policy = callSync(addon.newOutboundPolicy, optionValues('outbound', own))
  const send = /** @type {typeof fetch} */ (check.optional(check.callback, 'fetch', own.fetch) ?? fetch)

  return async (input, init) => {
    const request = input instanceof Request ? input : undefined
    const url = new URL(request?.url ?? String(input))
    const { parts, positions } = await partsFor(limits, [url, init ?? {}, request])
    if (parts.length === 0) return send(input, init)

    const signal = (init?.signal === undefined ? request?.signal : init.signal) ?? undefined
    const canResend = isReusable(init?.body ?? request?.body)
    const call = takeResource()
    /** @type {Response | undefined} */
    let response
    try {
      callSync(addon.beginOutbound, call, policy, url.hostname, parts)
      do {
        discard(response)
        await wait(call, parts, signal)
        response = await send(input, init)
      } while (await run(addon.respond, call, response.status, headerLines(response.headers), canResend))

      const settlers = positions.map((position) => limits[position].settle)
      if (settlers.some(Boolean) && isWhole(response)) await settle(call, settlers, response)
      else if (response.body !== null && parts.some(([rate]) => rate === null))
        return untilRead(response, call)
    } catch (error) {
      discard(response)
      await release(call)
      throw error
    }
    await release(call)
    return response
  }
}

/**
 * @param {ResourceHandle} call
 * @param {Part[]} parts
 * @param {AbortSignal | undefined} signal
 * @returns {Promise<void>}
 */
async function wait(call, parts, signal) {
  const decision = /** @type {Decision} */ (await finish(call, parts, signal))
  if (signal?.aborted) throw signal.reason
  if (!decision.allowed) throw new LimitExceededError(decision, parts[decision.index])
}

/**
 * Each function gets a response of its own, since a body can be read only once.
 *
 * @param {ResourceHandle} call
 * @param {(Function | undefined)[]} settlers
 * @param {Response} response
 * @returns {Promise<void>}
 */
async function settle(call, settlers, response) {
  const body = response.body === null ? null : await response.clone().arrayBuffer()
  const costs = await Promise.all(settlers.map((settler) => settler?.(new Response(body, response))))
  const checked = costs.map((cost) => check.optional(check.number, 'what settle gives', cost ?? undefined))
  await run(addon.settleCosts, call, checked)
}

/**
 * @param {Response} response
 * @param {ResourceHandle} call It is released when the body has ended, failed or been cancelled.
 * @returns {Response}
 */
function untilRead(response, call) {
  const source = /** @type {ReadableStream<Uint8Array>} */ (response.body).getReader()
  const end = () => release(call)
  source.closed.then(end, end)
  const body = new ReadableStream(
    {
      type: 'bytes',
      async pull(controller) {
        let chunk = await source.read()
        while (chunk.value?.length === 0) chunk = await source.read()
        // A byte stream takes over the memory that it is given, so it gets a copy.
        if (!chunk.done) return controller.enqueue(new Uint8Array(chunk.value))
        controller.close()
        controller.byobRequest?.respond(0)
      },
      cancel: (reason) => source.cancel(reason),
    },
    { highWaterMark: READ_AHEAD_BYTES },
  )
  return standingFor(response, new Response(body, { headers: response.headers }))
}

/**
 * @param {Response} original
 * @param {Response} copy It gets the fields that a constructor can't set, or not to every value.
 * @returns {Response}
 */
function standingFor(original, copy) {
  const fields = /** @type {const} */ (['status', 'statusText', 'ok', 'url', 'redirected', 'type'])
  for (const name of fields) Object.defineProperty(copy, name, { value: original[name] })
  const clone = () => standingFor(original, Response.prototype.clone.call(copy))
  return Object.defineProperty(copy, 'clone', { value: clone })
}

/**
 * @param {unknown} body
 * @returns {boolean} False for a stream.
 */
function isReusable(body) {
  return !(Symbol.asyncIterator in Object(body))
}

/**
 * @param {Response} response
 * @returns {boolean}
 */
function isWhole(response) {
  return response.ok && !response.headers.get('content-type')?.startsWith('text/event-stream')
}

/**
 * Frees the connection of a response that nobody will read.
 *
 * @param {Response | undefined} response
 * @returns {void}
 */
function discard(response) {
  response?.body?.cancel().catch(() => {})
}

module.exports = { LimitExceededError, rateLimitedFetch }
