'use strict'

const { addon } = require('./addon.js')
const { callSync } = require('./call.js')
const check = require('./check.js')

/**
 * @param {string} what
 * @param {unknown} value
 * @returns {string}
 */
function commaList(what, value) {
  if (typeof value === 'string') return value
  if (Array.isArray(value)) return value.map((part) => check.string(`each of ${what}`, part)).join(',')
  throw check.mismatch(what, 'a string or an array of strings', value)
}

/** @type {typeof import('../types/index.js').clientKey} */
function clientKey(peer, forwardedFor, trustedProxies = '') {
  return callSync(
    addon.clientKey,
    check.string("the peer's address", peer),
    commaList('forwardedFor', forwardedFor ?? ''),
    commaList('trustedProxies', trustedProxies),
  )
}

module.exports = { clientKey }
