'use strict'

// The library's log lines, such as an outage's start and end, become process warnings.

const { addon } = require('./addon.js')

addon.openLogbook()

/**
 * Follows every call that may have reached a store. Each line goes to one thread only.
 *
 * @returns {void}
 */
function emitLogLines() {
  addon.takeLogLines()?.forEach((line) => process.emitWarning(line, 'SluicegateWarning'))
}

module.exports = { emitLogLines }
