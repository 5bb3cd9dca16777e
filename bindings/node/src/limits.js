'use strict'

// An adapter's limits: checked when it is made, and turned into the addon's parts for each request.

/** @import { InFlightLimiterHandle, LimiterHandle, Part } from '../types/addon.js' */

const { addon } = require('./addon.js')
const { callSync } = require('./call.js')
const check = require('./check.js')
const { inFlightLimiterHandle } = require('./in-flight-limiter.js')
const { limiterHandle } = require('./limiter.js')

/** What a limit may say for itself, and an adapter for all of its limits. */
const LIMIT_OPTIONS = /** @type {const} */ (['key', 'cost', 'perRoute'])

const A_LIMITER = 'a Limiter or an InFlightLimiter'

/**
 * @typedef {{ [name in (typeof LIMIT_OPTIONS)[number] | 'settle']?: unknown }} Defaults
 * @typedef {[rate: LimiterHandle | null, inFlight: InFlightLimiterHandle | null]} AnyLimiter One of them is null.
 * @typedef {object} Limit
 * @property {AnyLimiter | Function} limiter
 * @property {Function | undefined} key
 * @property {number | Function} cost
 * @property {boolean} perRoute
 * @property {Function | undefined} settle Only in an HTTP client.
 */

/**
 * @param {unknown} value
 * @returns {AnyLimiter | undefined}
 */
function asLimiter(value) {
  const [rate, inFlight] = [limiterHandle(value), inFlightLimiterHandle(value)]
  return rate === null && inFlight === null ? undefined : [rate, inFlight]
}

/**
 * @param {unknown} given One limit, or an array of them.
 * @param {Defaults} defaults
 * @param {readonly (keyof Defaults)[]} known What a limit may say for itself.
 * @returns {Limit[]}
 */
function checkLimits(given, defaults, known = LIMIT_OPTIONS) {
  const limits = Array.from(Array.isArray(given) ? given : [given], (limit) =>
    checkLimit(limit, defaults, known),
  )
  /** @type {(limit: Limit) => Part} */
  const declared = ({ limiter, key, cost, perRoute }) => {
    const [rate, inFlight] = typeof limiter === 'function' ? [null, null] : limiter
    // The position of the first limit with this key function stands for the key.
    const standIn = key && String(limits.findIndex((other) => other.key === key))
    return [rate, inFlight, standIn, typeof cost === 'number' ? cost : 1, perRoute]
  }
  callSync(addon.checkLimits, limits.map(declared))
  return limits
}

/**
 * @param {unknown} given
 * @param {Defaults} defaults
 * @param {readonly (keyof Defaults)[]} known
 * @returns {Limit}
 */
function checkLimit(given, defaults, known) {
  /** @type {Defaults & { limiter?: unknown }} */
  const own = check.isPlain(given) ? check.options(given, ['limiter', ...known]) : { limiter: given }
  const { key = defaults.key, cost = defaults.cost ?? 1, perRoute = defaults.perRoute ?? false } = own
  const limiter = typeof own.limiter === 'function' ? own.limiter : asLimiter(own.limiter)
  if (limiter === undefined) {
    throw check.mismatch("a limit's limiter", `${A_LIMITER}, or a function that chooses one`, own.limiter)
  }
  if (typeof cost !== 'number' && typeof cost !== 'function') {
    throw check.mismatch('cost', 'a number or a function', cost)
  }
  return {
    limiter,
    key: check.optional(check.callback, 'key', key),
    cost,
    perRoute: check.boolean('perRoute', perRoute),
    settle: check.optional(check.callback, 'settle', own.settle ?? defaults.settle),
  }
}

/**
 * @param {Limit[]} limits
 * @param {unknown[]} args What the framework gives the user's functions.
 * @returns {Promise<{ parts: Part[], positions: number[] }>} A limit whose chooser
 *   gives null has no part, so `positions` has each part's among the limits.
 */
async function partsFor(limits, args) {
  // A function that several limits share may look something up, so it is asked once.
  const answers = new Map()
  /** @type {(source: unknown) => unknown} */
  const ask = (source) => {
    if (typeof source !== 'function') return source
    if (!answers.has(source)) answers.set(source, source(...args))
    return answers.get(source)
  }
  /** @type {Awaited<ReturnType<typeof partsFor>>} */
  const found = { parts: [], positions: [] }
  for (const [position, limit] of limits.entries()) {
    const limiter = typeof limit.limiter === 'function' ? chosen(await ask(limit.limiter)) : limit.limiter
    if (limiter === undefined) continue
    const key = (await ask(limit.key)) ?? null
    const cost = limiter[0] === null ? 1 : check.number('the cost', await ask(limit.cost))
    found.parts.push([...limiter, key === null ? key : check.key(key), cost, limit.perRoute])
    found.positions.push(position)
  }
  return found
}

/**
 * @param {unknown} answer
 * @returns {AnyLimiter | undefined}
 */
function chosen(answer) {
  const limiter = asLimiter(answer)
  if (limiter !== undefined || answer === null) return limiter
  throw check.mismatch('the chosen limiter', `${A_LIMITER}, or null for none`, answer)
}

module.exports = { LIMIT_OPTIONS, asLimiter, checkLimits, partsFor }
