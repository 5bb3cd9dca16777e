'use strict'

// A direct call of the addon. host.js runs its operations.

const { classify } = require('./errors.js')
const { emitLogLines } = require('./log.js')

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
  } finally {
    emitLogLines()
  }
}

module.exports = { callSync }
