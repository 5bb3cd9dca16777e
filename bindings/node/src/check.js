'use strict'

// Checks of arguments' types. The addon checks their ranges.

const { addon } = require('./addon.js')
const { inspect, types } = require('node:util')
const { callSync } = require('./call.js')
const { ConfigError } = require('./errors.js')

const { MAX_KEY } = addon
/** More than any name, rule, URL or header has. A longer string is refused before the addon copies it. */
const MAX_STRING = 2 ** 20

/**
 * @param {string} what
 * @param {string} expected
 * @param {unknown} value
 * @returns {ConfigError}
 */
function mismatch(what, expected, value) {
  return new ConfigError(`${what} must be ${expected}, not ${describe(value)}`)
}

/**
 * Shows no object's contents and no URL, since either may hold a password.
 *
 * @param {unknown} value
 * @returns {string}
 */
function describe(value) {
  if (typeof value === 'string' && value.includes('://')) return 'a URL string'
  if (typeof value !== 'object' || value === null) return inspect(value, { maxStringLength: 60 })
  return `an instance of ${value.constructor?.name ?? 'Object'}`
}

/**
 * @param {unknown} value
 * @returns {string | Uint8Array}
 */
function key(value) {
  if (typeof value === 'string') {
    if (value.length > MAX_KEY) callSync(addon.checkKeyLength, value.length)
    return value
  }
  // A larger number may have been rounded to another user's.
  if (Number.isSafeInteger(value) || typeof value === 'bigint') return String(value)
  if (types.isUint8Array(value)) return value
  throw mismatch('the key', 'a string, a safe integer, a bigint or a Uint8Array', value)
}

/**
 * @param {string} what
 * @param {unknown} value
 * @returns {number}
 */
function number(what, value) {
  if (typeof value === 'number') return value
  throw mismatch(what, 'a number', value)
}

/**
 * @param {string} what
 * @param {unknown} value
 * @returns {string}
 */
function string(what, value) {
  if (typeof value !== 'string') throw mismatch(what, 'a string', value)
  if (value.length > MAX_STRING) throw new ConfigError(`${what} is far too long: ${value.length} characters`)
  return value
}

/**
 * @param {string} what
 * @param {unknown} value
 * @returns {boolean}
 */
function boolean(what, value) {
  if (typeof value === 'boolean') return value
  throw mismatch(what, 'true or false', value)
}

/**
 * @param {string} what
 * @param {unknown} value
 * @returns {string}
 */
function commaList(what, value) {
  if (typeof value === 'string') return string(what, value)
  if (Array.isArray(value)) return value.map((part) => string(`each of ${what}`, part)).join(',')
  throw mismatch(what, 'a string or an array of strings', value)
}

/**
 * @param {string} what
 * @param {unknown} value Trusted proxies, or their number.
 * @returns {string}
 */
function proxies(what, value) {
  const text = (/** @type {unknown} */ part) => (typeof part === 'number' ? String(part) : part)
  if (Array.isArray(value)) return commaList(what, value.map(text))
  if (typeof text(value) === 'string') return string(what, text(value))
  throw mismatch(what, 'a string, an array of strings or the number of proxies', value)
}

/**
 * @param {string} what
 * @param {unknown} value
 * @returns {Function}
 */
function callback(what, value) {
  if (typeof value === 'function') return value
  throw mismatch(what, 'a function', value)
}

/**
 * @template Value
 * @param {(what: string, value: unknown) => Value} required
 * @param {string} what
 * @param {unknown} value
 * @returns {Value | undefined}
 */
function optional(required, what, value) {
  return value === undefined ? value : required(what, value)
}

/**
 * Goes by shape, as Node does, so that another realm's signal passes.
 *
 * @param {unknown} value
 * @returns {AbortSignal | undefined}
 */
function signal(value) {
  if (value === undefined || (typeof value === 'object' && value !== null && 'aborted' in value)) {
    return /** @type {AbortSignal | undefined} */ (value)
  }
  throw mismatch('signal', 'an AbortSignal', value)
}

/**
 * Refuses an unknown option, since a misspelt one would silently be the default.
 *
 * @template {string} Name
 * @param {unknown} value
 * @param {readonly Name[]} known
 * @returns {{ [name in Name]?: unknown }}
 */
function options(value, known) {
  if (value === undefined) return {}
  if (!isPlain(value)) {
    throw mismatch('the options', `an object such as { ${known.join(', ')} }`, value)
  }
  for (const name of Object.keys(value)) {
    if (!known.includes(/** @type {Name} */ (name))) {
      throw new ConfigError(`${inspect(name)} is not an option here: the options are ${known.join(', ')}`)
    }
  }
  return value
}

/**
 * A store, a limiter or a signal in the options' place has no unknown property, and would pass for the defaults.
 *
 * @param {unknown} value
 * @returns {value is object}
 */
function isPlain(value) {
  return Object.prototype.toString.call(value) === '[object Object]'
}

module.exports = {
  boolean,
  callback,
  commaList,
  isPlain,
  key,
  mismatch,
  number,
  optional,
  options,
  proxies,
  signal,
  string,
}
