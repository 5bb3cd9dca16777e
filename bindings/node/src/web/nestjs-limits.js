'use strict'

// Which limits a NestJS route has, and when each is decided.
//
// A limit has to come before the guards to keep guesses from them, and after them to know the user. So each is tried before,
// and put off if one of its functions reads something that a guard may set. A request that a guard then rejects is counted
// as it stands.

/** @import { ExecutionContext } from '@nestjs/common' */
/** @import { Refusal } from '../../types/web.js' */
/** @import { Admission, Exchange, Selection } from './gate.js' */

const check = require('../check.js')
const { HttpException } = require('@nestjs/common')
const { ConfigError } = require('../errors.js')
const { ExpressExchange } = require('./express-exchange.js')
const { FastifyExchange } = require('./fastify-exchange.js')
const { GATE_OPTIONS, Gate, REFUSAL_TYPE } = require('./gate.js')
const { selectEarly } = require('./nestjs-selection.js')
const { addShadows, shadowsOf } = require('./request-state.js')

/** The metadata of a controller or a handler: its `Declaration`s, and whether it is exempt from those further out. */
const DECLARED = 'sluicegate:limits'
const SKIPPED = 'sluicegate:skipped'

/** The module's options that are also the defaults of each decorator. */
const SHARED_OPTIONS = /** @type {const} */ (['trustedProxies', 'headers', 'message', 'onRefused'])

/** @typedef {{ limits: unknown, options: Record<string, unknown> }} Declaration */

/**
 * @typedef {object} Reply What Express's response and Fastify's reply have in common.
 * @property {(code: number) => unknown} status
 * @property {(name: string, value: string) => unknown} header
 * @property {boolean} [headersSent]
 */

/**
 * @typedef {object} Progress How far one gate has got with one request.
 * @property {Set<number>} decided The positions of the limits that have been applied for good.
 * @property {boolean} isDone
 * @property {Admission['decision']} [decision] The one with the least left.
 * @property {{ positions: number[], admission: Admission } | undefined} [provisional] What is counted until the guards pass.
 */

/** @typedef {(gate: Gate, progress: Progress, exchange: Exchange, args: [any, any]) => Promise<void>} Stage */

/** The limits of one application. */
class AppLimits {
  #moduleGates
  #shared
  /** @type {WeakMap<Declaration, Gate>} */
  #gates = new WeakMap()
  /** @type {WeakMap<object, Map<Gate, Progress>>} By request. */
  #progress = new WeakMap()
  /** @type {WeakSet<object>} The requests that a limit has refused or failed, which no further limit counts. */
  #stopped = new WeakSet()

  /** @param {unknown} given The module's options. */
  constructor(given) {
    const { limits, ...options } = check.options(given, ['limits', ...GATE_OPTIONS])
    const gate = new Gate(limits === undefined ? () => null : limits, options)
    const unused = definedEntries(options).find(([name]) => !SHARED_OPTIONS.some((it) => it === name))
    if (limits === undefined && unused !== undefined) {
      throw new ConfigError(
        `the module has no limits for ${unused[0]} to apply to: give it limits, or give that option to @RateLimit()`,
      )
    }
    this.#moduleGates = limits === undefined ? [] : [gate]
    this.#shared = Object.fromEntries(SHARED_OPTIONS.map((name) => [name, options[name]]))
  }

  /**
   * Decides the limits that no guard can change. Like the next two methods, it throws for a refusal.
   *
   * @param {ExecutionContext} context
   * @returns {Promise<void>}
   */
  beforeGuards(context) {
    return this.#decide(context, decideEarly)
  }

  /**
   * @param {ExecutionContext} context
   * @returns {Promise<void>}
   */
  afterGuards(context) {
    return this.#decide(context, decideRest)
  }

  /**
   * @param {ExecutionContext} context
   * @returns {Promise<void>}
   */
  async afterRejection(context) {
    if (!this.#stopped.has(context.getArgByIndex(0))) await this.#decide(context, decideRejected)
  }

  /**
   * @param {ExecutionContext} context
   * @param {Stage} stage
   * @returns {Promise<void>}
   */
  async #decide(context, stage) {
    const gates = this.#gatesOf(context)
    if (gates.length === 0) return
    const [request, response, next] = context.getArgs()
    const byGate = this.#progress.get(request) ?? new Map()
    this.#progress.set(request, byGate)
    /** @type {Exchange} */
    const exchange = response.raw
      ? new FastifyExchange(request, response)
      : new ExpressExchange(request, response, next)
    try {
      for (const gate of gates) {
        const progress = byGate.get(gate) ?? { decided: new Set(), isDone: false }
        byGate.set(gate, progress)
        if (!progress.isDone) await stage(gate, progress, exchange, [request, response])
      }
    } catch (error) {
      this.#stopped.add(request)
      throw error
    }
  }

