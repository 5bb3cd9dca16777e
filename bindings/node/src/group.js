'use strict'

// Several limits on one call, all or nothing.

/** @import { RawItem } from '../types/addon.js' */
/** @import * as api from '../types/index.js' */

const { addon } = require('./addon.js')
const { callSync } = require('./call.js')
const check = require('./check.js')
const { decisionAmong } = require('./decision.js')
const { rawItem } = require('./limiter.js')
const { areRemote, callLater } = require('./mailbox.js')
const { slots } = require('./slots.js')
const { waitFor, waitForSync } = require('./wait.js')

/**
 * @param {unknown} items
 * @returns {RawItem[]}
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

/**
 * @param {RawItem[]} items
 * @returns {api.Decision}
 */
function consumeNow(items) {
  addon.consumeAll(items, slots)
  return decisionAmong(items)
}

/** @type {typeof api.consumeAll} */
async function consumeAll(items) {
  const raw = rawItems(items)
  return areRemote(raw) ? callLater(raw, addon.consumeAllLater, raw) : callSync(consumeNow, raw)
}

/** @type {typeof api.consumeAllSync} */
function consumeAllSync(items) {
  return callSync(consumeNow, rawItems(items))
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
