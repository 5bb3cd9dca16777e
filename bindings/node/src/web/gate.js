'use strict'

// All that the adapters share. Each is left with where its framework keeps things, and how it answers.

/** @import { Addresses, Admission as RawAdmission, Part } from '../../types/addon.js' */
/** @import { Refusal } from '../../types/web.js' */
/** @import { Limit } from '../limits.js' */
/** @import { HeaderList } from './headers.js' */

const { addon } = require('../addon.js')
const { callSync } = require('../call.js')
const check = require('../check.js')
const { Decision } = require('../decision.js')
const { run } = require('../host.js')
const { nameOfPart } = require('../limiter-names.js')
const { optionNames, optionValues } = require('../options.js')
const { recycle, takeResource } = require('../resource.js')
const { Slot, slots } = require('../slots.js')
const { LIMIT_OPTIONS, checkLimits, partsFor } = require('../limits.js')
const { Permit } = require('./permit.js')
const { addShadows, stateOf } = require('./request-state.js')

const GATE_OPTIONS = [...LIMIT_OPTIONS, 'route', 'skip', ...optionNames('gate'), 'onRefused']

const { REFUSAL_TYPE } = addon

/**
 * One request and its response, in whatever form the framework has them.
 *
 * @typedef {object} Exchange
 * @property {object} owner The same object for every gate that the request meets.
 * @property {string} method
 * @property {(name: string) => string} header A request's header, by its name in lower case. Empty if absent.
 * @property {() => string} headerLines
 * @property {() => string} peer The connection's remote address. Empty if unknown.
 * @property {() => string} client The client's address by the framework's proxy setting, or `TRUSTS_EVERYONE`.
 * @property {() => string} route Asked only if a limit needs the template.
 * @property {(headers: HeaderList) => void} addHeaders To the response.
 * @property {() => boolean} isOver Whether the client has gone, or something else has answered.
 * @property {(listener: () => unknown) => void} whenOver Calls back when the body has been sent or the client has gone, and
 *   perhaps again after that. The request must not be over yet.
 * @property {(listener: (status: number) => void) => void} [whenAnswered] Without it, the adapter settles the permit.
 */

/** @typedef {Awaited<ReturnType<typeof partsFor>>} Selection The limits of one request. */

/**
 * @typedef {'skip' | 'limiter' | 'key' | 'cost'} Role
 * @typedef {(source: Function, role: Role, position?: number) => Function} Wrap Gives what to ask in place of a user's function.
 */

/**
 * @typedef {object} Admission
 * @property {Decision} [decision]
 * @property {HeaderList} headers The exchange has been given them.
 * @property {Refusal} [refusal]
 * @property {Permit} [permit]
 * @property {boolean} holdsSlots
 * @property {RawAdmission['shadows']} [shadows] This gate's own. `shadowsOf` gives the request's.
 */

/** @type {Selection} */
const NO_LIMITS = { parts: [], positions: [] }
/** @type {Admission} */
const UNLIMITED = { headers: [], holdsSlots: false }

class Gate {
  #handle
  #limits
  #route
  #skip
  #count

  /**
   * @param {unknown} limits
   * @param {unknown} options
   */
  constructor(limits, options) {
    const given = check.options(options, GATE_OPTIONS)
    this.#limits = checkLimits(limits, given)
    this.#route = check.optional(check.callback, 'route', given.route)
    this.#skip = check.optional(check.callback, 'skip', given.skip)
    this.#count = given.count ?? 'all'
    /** @readonly */
    this.onRefused = check.optional(check.callback, 'onRefused', given.onRefused)
    const count = typeof given.count === 'function' ? 'failed' : given.count
    const trustedProxies = check.optional(check.proxies, 'trustedProxies', given.trustedProxies)
    this.#handle = callSync(addon.newGate, optionValues('gate', { ...given, count, trustedProxies }))
  }

  /** @returns {boolean} */
  get countsFailures() {
    return typeof this.#count === 'string' && this.#count.trim().toLowerCase() === 'failed'
  }

  /**
   * Decides, sets the headers, and serves the delay.
   *
   * @param {Exchange} exchange
   * @param {unknown[]} args What the framework gives the user's functions.
   * @returns {Promise<Admission | null>} Null if the request is over. It holds no slot, so it must not be served.
   */
  async admit(exchange, args) {
    return this.apply(await this.select(exchange, args), exchange, args)
  }

