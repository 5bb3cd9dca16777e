'use strict'

module.exports = require('../../src/web/koa.js')