  /**
   * @param {ExecutionContext} context
   * @returns {Gate[]} From the outermost in.
   */
  #gatesOf(context) {
    const isHttp = context.getType() === 'http'
    let gates = isHttp ? this.#moduleGates : []
    for (const target of [context.getClass(), context.getHandler()]) {
      /** @type {Declaration[]} */
      const declared = Reflect.getMetadata(DECLARED, target) ?? []
      const outer = Reflect.getMetadata(SKIPPED, target) ? [] : gates
      gates = [...outer, ...declared.map((declaration) => this.#gateOf(declaration))]
    }
    if (isHttp || gates.length === 0) return gates
    throw new ConfigError(
      `@RateLimit() is for HTTP routes, not ${context.getType()}: call the limiter in the handler`,
    )
  }

  /**
   * @param {Declaration} declaration
   * @returns {Gate}
   */
  #gateOf(declaration) {
    let gate = this.#gates.get(declaration)
    if (gate === undefined) {
      const options = { ...this.#shared, ...Object.fromEntries(definedEntries(declaration.options)) }
      this.#gates.set(declaration, (gate = new Gate(declaration.limits, options)))
    }
    return gate
  }
}

/** @type {(options: object) => [string, unknown][]} */
const definedEntries = (options) => Object.entries(options).filter(([, value]) => value !== undefined)

/** @type {Stage} */
async function decideEarly(gate, progress, exchange, args) {
  await withdrawProvisional(progress)
  const { selection, isFinal, isOpen, isAnswered } = await selectEarly(gate, exchange, args, false)
  progress.isDone = isFinal
  // Slots wait for the last rate limit, so that a flood which that refuses takes none.
  const ready = isFinal ? selection : filter(ratesOf(selection), (position) => !isOpen(position))
  await applyOnce(gate, progress, ready, exchange, args)
  if (isFinal || !gate.countsFailures) return

  // A limit on failures is there to stop guesses, so it can't wait to see whether this one is right.
  const guess = filter(
    ratesOf(selection),
    (position) => !progress.decided.has(position) && isAnswered(position),
  )
  const admission = await enforce(gate, await gate.apply(guess, exchange, args, true), ...args)
  progress.provisional = { positions: guess.positions, admission }
}

/** @type {Stage} */
async function decideRest(gate, progress, exchange, args) {
  await withdrawProvisional(progress)
  await applyOnce(gate, progress, await gate.select(exchange, args), exchange, args)
}

/** @type {Stage} */
async function decideRejected(gate, progress, exchange, args) {
  const { decided, provisional } = progress
  provisional?.positions.forEach((position) => decided.add(position))
  exchange.addHeaders(provisional?.admission.headers ?? [])
  addShadows(exchange.owner, provisional?.admission.shadows)
  const { selection } = await selectEarly(gate, exchange, args, true)
  const rest = filter(ratesOf(selection), (position) => !decided.has(position))
  const response = args[1].raw ?? args[1]
  if (!response.headersSent) return applyOnce(gate, progress, rest, exchange, args)

  // The guard has sent a response of its own. It is too late to refuse the request, but not to count it.
  const admission = await gate.apply(rest, Object.assign(exchange, { isOver: () => false }), args)
  args[0].rateLimitShadows = shadowsOf(exchange.owner)
  await admission?.permit?.settle(response.statusCode)
}

/**
 * Applies those of the selection's limits that the request has not met yet.
 *
 * @param {Gate} gate
 * @param {Progress} progress
 * @param {Selection} selection
 * @param {Exchange} exchange
 * @param {[any, any]} args
 * @returns {Promise<void>}
 */
async function applyOnce(gate, progress, selection, exchange, args) {
  const fresh = filter(selection, (position) => !progress.decided.has(position))
  fresh.positions.forEach((position) => progress.decided.add(position))
  const { decision } = await enforce(gate, await gate.apply(fresh, exchange, args), ...args)
  if (decision === undefined) return
  if (decision.remaining <= (progress.decision?.remaining ?? Infinity)) progress.decision = decision
  args[0].rateLimit = progress.decision
}

/** @type {(progress: Progress) => Promise<void>} */
async function withdrawProvisional(progress) {
  await progress.provisional?.admission.permit?.withdraw()
  progress.provisional = undefined
}

/** @type {(selection: Selection, keep: (position: number, index: number) => boolean) => Selection} */
const filter = ({ parts, positions }, keep) => ({
  parts: parts.filter((_, index) => keep(positions[index], index)),
  positions: positions.filter(keep),
})

/** @type {(selection: Selection) => Selection} */
const ratesOf = (selection) => filter(selection, (_, index) => selection.parts[index][0] !== null)

/**
 * @param {Gate} gate
 * @param {Admission | null} admission
 * @param {{ raw?: object, rateLimit?: unknown, rateLimitShadows?: unknown }} request
 * @param {Reply} response
 * @returns {Promise<Admission>} It never settles for a request that is over or answered. Nest has no other way to stop one
 *   without having an exception filter answer it again.
 */
async function enforce(gate, admission, request, response) {
  if (admission !== null) {
    const { decision, refusal } = admission
    request.rateLimitShadows = shadowsOf(request.raw ?? request)
    if (refusal === undefined) return admission
    if (decision !== undefined) request.rateLimit = decision
    if (gate.onRefused === undefined) throw exceptionOf(refusal, response)
    response.status(refusal.status)
    await gate.onRefused.call(undefined, request, response, refusal)
  }
  return new Promise(() => {})
}

/**
 * @param {Refusal} refusal
 * @param {Reply} response
 * @returns {HttpException}
 */
function exceptionOf({ body, status }, response) {
  const problem = JSON.parse(body)
  // Nest resets a media type that is set before the exception, and a filter may send another body. So the type is set only
  // when the problem itself is serialized.
  const toJSON = (/** @type {string} */ key) => {
    if (key === '' && !response.headersSent) response.header('Content-Type', REFUSAL_TYPE)
    return { ...problem }
  }
  Object.defineProperty(problem, 'toJSON', { value: toJSON })
  return Object.assign(new HttpException(problem, status), { message: problem.detail })
}

module.exports = { AppLimits, DECLARED, SKIPPED }
