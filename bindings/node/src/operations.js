'use strict'

// The operations that give no decision, each with its two forms.

/** @import { LimiterHandle, MailboxHandle, StoreHandle, Ticket } from '../types/addon.js' */

const { addon } = require('./addon.js')
const { callSync } = require('./call.js')
const check = require('./check.js')
const { callLater } = require('./mailbox.js')

/**
 * In the async form a bad argument is a rejection, and a local store is asked at once, since it answers
 * sooner than a thread could be woken.
 *
 * @template {unknown[]} Given
 * @template {unknown[]} Checked
 * @template Answer
 * @param {(...args: Checked) => Answer} now
 * @param {(mailbox: MailboxHandle, ...args: Checked) => Ticket<Answer>} later
 * @param {(...args: Given) => Checked} checked
 * @returns {{ sync(...args: Given): Answer, async(isRemote: boolean, ...args: Given): Promise<Answer> }}
 */
function operation(now, later, checked) {
  return {
    sync: (...args) => callSync(now, ...checked(...args)),
    async: async (isRemote, ...args) =>
      isRemote ? callLater(null, later, ...checked(...args)) : callSync(now, ...checked(...args)),
  }
}

/**
 * For an operation whose arguments are all the addon's own handles.
 *
 * @template {unknown[]} Handles
 * @template Answer
 * @param {(...handles: Handles) => Answer} now
 * @param {(mailbox: MailboxHandle, ...handles: Handles) => Ticket<Answer>} later
 * @returns {ReturnType<typeof operation<Handles, Handles, Answer>>}
 */
function unchecked(now, later) {
  return operation(now, later, (/** @type {Handles} */ ...handles) => handles)
}

const refund = operation(
  addon.refund,
  addon.refundLater,
  /** @type {(limiter: LimiterHandle, key: unknown, cost: unknown, at: unknown) => Parameters<typeof addon.refund>} */
  (limiter, key, cost, at) => [
    limiter,
    check.key(key),
    check.number('the cost', cost),
    check.optional(check.number, 'at', at),
  ],
)

const block = operation(
  addon.block,
  addon.blockLater,
  /** @type {(limiter: LimiterHandle, key: unknown, durationMs: unknown) => Parameters<typeof addon.block>} */
  (limiter, key, durationMs) => [limiter, check.key(key), check.number('durationMs', durationMs)],
)

/** @type {(limiter: LimiterHandle, key: unknown) => Parameters<typeof addon.usage>} */
const withKey = (limiter, key) => [limiter, check.key(key)]

const reset = operation(addon.reset, addon.resetLater, withKey)

const usage = operation(addon.usage, addon.usageLater, withKey)

const nextKeys = unchecked(addon.nextKeys, addon.nextKeysLater)

const ping = unchecked(addon.ping, addon.pingLater)

const stepAcquirer = unchecked(addon.stepAcquirer, addon.stepAcquirerLater)

const renew = unchecked(addon.renew, addon.renewLater)

const release = unchecked(addon.release, addon.releaseLater)

const admit = unchecked(addon.admit, addon.admitLater)

const settle = unchecked(addon.settle, addon.settleLater)

const inspect = operation(
  addon.inspect,
  addon.inspectLater,
  /** @type {(store: StoreHandle, name: unknown, key: unknown) => Parameters<typeof addon.inspect>} */
  (store, name, key) => [store, check.string('the name', name), check.key(key)],
)

module.exports = {
  admit,
  block,
  inspect,
  nextKeys,
  ping,
  refund,
  release,
  renew,
  reset,
  settle,
  stepAcquirer,
  usage,
}
