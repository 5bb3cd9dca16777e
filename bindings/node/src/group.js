'use strict'

// Several limits on one call, all or nothing.

/** @import { Item } from '../types/addon.js' */
/** @import * as api from '../types/index.js' */

const { addon } = require('./addon.js')
const { beginAttempt, beginAttemptSync } = require('./attempt.js')
const { callSync } = require('./call.js')
const check = require('./check.js')
const { run, runSync } = require('./host.js')
const { rawItem } = require('./limiter.js')
const { rateLimits, waitFor, waitForSync } = require('./wait.js')

/**
 * @param {unknown} items
 * @returns {Item[]}
 */
function rawItems(items) {
  if (!Array.isArray(items)) throw check.mismatch('the items', 'an array of [limiter, key, cost]', items)
  callSync(addon.checkItemCount, items.length)
  // Unlike `map`, this visits the holes of a sparse array.
  return Array.from(items, (item, index) => {
    if (!Array.isArray(item)) throw check.mismatch(`item ${index}`, '[limiter, key, cost]', item)
    return rawItem(item[0], item[1], item[2])
  })
}

/** @type {typeof api.consumeAll} */
async function consumeAll(items) {
  return run(addon.consumeAll, rawItems(items))
}

/** @type {typeof api.consumeAllSync} */
function consumeAllSync(items) {
  return runSync(addon.consumeAll, rawItems(items))
}

/** @type {typeof api.waitAll} */
async function waitAll(items, options) {
  return waitFor(rateLimits(rawItems(items)), options)
}

/** @type {typeof api.waitAllSync} */
function waitAllSync(items, options) {
  return waitForSync(rateLimits(rawItems(items)), options)
}

/** @type {typeof api.attemptAll} */
async function attemptAll(items) {
  return beginAttempt(rawItems(items))
}

/** @type {typeof api.attemptAllSync} */
function attemptAllSync(items) {
  return beginAttemptSync(rawItems(items))
}

module.exports = { attemptAll, attemptAllSync, consumeAll, consumeAllSync, waitAll, waitAllSync }
