'use strict'

module.exports = require('../../src/web/fastify.js')
