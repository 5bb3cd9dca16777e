'use strict'

// The addon says how long to sleep, and Node sleeps.

/** @import { ClaimHandle, RawItem } from '../types/addon.js' */
/** @import * as api from '../types/index.js' */

const { addon } = require('./addon.js')
const { callSync } = require('./call.js')
const check = require('./check.js')
const { giveUp, giveUpSync, takeClaim } = require('./claim.js')
const { decisionAmong } = require('./decision.js')
const { areRemote, callLater } = require('./mailbox.js')
const { sleep, sleepSync } = require('./sleep.js')
const { slots } = require('./slots.js')

/**
 * @param {ClaimHandle} wait
 * @param {RawItem[]} items
 * @param {unknown} timeoutMs
 * @returns {void}
 */
function start(wait, items, timeoutMs = Infinity) {
  addon.startWait(wait, items, check.number('timeoutMs', timeoutMs))
}

/**
 * @param {ClaimHandle} wait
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
  const isRemote = areRemote(items)
  const wait = takeClaim()
  try {
    callSync(start, wait, items, given.timeoutMs)
    while (!signal?.aborted) {
      const next = isRemote ? await callLater(items, addon.stepWaitLater, wait) : callSync(step, wait, items)
      if (typeof next === 'number') {
        await sleep(next, signal)
      } else if (!signal?.aborted) {
        addon.keepWait(wait)
        giveUpSync(wait)
        return next
      }
    }
    throw signal.reason
  } catch (error) {
    // Whoever hears of the abort finds the refund made.
    await giveUp(isRemote, wait)
    throw error
  }
}

/**
 * @param {RawItem[]} items
 * @param {unknown} options
 * @returns {api.Decision}
 */
function waitForSync(items, options) {
  const { timeoutMs } = check.options(options, ['timeoutMs'])
  const wait = takeClaim()
  try {
    callSync(start, wait, items, timeoutMs)
    for (;;) {
      const next = callSync(step, wait, items)
      if (typeof next !== 'number') return next
      sleepSync(next)
    }
  } finally {
    giveUpSync(wait)
  }
}

module.exports = { waitFor, waitForSync }
