'use strict'

// What `require('sluicegate')` finds through NODE_PATH, under ../run.
module.exports = require('../src/index.js')
