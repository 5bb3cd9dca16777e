'use strict'

// What the Koa adapter has to know about @koa/router.

/** @import { Context } from 'koa' */

const { ConfigError } = require('../errors.js')

/**
 * @typedef {object} Layer An entry in a router's stack.
 * @property {string | RegExp} path
 * @property {string[]} methods None for a middleware.
 * @property {Function[]} stack
 * @property {RegExp} regexp
 * @property {{ sensitive?: boolean }} opts
 * @property {(path: string) => boolean} match
 */

/** @type {WeakSet<Function>} */
const limits = new WeakSet()
/** @type {WeakSet<object>} */
const patchedPrototypes = new WeakSet()

/**
 * @koa/router 15 matches a prefix in any letter case for routes, but only as written for `router.use()`, so `/V1/users` would
 * reach its handler without passing the limit. A middleware can't see the router that it is given to, so this wraps the `match`
 * of the router's layers. It changes only a layer that holds a limit.
 *
 * @param {Layer | undefined} sample Any layer of that copy of the router.
 * @returns {void}
 */
function patchLayers(sample) {
  if (typeof sample?.match !== 'function' || !Array.isArray(sample.stack)) return
  /** @type {Layer} */
  const prototype = Object.getPrototypeOf(sample)
  if (patchedPrototypes.has(prototype)) return
  patchedPrototypes.add(prototype)
  const { match } = prototype
  /** @type {(this: Layer, path: string) => boolean} */
  prototype.match = function (path) {
    const isTooStrict =
      this.methods.length === 0 &&
      typeof this.path === 'string' &&
      !this.opts.sensitive &&
      !this.regexp.ignoreCase
    if (isTooStrict && this.stack.some((it) => limits.has(it))) ignoreCase(this)
    return match.call(this, path)
  }
}

/** @type {(layer: Layer) => void} */
const ignoreCase = (layer) => void (layer.regexp = new RegExp(layer.regexp, 'i'))

/** @type {(exports: { Router: new () => { use(middleware: () => void): { stack: unknown[] } } }) => void} */
const patchPackage = ({ Router }) => patchLayers(/** @type {Layer} */ (new Router().use(() => {}).stack[0]))

// The package has one copy for `require` and another for `import`. It may also be absent, or too old to have the fault.
new Promise((resolve) => resolve(patchPackage(require('@koa/router')))).catch(() => {})
import('@koa/router').then(patchPackage).catch(() => {})

/**
 * Has `router.use()` run this middleware for every spelling of a path that the router's routes take.
 *
 * @template {Function} Middleware
 * @param {Middleware} middleware
 * @returns {Middleware}
 */
function forEverySpelling(middleware) {
  limits.add(middleware)
  return middleware
}

/**
 * In `router.use()`, `_matchedRoute` is the middleware's own pattern, so the route is sought among the matches.
 *
 * @param {Context} ctx
 * @returns {string}
 */
function findRoute(ctx) {
  /** @type {Layer[]} */
  const matches = ctx.matched ?? []
  const paths = matches.filter(({ methods }) => methods.includes(ctx.method)).map(({ path }) => String(path))
  // A wildcard beside another match is a catch-all, under which every route would count together.
  const path =
    paths.find((path) => !path.includes('*')) ?? paths.find((path) => path === ctx._matchedRoute) ?? paths[0]
  if (path !== undefined) return path
  throw new ConfigError(
    "perRoute needs the route's template, which Koa knows only inside its router: put the middleware in router.use() or on a route, or pass a route function",
  )
}

module.exports = { findRoute, forEverySpelling, patchLayers }
