'use strict'

module.exports = require('../../src/web/express.js')
