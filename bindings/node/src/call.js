'use strict'

// The two paths by which an operation reaches the addon. An operation checks its own arguments, so that
// on the async path a bad one is a rejection.

const { classify } = require('./errors.js')

/**
 * @template {unknown[]} Arguments
 * @template Answer
 * @param {(...args: Arguments) => Answer} operation
 * @param {Arguments} args
 * @returns {Answer}
 */
function callSync(operation, ...args) {
  try {
    return operation(...args)
  } catch (error) {
    throw classify(error)
  }
}

/**
 * A local store answers sooner than a thread could be woken, so it is asked at once.
 *
 * @template {unknown[]} Arguments
 * @template Answer
 * @param {(...args: Arguments) => Answer} operation
 * @param {Arguments} args
 * @returns {Promise<Answer>}
 */
async function call(operation, ...args) {
  return callSync(operation, ...args)
}

module.exports = { call, callSync }
