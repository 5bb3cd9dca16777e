'use strict'

// The array through which a decision's numbers cross, in the order of crates/sluicegate-node/src/slots.rs.
// Each thread has its own, and it is read before anything else can run.

const Slot = Object.freeze({
  MODE: 0,
  MAX_WAIT: 1,
  COST: 2,
  ALLOWED: 3,
  REASON: 4,
  RULE: 5,
  LIMIT: 6,
  REMAINING: 7,
  RETRY_AFTER: 8,
  RESET_AFTER: 9,
  MORE_AFTER: 10,
  DELAY: 11,
  AT: 12,
  DEGRADED: 13,
  INDEX: 14,
  POLICY: 15,
  LOGGED: 16,
  TICKET: 17,
  KIND: 18,
})

const Mode = Object.freeze({ CONSUME: 0, PEEK: 1, RESERVE: 2, CHARGE: 3 })

const ReplyKind = Object.freeze({ DECISION: 0, VALUE: 1, ERROR: 2, PENDING: 3 })

const slots = new Float64Array(Object.keys(Slot).length)

module.exports = { Mode, ReplyKind, Slot, slots }
