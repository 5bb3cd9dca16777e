'use strict'

// Waiting for rate limits or for a slot. The addon says how long to sleep, and Node sleeps.

/** @import { Grant, InFlightLimiterHandle, Item, ResourceHandle } from '../types/addon.js' */
/** @import * as api from '../types/index.js' */
/** @import { Operation } from './host.js' */

const { addon } = require('./addon.js')
const { callSync } = require('./call.js')
const check = require('./check.js')
const { run, runSync } = require('./host.js')
const { Lease } = require('./lease.js')
const { recycle, release, releaseSync, takeResource } = require('./resource.js')
const { sleep, sleepSync } = require('./sleep.js')

/**
 * What is waited for.
 *
 * @template Answer
 * @typedef {object} Goal
 * @property {Item[] | null} items Whose decision ends the wait, unless it is for a slot.
 * @property {(wait: ResourceHandle, timeoutMs: unknown) => void} begin
 * @property {(wait: ResourceHandle, reply: api.Decision | Grant) => Answer} end It takes the resource over.
 */

/** @type {Operation<[Item[] | null, ResourceHandle], ReturnType<typeof addon.step>>} */
const step = (host, _items, wait) => addon.step(host, wait)

/**
 * @param {Item[]} items
 * @returns {Goal<api.Decision>}
 */
function rateLimits(items) {
  return {
    items,
    begin: (wait, timeoutMs = Infinity) => addon.beginWait(wait, items, check.number('timeoutMs', timeoutMs)),
    end(wait, decision) {
      addon.close(wait)
      recycle(wait)
      return /** @type {api.Decision} */ (decision)
    },
  }
}

/**
 * @param {InFlightLimiterHandle} limiter
 * @param {unknown} key
 * @returns {Goal<api.Lease>}
 */
function slot(limiter, key) {
  return {
    items: null,
    begin: (wait, timeoutMs = 0) =>
      addon.beginAcquiring(wait, limiter, check.key(key), check.number('timeoutMs', timeoutMs)),
    end: (wait, grant) => new Lease(/** @type {Grant} */ (grant), wait),
  }
}

/**
 * @template Answer
 * @param {Goal<Answer>} goal
 * @param {unknown} options
 * @returns {Promise<Answer>}
 */
async function waitFor(goal, options) {
  const given = check.options(options, ['timeoutMs', 'signal'])
  const signal = check.signal(given.signal)
  const wait = takeResource()
  try {
    callSync(goal.begin, wait, given.timeoutMs)
    while (!signal?.aborted) {
      const next = await run(step, goal.items, wait)
      if (typeof next === 'number') await sleep(next, signal)
      else if (!signal?.aborted) return goal.end(wait, next)
    }
    throw signal.reason
  } catch (error) {
    // Whoever hears of the abort finds the refund made, or the slot free.
    await release(wait)
    throw error
  }
}

/**
 * @template Answer
 * @param {Goal<Answer>} goal
 * @param {unknown} options
 * @returns {Answer}
 */
function waitForSync(goal, options) {
  const { timeoutMs } = check.options(options, ['timeoutMs'])
  const wait = takeResource()
  try {
    callSync(goal.begin, wait, timeoutMs)
    for (;;) {
      const next = runSync(step, goal.items, wait)
      if (typeof next !== 'number') return goal.end(wait, next)
      sleepSync(next)
    }
  } catch (error) {
    releaseSync(wait)
    throw error
  }
}

module.exports = { rateLimits, slot, waitFor, waitForSync }
