'use strict'

// The sleep between a wait's steps. Waking early only costs another step.

const { setTimeout } = require('node:timers/promises')

/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1

/**
 * @param {number} ms
 * @param {AbortSignal | undefined} signal Ends the sleep early.
 * @returns {Promise<void>}
 */
async function sleep(ms, signal) {
  try {
    await setTimeout(Math.min(Math.ceil(ms), LONGEST_TIMER_MS), undefined, { signal })
  } catch (error) {
    if (!signal?.aborted) throw error
  }
}

/**
 * Unlike a sleep in the addon, this one ends when its worker is terminated.
 *
 * @param {number} ms
 * @returns {void}
 */
function sleepSync(ms) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms)
}

module.exports = { sleep, sleepSync }
