'use strict'

// The addon says how long to sleep, and Node sleeps.

/** @import { RawItem, WaitHandle } from '../types/addon.js' */
/** @import * as api from '../types/index.js' */

const { addon } = require('./addon.js')
const { callSync } = require('./call.js')
const check = require('./check.js')
const { decisionAmong } = require('./decision.js')
const { areRemote, callLater } = require('./mailbox.js')
const { sleep, sleepSync } = require('./sleep.js')
const { slots } = require('./slots.js')

/**
 * @param {RawItem[]} items
 * @param {unknown} timeoutMs
 * @returns {WaitHandle}
 */
function start(items, timeoutMs = Infinity) {
  return addon.startWait(items, check.number('timeoutMs', timeoutMs))
}

/**
 * @param {WaitHandle} wait
 * @param {RawItem[]} items
 * @returns {number | api.Decision} The milliseconds to sleep, or the answer.
 */
function step(wait, items) {
  return addon.stepWait(wait, slots) ?? decisionAmong(items)
}

/**
 * @param {RawItem[]} items
 * @param {unknown} options
 * @returns {Promise<api.Decision>}
 */
async function waitFor(items, options) {
  const given = check.options(options, ['timeoutMs', 'signal'])
  const signal = check.signal(given.signal)
  const wait = callSync(start, items, given.timeoutMs)
  const isRemote = areRemote(items)
  try {
    while (!signal?.aborted) {
      const next = isRemote ? await callLater(items, addon.stepWaitLater, wait) : callSync(step, wait, items)
      if (typeof next === 'number') {
        await sleep(next, signal)
      } else if (!signal?.aborted) {
        addon.keepWait(wait)
        return next
      }
    }
    throw signal.reason
  } catch (error) {
    // Whoever hears of the abort finds the refund made.
    if (isRemote) await callLater(null, addon.endWaitLater, wait)
    else callSync(addon.endWait, wait)
    throw error
  }
}

/**
 * @param {RawItem[]} items
 * @param {unknown} options
 * @returns {api.Decision}
 */
function waitForSync(items, options) {
  const wait = callSync(start, items, check.options(options, ['timeoutMs']).timeoutMs)
  try {
    for (;;) {
      const next = callSync(step, wait, items)
      if (typeof next !== 'number') return next
      sleepSync(next)
    }
  } finally {
    callSync(addon.endWait, wait)
  }
}

module.exports = { waitFor, waitForSync }
