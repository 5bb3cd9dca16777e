'use strict'

module.exports = require('../../src/web/hono.js')
