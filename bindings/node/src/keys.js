'use strict'

/** @import { ClaimHandle, LimiterHandle, RawKey } from '../types/addon.js' */

const { addon } = require('./addon.js')
const check = require('./check.js')
const { giveUpSync, takeClaim } = require('./claim.js')
const { nextKeys } = require('./operations.js')

/**
 * @param {LimiterHandle} limiter
 * @param {unknown} options
 * @returns {ClaimHandle}
 */
function start(limiter, options) {
  const { blocked = false } = check.options(options, ['blocked'])
  const onlyBlocked = check.boolean('blocked', blocked)
  const listing = takeClaim()
  addon.listKeys(listing, limiter, onlyBlocked)
  return listing
}

/**
 * @param {boolean} isRemote
 * @param {LimiterHandle} limiter
 * @param {unknown} options
 * @returns {AsyncIterableIterator<RawKey>}
 */
async function* listKeys(isRemote, limiter, options) {
  const listing = start(limiter, options)
  try {
    for (let keys; (keys = await nextKeys.async(isRemote, listing)).length > 0;) yield* keys
  } finally {
    giveUpSync(listing)
  }
}

/**
 * @param {LimiterHandle} limiter
 * @param {unknown} options
 * @returns {IterableIterator<RawKey>}
 */
function* listKeysSync(limiter, options) {
  const listing = start(limiter, options)
  try {
    for (let keys; (keys = nextKeys.sync(listing)).length > 0;) yield* keys
  } finally {
    giveUpSync(listing)
  }
}

module.exports = { listKeys, listKeysSync }
