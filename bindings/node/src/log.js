'use strict'

// The library's log lines, such as an outage's start and end, become process warnings.

const { addon } = require('./addon.js')

addon.holdLogLines()

/**
 * Follows every call that may have reached a store. Each line goes to one thread only.
 *
 * @returns {void}
 */
function emitLogLines() {
  addon.takeLogLines()?.forEach(warn)
}

/**
 * For a panic in a release or a refund. Often nobody awaits those, and a rejection would end the process.
 *
 * @param {unknown} error
 * @returns {void}
 */
function warnOfFailure(error) {
  warn(`a release or a refund failed, so its slot or cost comes back only with time: ${error}`)
}

/** @type {(line: string) => void} */
const warn = (line) => process.emitWarning(line, 'SluicegateWarning')

module.exports = { emitLogLines, warn, warnOfFailure }