  /**
   * The first half of `admit`. It asks the user's functions, and counts nothing.
   *
   * @param {Exchange} exchange
   * @param {unknown[]} args
   * @param {Wrap} [wrap]
   * @returns {Promise<Selection>}
   */
  async select(exchange, args, wrap) {
    if (exchange.method === 'OPTIONS' && callSync(addon.isPreflight, exchange.headerLines())) return NO_LIMITS
    const skip = this.#skip && wrap ? wrap(this.#skip, 'skip') : this.#skip
    if (skip !== undefined && (await skip(...args))) return NO_LIMITS
    return partsFor(wrap ? this.#limits.map((limit, at) => wrapped(limit, at, wrap)) : this.#limits, args)
  }

  /**
   * The second half of `admit`.
   *
   * @param {Selection} selection
   * @param {Exchange} exchange
   * @param {unknown[]} args
   * @param {boolean} isProvisional Whether the caller may withdraw the permit. If so, only a refusal sets headers and
   *   shadow results, and later gates don't take these limits for counted.
   * @returns {Promise<Admission | null>}
   */
  async apply({ parts, positions }, exchange, args, isProvisional = false) {
    if (parts.length === 0) return UNLIMITED
    const route = parts.some(([, , , , perRoute]) => perRoute) ? await this.#template(exchange, args) : ''
    // A closed socket has no address either.
    if (exchange.isOver()) return null

    const state = stateOf(exchange.owner)
    const addresses = addressesFor(parts, exchange)
    const resource = takeResource()
    let raw = await run(addon.admit, this.#handle, [addresses, route, state.applied, parts], resource)
    const { shadows } = raw
    if (!raw.hasPermit) recycle(resource)
    const permit = raw.hasPermit ? new Permit(resource, exchange, this.#count, args) : undefined
    if (permit && raw.delayMs > 0 && !exchange.isOver()) raw = (await permit.hold()) ?? raw
    const isAlive = permit ? await permit.letIn() : !exchange.isOver()
    if (!isAlive) return null

    if (!raw.refusal && !isProvisional) state.applied = raw.applied
    if (permit) state.permits.push(permit)
    if (raw.refusal || !isProvisional) {
      exchange.addHeaders(raw.headers)
      addShadows(exchange.owner, shadows)
    }
    const decision = decisionOf(raw, parts, positions)
    const refusal = raw.refusal
      ? {
          ...raw.refusal,
          index: positions[raw.refusal.index],
          limiter: nameOfPart(parts[raw.refusal.index]),
          decision,
          shadows: state.shadows,
        }
      : undefined
    const holdsSlots = permit !== undefined && parts.some(([rate]) => rate === null)
    return { decision, headers: raw.headers, refusal, permit, holdsSlots, shadows }
  }

  /**
   * @param {Exchange} exchange
   * @param {unknown[]} args
   * @returns {Promise<string>}
   */
  async #template(exchange, args) {
    if (this.#route === undefined) return exchange.route()
    return check.string('the route', (await this.#route.apply(undefined, args)) ?? '')
  }
}

/**
 * @param {Limit} limit
 * @param {number} position
 * @param {Wrap} wrap
 * @returns {Limit}
 */
function wrapped(limit, position, wrap) {
  const copy = { ...limit }
  for (const role of /** @type {const} */ (['limiter', 'key', 'cost'])) {
    const source = limit[role]
    if (typeof source === 'function') copy[role] = wrap(source, role, position)
  }
  return copy
}

/**
 * @param {Part[]} parts
 * @param {Exchange} exchange
 * @returns {Addresses} Empty if every part has a key of its own.
 */
function addressesFor(parts, exchange) {
  if (parts.every(([, , key]) => key !== null)) return ['', '', '', '']
  return [
    exchange.peer(),
    exchange.header('x-forwarded-for'),
    exchange.header('forwarded'),
    exchange.client(),
  ]
}

/**
 * @param {RawAdmission} raw
 * @param {Part[]} parts
 * @param {number[]} positions
 * @returns {Decision | undefined}
 */
function decisionOf(raw, parts, positions) {
  if (raw.decision === null) return undefined
  slots.set(raw.decision)
  const part = slots[Slot.INDEX]
  slots[Slot.INDEX] = positions[part]
  return new Decision(/** @type {NonNullable<Part[0]>} */ (parts[part][0]))
}

/**
 * For a framework that goes on by a callback. That would take a falsy error for none, and serve the request.
 *
 * @param {Promise<boolean>} mayGoOn
 * @param {(error?: Error) => void} next
 * @returns {void}
 */
function proceed(mayGoOn, next) {
  mayGoOn.then(
    (isAdmitted) => isAdmitted && next(),
    (error) => next(error || new Error(`a function of the rate limit threw ${error}`)),
  )
}

module.exports = { GATE_OPTIONS, Gate, REFUSAL_TYPE, proceed }
