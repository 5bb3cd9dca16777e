'use strict'

module.exports = require('../../src/web/next.js')
