'use strict'

// A resource is the addon's place for one wait, listing, lease, attempt or permit. The addon releases what it holds when it is
// collected, and when the thread ends.

/** @import { ResourceHandle } from '../types/addon.js' */

const { addon } = require('./addon.js')
const { host, run, runSync } = require('./host.js')
const { warnOfFailure } = require('./log.js')

/** Enough for a script that never yields, where Node would free none. A burst's others are left to the collector. */
const MAX_SPARE = 1024

/** @type {ResourceHandle[]} */
const spare = []

let hasExitListener = false

/** @returns {ResourceHandle} An empty one. */
function takeResource() {
  // Added on first use, so that a program with no need of it gets no listener.
  if (!hasExitListener) process.on('exit', () => addon.shutdown(host))
  hasExitListener = true
  return spare.pop() ?? addon.newResource(host)
}

/**
 * Releases what the resource holds, and never rejects. The resource is used again, so the caller must have no step in
 * flight on it, and must forget it.
 *
 * @param {ResourceHandle} resource
 * @returns {Promise<void>}
 */
function release(resource) {
  const released = run(addon.release, resource)
  recycle(resource)
  return released.catch(warnOfFailure)
}

/**
 * @param {ResourceHandle} resource
 * @returns {void}
 */
function releaseSync(resource) {
  try {
    runSync(addon.release, resource)
  } catch (error) {
    warnOfFailure(error)
  }
  recycle(resource)
}

/**
 * @param {ResourceHandle} resource An empty one.
 * @returns {void}
 */
function recycle(resource) {
  if (spare.length < MAX_SPARE) spare.push(resource)
}

module.exports = { recycle, release, releaseSync, takeResource }
