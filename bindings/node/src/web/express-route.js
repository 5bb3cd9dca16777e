'use strict'

// A route's whole template. Express tells a request only the part after the last mount, and `req.baseUrl`
// is the client's own spelling of the rest, so the mounts' templates are looked up in the routers.

/** @import { NextFunction, Request } from 'express' */

const { ConfigError } = require('../errors.js')

/**
 * @typedef {object} Layer An entry in a router's stack.
 * @property {object} [route]
 * @property {{ stack?: Layer[] }} handle
 * @property {unknown} [rawPath] In Express 5, from router 2.3.
 * @property {boolean} [slash] In Express 5.
 * @property {RegExp} [regexp] In Express 4.
 * @property {{ name: string | number }[]} keys
 */

/** @type {WeakMap<object, string | undefined>} */
const prefixes = new WeakMap()

/**
 * @param {Request} req
 * @param {NextFunction} next
 * @returns {string}
 */
function findRoute(req, next) {
  const { route } = req
  // `req.route` outlasts a route that passes the request on. Only outside one is `next` the router's own.
  if (route === undefined || next === req.next) {
    throw new ConfigError(
      "perRoute needs the route's template, which Express doesn't know in use(): put the middleware on each route, as in app.get(path, limit, handler), or pass a route function",
    )
  }
  if (!prefixes.has(route)) prefixes.set(route, prefixOf(req))
  const prefix = prefixes.get(route)
  if (prefix === undefined && req.baseUrl !== '') {
    throw new ConfigError(
      `perRoute can't tell where the router of ${route.path} is mounted: pass a route function that gives the whole template`,
    )
  }
  return `${prefix ?? ''}${route.path}`
}

/**
 * @param {Request} req
 * @returns {string | undefined}
 */
function prefixOf({ app, route }) {
  // Express 4 throws on a look at `router`.
  const router = /** @type {{ stack: Layer[] }} */ (app._router ?? app.router)
  const mounts = mountsTo(route, router.stack, new Set())?.map(templateOf)
  if (mounts === undefined || mounts.includes(undefined)) return undefined
  // The application is the outermost, or else a router has mounted it, which doesn't tell it where.
  if (mounts.length === 0 && app.path() === '') return undefined
  return [app.path(), ...mounts].map((mount) => mount?.replace(/\/+$/, '')).join('')
}

/**
 * A router that is mounted twice goes by its first mount, so that its routes count once.
 *
 * @param {object} route
 * @param {Layer[]} stack
 * @param {Set<Layer[]>} seen
 * @returns {Layer[] | undefined}
 */
function mountsTo(route, stack, seen) {
  if (seen.has(stack)) return undefined
  seen.add(stack)
  for (const layer of stack) {
    if (layer.route === route) return []
    const below = Array.isArray(layer.handle.stack) && mountsTo(route, layer.handle.stack, seen)
    if (below) return [layer, ...below]
  }
  return undefined
}

/**
 * @param {Layer} layer
 * @returns {string | undefined}
 */
function templateOf({ rawPath, slash, regexp, keys }) {
  if (rawPath !== undefined) return String(rawPath)
  if (regexp === undefined) return slash ? '' : undefined
  // Express 4 keeps only the pattern. What this leaves of an unusual one is ugly, and as good a key.
  let parameter = 0
  return regexp.source
    .replace(/^\^|\\\/\?\(\?=\\\/\|\$\)$/g, '')
    .replace(/\(\?:\\\/\(\[\^\\?\/\]\+\?\)\)/g, () => `/:${keys[parameter++]?.name}`)
    .replace(/\\([/.-])/g, '$1')
}

module.exports = { findRoute }
