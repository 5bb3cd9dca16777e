'use strict'

// All that the adapters share. Each is left with where its framework keeps things, and how it answers.

/** @import { IncomingMessage, ServerResponse } from 'node:http' */
/** @import { Admission as RawAdmission, Part } from '../../types/addon.js' */
/** @import { Refusal } from '../../types/web.js' */

const { addon } = require('../addon.js')
const { callSync } = require('../call.js')
const check = require('../check.js')
const { Decision } = require('../decision.js')
const { run } = require('../host.js')
const { optionNames, optionValues } = require('../options.js')
const { recycle, takeResource } = require('../resource.js')
const { Slot, slots } = require('../slots.js')
const { isOver } = require('./exchange.js')
const { LIMIT_OPTIONS, checkLimits, partsFor } = require('../limits.js')
const { Permit } = require('./permit.js')

const GATE_OPTIONS = [...LIMIT_OPTIONS, 'route', 'skip', ...optionNames('gate'), 'onRefused']

const { REFUSAL_TYPE } = addon

/**
 * @typedef {object} Admission
 * @property {Decision | undefined} decision
 * @property {[name: string, value: string][]} headers They are on the response already.
 * @property {Refusal | undefined} refusal
 * @property {Permit | undefined} permit If the response's status matters.
 */

/** @type {Admission} */
const UNLIMITED = { decision: undefined, headers: [], refusal: undefined, permit: undefined }

class Gate {
  #handle
  #limits
  #route
  #skip
  #countsAll

  /**
   * @param {unknown} limits
   * @param {unknown} options
   */
  constructor(limits, options) {
    const given = check.options(options, GATE_OPTIONS)
    this.#limits = checkLimits(limits, given)
    this.#route = check.optional(check.callback, 'route', given.route)
    this.#skip = check.optional(check.callback, 'skip', given.skip)
    this.#countsAll = (given.count ?? 'all') === 'all'
    /** @readonly */
    this.onRefused = check.optional(check.callback, 'onRefused', given.onRefused)
    this.#handle = callSync(addon.newGate, optionValues('gate', given))
  }

  /**
   * Decides, sets the headers, and serves the delay.
   *
   * @param {IncomingMessage} request
   * @param {ServerResponse} response
   * @param {unknown[]} args What the framework gives the user's functions.
   * @param {() => string} findRoute Asked only if a limit needs the template.
   * @returns {Promise<Admission | null>} Null if the request is over. It holds no slot, so it must not be served.
   */
  async admit(request, response, args, findRoute) {
    if (this.#skip !== undefined && (await this.#skip.apply(undefined, args))) return UNLIMITED
    const { parts, positions } = await partsFor(this.#limits, args)
    if (parts.length === 0) return UNLIMITED
    const route = parts.some(([, , , , perRoute]) => perRoute) ? await this.#template(args, findRoute) : ''
    // A closed socket has no address either.
    if (isOver(request, response)) return null

    const peer = request.socket.remoteAddress ?? ''
    const forwardedFor = check.commaList('X-Forwarded-For', request.headers['x-forwarded-for'] ?? '')
    const resource = takeResource()
    let raw = await run(addon.admit, this.#handle, [[peer, forwardedFor, '', ''], route, '', parts], resource)
    if (!raw.hasPermit) recycle(resource)
    const permit = raw.hasPermit ? new Permit(resource, !this.#countsAll) : undefined
    if (permit && raw.delayMs > 0 && !isOver(request, response))
      raw = (await permit.hold(request, response)) ?? raw
    const isAlive = permit ? await permit.letIn(request, response) : !isOver(request, response)
    if (!isAlive) return null

    if (!response.headersSent) for (const [name, value] of raw.headers) response.setHeader(name, value)
    const decision = decisionOf(raw, parts, positions)
    const refusal = raw.refusal
      ? { ...raw.refusal, index: positions[raw.refusal.index], decision }
      : undefined
    return { decision, headers: raw.headers, refusal, permit: permit?.awaitsStatus ? permit : undefined }
  }

  /**
   * @param {unknown[]} args
   * @param {() => string} findRoute
   * @returns {Promise<string>}
   */
  async #template(args, findRoute) {
    if (this.#route === undefined) return findRoute()
    return check.string('the route', (await this.#route.apply(undefined, args)) ?? '')
  }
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
