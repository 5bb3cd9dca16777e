'use strict'

module.exports = require('../../src/prom-client.js')
