'use strict'

/** @import { FastifyInstance, FastifyReply, FastifyRequest, HookHandlerDoneFunction } from 'fastify' */
/** @import * as api from '../../types/fastify.js' */

const check = require('../check.js')
const { ConfigError } = require('../errors.js')
const { FastifyExchange } = require('./fastify-exchange.js')
const { GATE_OPTIONS, Gate, REFUSAL_TYPE, proceed } = require('./gate.js')
const { asLimiter } = require('../limits.js')
const { failPermits, markers, shadowsOf } = require('./request-state.js')

const HOOKS = /** @type {const} */ (['onRequest', 'preParsing', 'preValidation', 'preHandler'])

/** On an instance, and so on those below it: the registration that its routes' `config` is meant for. */
const INNERMOST = Symbol('sluicegate')

/** @typedef {{ gate: Gate, hook: api.Hook } | null} Plan Null for a route with no limit. */

/** One `register` of the plugin. */
class Registration {
  #options
  #plan
  /** @type {WeakMap<object, Plan>} */
  #routePlans = new WeakMap()
  /** @type {WeakSet<FastifyRequest>} */
  #seen = new WeakSet()

  /** @param {unknown} options */
  constructor(options) {
    this.#options = checkOptions(options)
    this.#plan = planOf(this.#options)
  }

  /**
   * @param {FastifyInstance} instance The route's.
   * @param {unknown} config
   * @returns {Plan}
   */
  planFor(instance, config) {
    if (config === false) return null
    if (config === undefined || Reflect.get(instance, INNERMOST) !== this) return this.#plan
    if (typeof config !== 'object' || config === null) {
      throw check.mismatch('config.sluicegate', 'false, a limiter or options', config)
    }
    if (!this.#routePlans.has(config)) {
      const plan = planOf({ ...this.#options, ...checkOptions(config) })
      if (plan === null) {
        throw new ConfigError(
          "config.sluicegate has no limits, and no plugin in the route's scope has any: give either of them limits, or write false",
        )
      }
      this.#routePlans.set(config, plan)
    }
    return this.#routePlans.get(config) ?? null
  }

  /**
   * @param {api.Hook} hook
   * @param {FastifyRequest} request
   * @param {FastifyReply} reply
   * @param {HookHandlerDoneFunction} done
   * @returns {void}
   */
  run(hook, request, reply, done) {
    const plan = this.planFor(request.server, request.routeOptions.config?.sluicegate)
    // `reply.callNotFound()` runs the preHandler hooks again.
    if (plan?.hook !== hook || this.#seen.has(request)) return done()
    this.#seen.add(request)
    proceed(mayGoOn(plan.gate, request, reply), done)
  }
}

/**
 * @param {unknown} given
 * @returns {{ limits?: unknown, hook?: unknown }} Without those that are undefined, which override nothing.
 */
function checkOptions(given) {
  if (Array.isArray(given) || asLimiter(given) !== undefined) return { limits: given }
  const options = Object.entries(check.options(given, ['limits', 'hook', ...GATE_OPTIONS]))
  return Object.fromEntries(options.filter(([, value]) => value !== undefined))
}

/**
 * @param {ReturnType<typeof checkOptions>} options
 * @returns {Plan}
 */
function planOf({ limits, hook: name = 'onRequest', ...options }) {
  const hook = HOOKS.find((known) => known === name)
  if (hook === undefined) throw check.mismatch('hook', `one of ${HOOKS.join(', ')}`, name)
  // With no limits the options are only the routes' defaults, and are checked all the same.
  const gate = new Gate(limits === undefined ? () => null : limits, options)
  return limits === undefined ? null : { gate, hook }
}

/**
 * @param {Gate} gate
 * @param {FastifyRequest} request
 * @param {FastifyReply} reply
 * @returns {Promise<boolean>}
 */
async function mayGoOn(gate, request, reply) {
  const admission = await gate.admit(new FastifyExchange(request, reply), [request, reply])
  if (admission === null) return false
  const { decision, refusal } = admission
  if (decision !== undefined) request.rateLimit = decision
  request.rateLimitShadows = shadowsOf(request.raw)
  if (refusal === undefined) return true
  const payload = await (gate.onRefused ?? sendProblem)(request, reply.code(refusal.status), refusal)
  if (payload !== undefined) reply.send(payload)
  return false
}

/** @type {NonNullable<api.Options['onRefused']>} */
const sendProblem = (_request, reply, refusal) => void reply.type(REFUSAL_TYPE).send(refusal.body)

/** @type {typeof api.rateLimit} */
const rateLimit = async (app, options) => {
  const registration = new Registration(options)
  install(app, registration)
  for (const name of ['rateLimit', 'rateLimitShadows']) {
    if (!app.hasRequestDecorator(name)) app.decorateRequest(name, undefined)
  }
  app.addHook('onRoute', function checkConfig({ config }) {
    registration.planFor(this, config?.sluicegate)
  })
  coverOtherScopes(app)
}

/**
 * Gives the root a registration with no limits, unless it has one, so that `config.sluicegate` works on every route.
 *
 * @param {FastifyInstance} app
 * @returns {void}
 */
function coverOtherScopes(app) {
  let root = app
  while ('addHook' in Object.getPrototypeOf(root)) root = Object.getPrototypeOf(root)
  if (INNERMOST in root) return
  const registration = new Registration({})
  install(root, registration)
  // Until the start, a route's own scope may yet get a registration.
  /** @type {[FastifyInstance, unknown][]} */
  const routes = []
  root.addHook('onRoute', function keepConfig({ config }) {
    routes.push([this, config?.sluicegate])
  })
  root.addHook('onReady', async () => routes.splice(0).forEach((route) => registration.planFor(...route)))
}

/**
 * The hooks are the instance's, not each route's, so that they cover 404s and routes added before the plugin loads.
 * They take callbacks, since after an async hook Fastify runs the handler unless the reply has ended.
 *
 * @param {FastifyInstance} app
 * @param {Registration} registration
 * @returns {void}
 */
function install(app, registration) {
  Reflect.set(app, INNERMOST, registration)
  app.addHook('onRequest', (request, reply, done) => registration.run('onRequest', request, reply, done))
  app.addHook('preParsing', (request, reply, _, done) => registration.run('preParsing', request, reply, done))
  app.addHook('preValidation', (request, reply, done) =>
    registration.run('preValidation', request, reply, done),
  )
  app.addHook('preHandler', (request, reply, done) => registration.run('preHandler', request, reply, done))
  app.addHook('onError', (request, _reply, _error, done) => {
    failPermits(request.raw)
    done()
  })
}

// What fastify-plugin would set: the hooks belong to the instance that registers the plugin.
Object.assign(rateLimit, {
  [Symbol.for('skip-override')]: true,
  [Symbol.for('fastify.display-name')]: 'sluicegate',
  [Symbol.for('plugin-meta')]: { name: 'sluicegate' },
})

/** @type {typeof api.rateLimitHook} */
function rateLimitHook(limits, options) {
  const gate = new Gate(limits, options)
  // A preParsing hook has the payload before `done`.
  return (request, reply, ...rest) =>
    proceed(mayGoOn(gate, request, reply), /** @type {HookHandlerDoneFunction} */ (rest.at(-1)))
}

const { markFailed, markSucceeded } = markers(
  (/** @type {FastifyRequest} */ request) => request.headers && request.raw,
  "Fastify's request",
)

module.exports = { markFailed, markSucceeded, rateLimit, rateLimitHook }
