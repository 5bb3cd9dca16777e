'use strict'

// Several limits on one call, all or nothing.

/** @import { RawItem } from '../types/addon.js' */
/** @import * as api from '../types/index.js' */

const { call, callSync } = require('./call.js')
const check = require('./check.js')
const { rawItem } = require('./limiter.js')
const operations = require('./operations.js')
const { waitFor, waitForSync } = require('./wait.js')

/**
 * @param {unknown} items
 * @returns {RawItem[]}
 */
function rawItems(items) {
  if (!Array.isArray(items)) throw check.mismatch('the items', 'an array of [limiter, key, cost]', items)
  // Unlike `map`, this visits the holes of a sparse array.
  return Array.from(items, (item, index) => {
    if (!Array.isArray(item)) throw check.mismatch(`item ${index}`, '[limiter, key, cost]', item)
    return rawItem(item[0], item[1], item[2])
  })
}

/** @type {typeof api.consumeAll} */
async function consumeAll(items) {
  return call(operations.consumeAll, rawItems(items))
}

/** @type {typeof api.consumeAllSync} */
function consumeAllSync(items) {
  return callSync(operations.consumeAll, rawItems(items))
}

/** @type {typeof api.waitAll} */
async function waitAll(items, options) {
  return waitFor(rawItems(items), options)
}

/** @type {typeof api.waitAllSync} */
function waitAllSync(items, options) {
  return waitForSync(rawItems(items), options)
}

module.exports = { consumeAll, consumeAllSync, waitAll, waitAllSync }
