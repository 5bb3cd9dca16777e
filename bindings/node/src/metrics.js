'use strict'

/** @import * as api from '../types/index.js' */

const { addon } = require('./addon.js')
const { callSync } = require('./call.js')

/** @type {typeof api.metrics} */
function metrics() {
  return callSync(addon.metrics)
}

module.exports = { metrics }
