'use strict'

/** @import { ResourceHandle, LimiterHandle } from '../types/addon.js' */

const { addon } = require('./addon.js')
const check = require('./check.js')
const { run, runSync } = require('./host.js')
const { releaseSync, takeResource } = require('./resource.js')

/**
 * @param {LimiterHandle} limiter
 * @param {unknown} options
 * @returns {ResourceHandle}
 */
function start(limiter, options) {
  const { blocked = false } = check.options(options, ['blocked'])
  const onlyBlocked = check.boolean('blocked', blocked)
  const listing = takeResource()
  addon.beginListing(listing, limiter, onlyBlocked)
  return listing
}

/**
 * @param {LimiterHandle} limiter
 * @param {unknown} options
 * @returns {AsyncIterableIterator<string | Uint8Array>}
 */
async function* listKeys(limiter, options) {
  const listing = start(limiter, options)
  try {
    for (let keys; (keys = await run(addon.nextKeys, listing)).length > 0;) yield* keys
  } finally {
    releaseSync(listing)
  }
}

/**
 * @param {LimiterHandle} limiter
 * @param {unknown} options
 * @returns {IterableIterator<string | Uint8Array>}
 */
function* listKeysSync(limiter, options) {
  const listing = start(limiter, options)
  try {
    for (let keys; (keys = runSync(addon.nextKeys, listing)).length > 0;) yield* keys
  } finally {
    releaseSync(listing)
  }
}

module.exports = { listKeys, listKeysSync }
