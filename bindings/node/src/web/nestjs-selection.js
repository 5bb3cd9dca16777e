'use strict'

// Asking a gate's functions about a request that the guards have not let through: not yet, or not at all.

/** @import { Exchange, Gate, Role, Selection } from './gate.js' */

const check = require('../check.js')
const { asLimiter } = require('../limits.js')

/** What the client sent, and the platform's own objects. No guard is expected to change these. */
const FIXED = new Set(
  'app body connection cookies headers ips params query rawBody rawHeaders route routeOptions server signedCookies socket subdomains'.split(
    ' ',
  ),
)

/** What stands for the answer of a function that has none without a user. */
const FALLBACKS = { skip: false, limiter: null, key: null, cost: 1 }

/** @type {Record<Role, (answer: unknown) => boolean>} */
const IS_USABLE = {
  skip: () => true,
  limiter: (answer) => answer === null || asLimiter(answer) !== undefined,
  key: (answer) => answer === null || answer === undefined || check.key(answer) !== undefined,
  cost: (answer) => Number.isSafeInteger(answer),
}

/**
 * @typedef {object} EarlySelection
 * @property {Selection} selection What the functions give now.
 * @property {boolean} isFinal Whether no guard can change that.
 * @property {(position: number) => boolean} isOpen Whether a guard may change this limit.
 * @property {(position: number) => boolean} isAnswered Whether this limit's own functions all had an answer.
 */

/**
 * @param {Gate} gate
 * @param {Exchange} exchange
 * @param {object[]} args The request and the response.
 * @param {boolean} isRejected If so, no error of a function takes the place of the guard's.
 * @returns {Promise<EarlySelection>}
 */
async function selectEarly(gate, exchange, args, isRejected) {
  /** @type {Map<Function, ReturnType<typeof watch>>} */
  const calls = new Map()
  // The position of `skip` is undefined.
  const [open, unanswered] = [new Set(), new Set()]
  const selection = await gate.select(exchange, args, (source, role, position) => async () => {
    const call = calls.get(source) ?? watch(source, args)
    calls.set(source, call)
    // A function that reads nothing here and has no answer looks for the user elsewhere, as in an `AsyncLocalStorage`.
    // `undefined` from `skip` is an answer: no.
    let isEmpty = true
    const isOpen = () => call.isOpen || (isEmpty && !call.hasRead)
    try {
      const answer = await call.answer
      isEmpty = answer === undefined && role !== 'skip'
      if (!(isOpen() || isRejected) || IS_USABLE[role](answer)) return answer
    } catch (error) {
      if (!(isOpen() || isRejected)) throw error
    } finally {
      if (isOpen()) open.add(position)
    }
    unanswered.add(position)
    return FALLBACKS[role]
  })
  return {
    selection,
    isFinal: open.size === 0,
    isOpen: (position) => open.has(position) || open.has(undefined),
    isAnswered: (position) => !unanswered.has(position),
  }
}

/**
 * Calls a function, and notes whether it looks at something that a guard may set: a property that is missing, or an object
 * such as `request.raw` or `response.locals`. Objects are not wrapped in turn, since that would change their identity.
 *
 * @param {Function} source
 * @param {object[]} args
 * @returns {{ answer: Promise<unknown>, isOpen: boolean, hasRead: boolean }} The flags are known once the answer has settled.
 */
function watch(source, args) {
  let isOpen = false
  let hasRead = false
  /** @type {(target: object, name: string | symbol) => unknown} */
  const get = (target, name) => {
    hasRead = true
    const value = Reflect.get(target, name)
    const mayChange = value === undefined || typeof value === 'object'
    if (mayChange && typeof name === 'string' && !FIXED.has(name)) isOpen = true
    return value
  }
  /** @type {ProxyHandler<object>} */
  const traps = {
    get,
    has: (target, name) => (get(target, name), Reflect.has(target, name)),
    getOwnPropertyDescriptor: (target, name) => (
      get(target, name),
      Reflect.getOwnPropertyDescriptor(target, name)
    ),
  }
  return {
    answer: new Promise((resolve) => resolve(source(...args.map((it) => new Proxy(it, traps))))),
    get isOpen() {
      return isOpen
    },
    get hasRead() {
      return hasRead
    },
  }
}

module.exports = { selectEarly }
