'use strict'

module.exports = require('../../src/opentelemetry.js')
