'use strict'

const { addon } = require('./addon.js')
const { callSync } = require('./call.js')
const check = require('./check.js')

/** @type {typeof import('../types/index.js').clientKey} */
function clientKey(peer, forwardedFor, trustedProxies = '') {
  return callSync(
    addon.clientKey,
    check.string("the peer's address", peer),
    check.commaList('forwardedFor', forwardedFor ?? ''),
    check.proxies('trustedProxies', trustedProxies),
  )
}

module.exports = { clientKey }
