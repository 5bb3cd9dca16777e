'use strict'

// Waiting for rate limits or for a slot. The addon does each step, and pauses between them.

/** @import { Admission, Grant, InFlightLimiterHandle, Item, ResourceHandle } from '../types/addon.js' */
/** @import * as api from '../types/index.js' */
/** @import { Operation } from './host.js' */

const { setImmediate } = require('node:timers/promises')

const { addon } = require('./addon.js')
const { callSync } = require('./call.js')
const check = require('./check.js')
const { listen, run, runSync } = require('./host.js')
const { Lease } = require('./lease.js')
const { nameOf } = require('./limiter-names.js')
const { recycle, release, releaseSync, takeResource } = require('./resource.js')

/** A worker can be terminated only once the addon has returned. */
const LONGEST_SYNC_PAUSE_MS = 50

let activeWaits = 0

/**
 * What is waited for.
 *
 * @template Answer
 * @typedef {object} Goal
 * @property {Item[] | null} items Whose decision ends the wait, unless it is for a slot.
 * @property {(wait: ResourceHandle, timeoutMs: unknown, priority: number) => void} begin
 * @property {(wait: ResourceHandle, reply: unknown) => Answer} end It takes the resource over.
 */

/** @type {Operation<[unknown[] | null, ResourceHandle], ReturnType<typeof addon.step>>} */
const step = (host, _items, wait) => addon.step(host, wait)

/**
 * The waits that each signal is to wake. A listener for each would make Node warn of a leak, and take quadratic time.
 *
 * @type {WeakMap<AbortSignal, { waits: Set<ResourceHandle>, wakeAll(): void }>}
 */
const listeners = new WeakMap()

/**
 * @param {Item[]} items
 * @returns {Goal<api.Decision>}
 */
function rateLimits(items) {
  return {
    items,
    begin: (wait, timeoutMs = Infinity, priority) =>
      addon.beginWait(wait, items, check.number('timeoutMs', timeoutMs), priority),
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
    begin: (wait, timeoutMs = 0, priority) =>
      addon.beginAcquiring(wait, limiter, check.key(key), check.number('timeoutMs', timeoutMs), priority),
    end: (wait, grant) => new Lease(/** @type {Grant} */ (grant), nameOf(limiter), wait),
  }
}

/**
 * Steps a wait to its end, or until the signal aborts. The caller is then to release the resource.
 *
 * @param {ResourceHandle} wait
 * @param {unknown[] | null} items For a wait that ends in a decision: each is an array that begins with its limiter.
 * @param {AbortSignal | undefined} signal
 * @returns {Promise<api.Decision | Grant | Admission | undefined>} Undefined if it was aborted before its end.
 */
async function finish(wait, items, signal) {
  const isAlone = ++activeWaits === 1
  try {
    // Each step has a turn of the event loop to itself. Otherwise many waits could end together, and a caller that stalls the
    // loop would make the others act on turns that have passed.
    if (!isAlone) await setImmediate()
    while (!signal?.aborted) {
      const next = await run(step, items, wait)
      if (typeof next !== 'number') return next
      if (next > 0 && !signal?.aborted) await pause(wait, signal)
      if (activeWaits > 1) await setImmediate()
    }
    return undefined
  } finally {
    activeWaits -= 1
  }
}

/**
 * @param {ResourceHandle} wait
 * @param {AbortSignal | undefined} signal Ends the pause early.
 * @returns {Promise<void>}
 */
async function pause(wait, signal) {
  listen()
  if (signal === undefined) return run(addon.pause, wait)
  const { waits, wakeAll } = listeners.get(signal) ?? newListener(signal)
  if (waits.add(wait).size === 1) signal.addEventListener('abort', wakeAll)
  try {
    await run(addon.pause, wait)
  } finally {
    waits.delete(wait)
    if (waits.size === 0) signal.removeEventListener('abort', wakeAll)
  }
}

/** @param {AbortSignal} signal */
function newListener(signal) {
  /** @type {Set<ResourceHandle>} */
  const waits = new Set()
  const listener = { waits, wakeAll: () => waits.forEach((wait) => addon.wake(wait)) }
  listeners.set(signal, listener)
  return listener
}

/**
 * @template Answer
 * @param {Goal<Answer>} goal
 * @param {unknown} options
 * @returns {Promise<Answer>}
 */
async function waitFor(goal, options) {
  const given = check.options(options, ['timeoutMs', 'priority', 'signal'])
  const signal = check.signal(given.signal)
  const wait = takeResource()
  try {
    callSync(goal.begin, wait, given.timeoutMs, check.number('priority', given.priority ?? 0))
    const answer = await finish(wait, goal.items, signal)
    if (signal?.aborted) throw signal.reason
    return goal.end(wait, answer)
  } catch (error) {
    // Whoever hears of the abort finds nothing counted, and the slot free.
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
  const { timeoutMs, priority = 0 } = check.options(options, ['timeoutMs', 'priority'])
  const wait = takeResource()
  try {
    callSync(goal.begin, wait, timeoutMs, check.number('priority', priority))
    for (;;) {
      const next = runSync(step, goal.items, wait)
      if (typeof next !== 'number') return goal.end(wait, next)
      runSync(addon.pause, wait, LONGEST_SYNC_PAUSE_MS)
    }
  } catch (error) {
    releaseSync(wait)
    throw error
  }
}

module.exports = { finish, rateLimits, slot, waitFor, waitForSync }
