'use strict'

// The addon's list of this thread's leases and passes, from which it frees their slots when the thread ends.

/** @import { LedgerHandle } from '../types/addon.js' */

const { addon } = require('./addon.js')

/** @type {LedgerHandle | undefined} */
let opened

/**
 * Opened on first use, so that a program with none gets no listener.
 *
 * @returns {LedgerHandle}
 */
function ledger() {
  if (opened === undefined) {
    const handle = (opened = addon.openLedger())
    process.on('exit', () => addon.settleLedger(handle))
  }
  return opened
}

module.exports = { ledger }
