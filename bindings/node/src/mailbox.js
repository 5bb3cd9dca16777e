'use strict'

// The path of a promise on a remote store. The addon gives a call a ticket, and later wakes this thread
// once for all the answers that have come in, which it writes as rows of numbers.

/** @import { LimiterHandle, MailboxHandle, RawItem, Ticket } from '../types/addon.js' */

const { AsyncResource } = require('node:async_hooks')
const { addon } = require('./addon.js')
const { Decision, decisionAmong } = require('./decision.js')
const { classify } = require('./errors.js')
const { emitLogLines } = require('./log.js')
const { slots } = require('./slots.js')

// As crates/sluicegate-node/src/mailbox.rs writes them: a ticket, its answer's kind, and a decision's slots.
const ROW = 2 + slots.length
const Kind = Object.freeze({ DECISION: 0, VALUE: 1, ERROR: 2 })

/** Any more answers wait for the next wake-up, so that other events get their turn. */
const MOST_ROWS = 256
const rows = new Float64Array(MOST_ROWS * ROW)

/**
 * @typedef {LimiterHandle | RawItem[] | null} Deciders Whose decision an answer is, if it can be one.
 * @typedef {{ resolve(answer: unknown): void, reject(error: unknown): void, deciders: Deciders }} Pending
 */

/** @type {(Pending | undefined)[]} By ticket. */
const pending = []

/** @type {MailboxHandle | undefined} */
let mailbox

/**
 * The mailbox keeps the async context that it is opened in for the thread's life, and warnings run in it. So that
 * is the context in which the package loaded, and not some request's.
 */
const openMailbox = AsyncResource.bind(() => addon.openMailbox(deliver))

/**
 * The first item tells, since the addon refuses items of different stores before it asks any.
 *
 * @param {RawItem[]} items
 * @returns {boolean}
 */
function areRemote(items) {
  return items.length > 0 && items[0][3]
}

/**
 * @template {unknown[]} Arguments
 * @template Answer
 * @param {Deciders} deciders
 * @param {(mailbox: MailboxHandle, ...args: Arguments) => Ticket<Answer>} start
 * @param {Arguments} args
 * @returns {Promise<Answer>}
 */
function callLater(deciders, start, ...args) {
  return new Promise((resolve, reject) => {
    try {
      pending[start((mailbox ??= openMailbox()), ...args)] = { resolve, reject, deciders }
    } catch (error) {
      reject(classify(error))
    }
  })
}

/** @returns {void} */
function deliver() {
  const [count, others] = addon.collect(/** @type {MailboxHandle} */ (mailbox), rows)
  for (let row = 0, other = 0; row < count * ROW; row += ROW) {
    const ticket = rows[row] | 0
    const { resolve, reject, deciders } = /** @type {Pending} */ (pending[ticket])
    pending[ticket] = undefined
    if (rows[row + 1] === Kind.DECISION) resolve(decisionIn(row, deciders))
    else if (rows[row + 1] === Kind.VALUE) resolve(others[other++])
    else reject(classify(others[other++]))
  }
  emitLogLines()
}

/**
 * @param {number} row
 * @param {Deciders} deciders
 * @returns {Decision}
 */
function decisionIn(row, deciders) {
  for (let slot = 0; slot < slots.length; slot++) slots[slot] = rows[row + 2 + slot]
  if (Array.isArray(deciders)) return decisionAmong(deciders)
  return new Decision(/** @type {LimiterHandle} */ (deciders))
}

module.exports = { areRemote, callLater }
