'use strict'

// Which limits a NestJS route has, and when each is decided.
//
// A limit has to come before the guards to count the logins that they reject, and after them to know the user. So each is tried
// before, and put off if one of its functions reads something that the request doesn't have yet.

/** @import { ExecutionContext } from '@nestjs/common' */
/** @import { Refusal } from '../../types/web.js' */
/** @import { Admission, Exchange } from './gate.js' */

const check = require('../check.js')
const { HttpException } = require('@nestjs/common')
const { ConfigError } = require('../errors.js')
const { ExpressExchange } = require('./express-exchange.js')
const { FastifyExchange } = require('./fastify-exchange.js')
const { GATE_OPTIONS, Gate, REFUSAL_TYPE } = require('./gate.js')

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

/** The limits of one application. */
class AppLimits {
  #moduleGates
  #shared
  /** @type {WeakMap<Declaration, Gate>} */
  #gates = new WeakMap()
  /** @type {WeakMap<object, Set<Gate>>} By request. */
  #decided = new WeakMap()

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
   * Decides the request's limits that are still open. It throws for a refusal.
   *
   * @param {ExecutionContext} context
   * @param {boolean} isLastChance Whether all guards have run.
   * @returns {Promise<void>}
   */
  async decide(context, isLastChance) {
    const gates = this.#gatesOf(context)
    if (gates.length === 0) return
    const [request, response, next] = context.getArgs()
    const decided = this.#decided.get(request) ?? new Set()
    this.#decided.set(request, decided)
    /** @type {Exchange} */
    const exchange = response.raw
      ? new FastifyExchange(request, response)
      : new ExpressExchange(request, response, next)
    const args = [request, response]
    for (const gate of gates) {
      if (decided.has(gate)) continue
      const select = (/** @type {object} */ view) => gate.select(exchange, [view, response])
      const selection = await (isLastChance ? select(request) : unlessTooEarly(request, select))
      if (selection === undefined) continue
      decided.add(gate)
      await enforce(gate, await gate.apply(selection, exchange, args), request, response)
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

/**
 * @template Answer
 * @param {object} request
 * @param {(request: object) => Promise<Answer>} ask
 * @returns {Promise<Answer | undefined>} Undefined if `ask` has read a property that a guard may yet set.
 */
async function unlessTooEarly(request, ask) {
  let isTooEarly = false
  const view = new Proxy(request, {
    get(target, name) {
      const value = Reflect.get(target, name)
      // A client can leave the body out, and must not be able to put a limit off.
      if ((value === undefined || value === null) && typeof name === 'string' && name !== 'body')
        isTooEarly = true
      return value
    },
  })
  try {
    const answer = await ask(view)
    return isTooEarly ? undefined : answer
  } catch (error) {
    if (isTooEarly) return undefined
    throw error
  }
}

/**
 * @param {Gate} gate
 * @param {Admission | null} admission
 * @param {{ rateLimit?: unknown }} request
 * @param {Reply} response
 * @returns {Promise<void>} It never settles for a request that is over or answered. Nest has no other way to stop one without
 *   having an exception filter answer it again.
 */
async function enforce(gate, admission, request, response) {
  if (admission?.decision !== undefined) request.rateLimit = admission.decision
  if (admission !== null) {
    const { refusal } = admission
    if (refusal === undefined) return
    if (gate.onRefused === undefined) throw exceptionOf(refusal, response)
    response.status(refusal.status)
    await gate.onRefused.call(undefined, request, response, refusal)
  }
  await new Promise(() => {})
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
