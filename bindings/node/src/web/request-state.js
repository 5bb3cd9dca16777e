'use strict'

// What the gates that one request meets have in common, whichever adapters they belong to.

/** @import { ShadowResult } from '../../types/index.js' */
/** @import { Permit } from './permit.js' */

const check = require('../check.js')

/** The statuses that stand for how an attempt ended. */
const FAILED = 400
const SUCCEEDED = 200

/** @type {readonly ShadowResult[]} */
const NO_SHADOWS = Object.freeze([])

/**
 * @typedef {object} RequestState
 * @property {string} applied The addon's record of what has been counted.
 * @property {Permit[]} permits
 * @property {readonly ShadowResult[]} shadows
 * @property {number | undefined} mark The status that the handler says to go by.
 */

/** @type {WeakMap<object, RequestState>} */
const states = new WeakMap()

/**
 * @param {object} owner An exchange's.
 * @returns {RequestState}
 */
function stateOf(owner) {
  let state = states.get(owner)
  if (state === undefined)
    states.set(owner, (state = { applied: '', permits: [], shadows: NO_SHADOWS, mark: undefined }))
  return state
}

/**
 * @param {object} owner
 * @returns {readonly ShadowResult[]} Those of all the gates that the request has met.
 */
function shadowsOf(owner) {
  return states.get(owner)?.shadows ?? NO_SHADOWS
}

/**
 * @param {object} owner
 * @param {readonly ShadowResult[] | null | undefined} shadows
 * @returns {void}
 */
function addShadows(owner, shadows) {
  if (shadows) stateOf(owner).shadows = [...shadowsOf(owner), ...shadows]
}

/**
 * Tells a request's permits of an exception.
 *
 * @param {object} owner
 * @returns {void}
 */
function failPermits(owner) {
  for (const permit of states.get(owner)?.permits ?? []) void permit.fail()
}

/**
 * Makes an adapter's `markFailed` and `markSucceeded`.
 *
 * @template Request
 * @param {(request: Request) => object | undefined | false} ownerOf Gives nothing for what isn't a request.
 * @param {string} expected
 * @returns {Record<'markFailed' | 'markSucceeded', (request: Request) => void>}
 */
function markers(ownerOf, expected) {
  /** @type {(status: number) => (request: Request) => void} */
  const marker = (status) => (request) => {
    const owner = typeof request === 'object' && request !== null && ownerOf(request)
    if (!owner) throw check.mismatch('what is marked', expected, request)
    stateOf(owner).mark = status
  }
  return { markFailed: marker(FAILED), markSucceeded: marker(SUCCEEDED) }
}

module.exports = { FAILED, SUCCEEDED, addShadows, failPermits, markers, shadowsOf, stateOf }
