'use strict'

// The operations on overrides, for `run` and `runSync`. Both kinds of limiter use them.

/** @import { EitherLimiter, Pattern } from '../types/addon.js' */
/** @import * as api from '../types/index.js' */
/** @import { Operation } from './host.js' */

const { addon } = require('./addon.js')
const check = require('./check.js')
const { ConfigError } = require('./errors.js')

const KINDS = /** @type {const} */ (['key', 'network', 'prefix', 'all'])
const A_TARGET = 'exactly one of { key }, { network }, { prefix } or { all: true }'

/**
 * @param {unknown} target
 * @returns {Pattern}
 */
function patternOf(target) {
  if (!check.isPlain(target)) throw check.mismatch("an override's target", A_TARGET, target)
  const given = check.options(target, KINDS)
  const kinds = KINDS.filter((kind) => given[kind] !== undefined)
  if (kinds.length !== 1) {
    throw new ConfigError(
      `an override's target must be ${A_TARGET}, but has ${kinds.join(' and ') || 'none'}`,
    )
  }
  const [kind] = kinds
  if (kind === 'network') return [kind, check.string('the network', given.network)]
  if (kind !== 'all') return [kind, check.key(given[kind])]
  if (given.all !== true) throw check.mismatch('all', 'true', given.all)
  return [kind, '']
}

/**
 * @param {EitherLimiter} limiter
 * @param {unknown} limit
 * @returns {string}
 */
function limitText([rate], limit) {
  if (rate) return check.string('the rules', limit)
  if (Number.isInteger(limit) || limit === 'unlimited') return String(limit)
  throw check.mismatch('the limit', "a whole number or 'unlimited'", limit)
}

/** @type {Operation<[EitherLimiter, unknown, unknown, unknown], void>} */
const setOverride = (host, limiter, target, limit, options) => {
  const { durationMs, note = '' } = check.options(options, ['durationMs', 'note'])
  return addon.setOverride(
    host,
    limiter,
    patternOf(target),
    limitText(limiter, limit),
    check.optional(check.number, 'durationMs', durationMs),
    check.string('the note', note),
  )
}

/** @type {Operation<[EitherLimiter, unknown], boolean>} */
const removeOverride = (host, limiter, target) => addon.removeOverride(host, limiter, patternOf(target))

/** @type {Operation<[EitherLimiter], api.Override[]>} */
const listOverrides = (host, limiter) => addon.overrides(host, limiter)

module.exports = { listOverrides, removeOverride, setOverride }
