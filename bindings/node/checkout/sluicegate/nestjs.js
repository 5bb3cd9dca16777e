'use strict'

module.exports = require('../../src/web/nestjs.js')
