'use strict'

module.exports = require('../../src/fetch.js')
