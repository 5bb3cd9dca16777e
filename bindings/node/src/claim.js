'use strict'

// A claim is a place in the addon's ledger of this thread's leases, passes, waits and listings. The addon releases
// what it holds when it is collected, and when the thread ends.

/** @import { ClaimHandle, LedgerHandle } from '../types/addon.js' */

const { addon } = require('./addon.js')
const { warnOfFailure } = require('./log.js')
const { release } = require('./operations.js')

/** Enough for a script that never yields, where Node would free none. A burst's others are left to the collector. */
const MOST_SPARE = 1024

/** @type {ClaimHandle[]} */
const spare = []

/** @type {LedgerHandle | undefined} */
let ledger

/**
 * Opened on first use, so that a program with no need of it gets no listener.
 *
 * @returns {LedgerHandle}
 */
function openLedger() {
  const opened = addon.openLedger()
  process.on('exit', () => addon.settleLedger(opened))
  return opened
}

/** @returns {ClaimHandle} An empty one. */
function takeClaim() {
  return spare.pop() ?? addon.newClaim((ledger ??= openLedger()))
}

/**
 * Releases what the claim holds, and never rejects. The claim goes to someone else, so the caller must have no
 * step in flight on it, and must forget it.
 *
 * @param {boolean} isRemote
 * @param {ClaimHandle} claim
 * @returns {Promise<void>}
 */
async function giveUp(isRemote, claim) {
  if (!isRemote) return giveUpSync(claim)
  const released = release.async(isRemote, claim)
  recycle(claim)
  await released.catch(warnOfFailure)
}

/**
 * @param {ClaimHandle} claim
 * @returns {void}
 */
function giveUpSync(claim) {
  try {
    release.sync(claim)
  } catch (error) {
    warnOfFailure(error)
  }
  recycle(claim)
}

/**
 * @param {ClaimHandle} claim An empty one.
 * @returns {void}
 */
function recycle(claim) {
  if (spare.length < MOST_SPARE) spare.push(claim)
}

module.exports = { giveUp, giveUpSync, recycle, takeClaim }
