'use strict'

const { clientKey } = require('./client-key.js')
const { ConfigError, StoreError } = require('./errors.js')
const { attemptAll, attemptAllSync, consumeAll, consumeAllSync, waitAll, waitAllSync } = require('./group.js')
const { InFlightLimiter } = require('./in-flight-limiter.js')
const { Limiter } = require('./limiter.js')
const { metrics } = require('./metrics.js')
const { Store } = require('./store.js')

// `import` finds the names by reading this literal, so both module systems get the same classes.
module.exports = {
  ConfigError,
  InFlightLimiter,
  Limiter,
  Store,
  StoreError,
  attemptAll,
  attemptAllSync,
  clientKey,
  consumeAll,
  consumeAllSync,
  metrics,
  waitAll,
  waitAllSync,
}
