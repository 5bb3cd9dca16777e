'use strict'

/** @import { KeysHandle, LimiterHandle, RawKey } from '../types/addon.js' */

const { addon } = require('./addon.js')
const check = require('./check.js')
const { nextKeys } = require('./operations.js')

/**
 * @param {LimiterHandle} limiter
 * @param {unknown} options
 * @returns {KeysHandle}
 */
function start(limiter, options) {
  const { blocked = false } = check.options(options, ['blocked'])
  return addon.listKeys(limiter, check.boolean('blocked', blocked))
}

/**
 * @param {boolean} isRemote
 * @param {LimiterHandle} limiter
 * @param {unknown} options
 * @returns {AsyncIterableIterator<RawKey>}
 */
async function* listKeys(isRemote, limiter, options) {
  const listing = start(limiter, options)
  for (let keys; (keys = await nextKeys.async(isRemote, listing)).length > 0;) yield* keys
}

/**
 * @param {LimiterHandle} limiter
 * @param {unknown} options
 * @returns {IterableIterator<RawKey>}
 */
function* listKeysSync(limiter, options) {
  const listing = start(limiter, options)
  for (let keys; (keys = nextKeys.sync(listing)).length > 0;) yield* keys
}

module.exports = { listKeys, listKeysSync }
