'use strict'

// How an operation is run. On a remote store, the async form gives the addon a ticket, and the addon later wakes this thread
// once for all the replies that have come in. A local store is always asked at once, since it answers sooner than a thread
// could be woken.

/** @import { HostHandle, Item, LimiterHandle } from '../types/addon.js' */

const { AsyncResource } = require('node:async_hooks')
const { addon } = require('./addon.js')
const { callSync } = require('./call.js')
const { Decision } = require('./decision.js')
const { classify } = require('./errors.js')
const { emitLogLines } = require('./log.js')
const { ReplyKind, Slot, slots } = require('./slots.js')

/**
 * The first argument of an operation that can give a decision is its limiter, or its items.
 *
 * @template {unknown[]} Arguments
 * @template Reply
 * @typedef {(host: HostHandle, ...args: Arguments) => Reply} Operation
 */

/** @typedef {{ resolve(reply: unknown): void, reject(error: unknown): void, subject: unknown }} Pending */

const NO_TICKET = -1
/** Any more replies wait for the next wake-up, so that other events get their turn. */
const MAX_ROWS = 256

const host = addon.openHost(slots)
const rows = new Float64Array(MAX_ROWS * slots.length)

/**
 * By ticket. A `Map` that changes this often keeps its old tables, and all that they held, from the young collector.
 *
 * @type {(Pending | undefined)[]}
 */
const pending = []
/** @type {number[]} */
const freeTickets = []

let isListening = false

/**
 * Follows the opening of a remote store, and comes before a pause. The listener keeps the async context that it is set in for the thread's life, and
 * warnings run in it. So that is the context in which the package loaded, and not some request's.
 */
const listen = AsyncResource.bind(() => {
  if (!isListening) addon.listen(host, deliver)
  isListening = true
})

/**
 * @template {unknown[]} Arguments
 * @template Reply
 * @param {Operation<Arguments, Reply>} operation
 * @param {Arguments} args
 * @returns {Reply}
 */
function runSync(operation, ...args) {
  slots[Slot.TICKET] = NO_TICKET
  return /** @type {Reply} */ (replyOf(callSync(operation, host, ...args), args[0]))
}

/**
 * A bad argument is a rejection.
 *
 * @template {unknown[]} Arguments
 * @template Reply
 * @param {Operation<Arguments, Reply>} operation
 * @param {Arguments} args
 * @returns {Promise<Reply>}
 */
function run(operation, ...args) {
  return new Promise((resolve, reject) => {
    const ticket = (slots[Slot.TICKET] = freeTickets.at(-1) ?? pending.length)
    try {
      const value = operation(host, ...args)
      if (slots[Slot.KIND] === ReplyKind.PENDING) {
        freeTickets.pop()
        pending[ticket] = { resolve, reject, subject: args[0] }
        return
      }
      resolve(/** @type {Reply} */ (replyOf(value, args[0])))
    } catch (error) {
      reject(classify(error))
    }
    emitLogLines()
  })
}

/** @returns {void} */
function deliver() {
  const [count, values] = addon.collect(host, rows)
  for (let row = 0, next = 0; row < count * slots.length; row += slots.length) {
    for (let slot = 0; slot < slots.length; slot++) slots[slot] = rows[row + slot]
    const ticket = slots[Slot.TICKET] | 0
    const { resolve, reject, subject } = /** @type {Pending} */ (pending[ticket])
    pending[ticket] = undefined
    freeTickets.push(ticket)
    if (slots[Slot.KIND] === ReplyKind.ERROR) reject(classify(values[next++]))
    else resolve(replyOf(slots[Slot.KIND] === ReplyKind.VALUE ? values[next++] : undefined, subject))
  }
  emitLogLines()
}

/**
 * @param {unknown} value What the addon gave.
 * @param {unknown} subject The operation's first argument.
 * @returns {unknown} The decision in the slots, if they have one, and else the value.
 */
function replyOf(value, subject) {
  if (slots[Slot.KIND] !== ReplyKind.DECISION) return value
  const limiter = Array.isArray(subject) ? /** @type {Item[]} */ (subject)[slots[Slot.INDEX]][0] : subject
  return new Decision(/** @type {LimiterHandle} */ (limiter))
}

module.exports = { host, listen, run, runSync }
