'use strict'

// The addon says how long to sleep, and Node sleeps. Waking early only costs another step.

/** @import { RawItem, WaitHandle } from '../types/addon.js' */
/** @import * as api from '../types/index.js' */

const { setTimeout } = require('node:timers/promises')
const { addon } = require('./addon.js')
const { call, callSync } = require('./call.js')
const check = require('./check.js')
const { decisionAmong } = require('./decision.js')
const { slots } = require('./slots.js')

/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1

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
  try {
    for (;;) {
      if (signal?.aborted) throw signal.reason
      const next = await call(step, wait, items)
      if (typeof next !== 'number') return next
      await setTimeout(Math.min(Math.ceil(next), LONGEST_TIMER_MS), undefined, { signal }).catch((error) => {
        if (!signal?.aborted) throw error
      })
    }
  } finally {
    addon.endWait(wait)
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
      // Unlike a sleep in the addon, this one ends when its worker is terminated.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, next)
    }
  } finally {
    addon.endWait(wait)
  }
}

module.exports = { waitFor, waitForSync }
