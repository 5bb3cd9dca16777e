'use strict'

module.exports = require('../../src/web/express-rate-limit.js')
