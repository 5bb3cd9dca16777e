'use strict'

class ConfigError extends Error {
  /** @readonly */
  code = 'SLUICEGATE_CONFIG'

  static {
    this.prototype.name = 'ConfigError'
  }
}

class StoreError extends Error {
  /** @readonly */
  code = 'SLUICEGATE_STORE'

  static {
    this.prototype.name = 'StoreError'
  }
}

/**
 * Gives an error of the addon's the class that its code names.
 *
 * @param {unknown} thrown
 * @returns {unknown}
 */
function classify(thrown) {
  if (thrown instanceof ConfigError || thrown instanceof StoreError) return thrown
  const error = /** @type {NodeJS.ErrnoException | undefined} */ (thrown)
  if (error?.code === 'SLUICEGATE_CONFIG') return new ConfigError(error.message)
  if (error?.code === 'SLUICEGATE_STORE') return new StoreError(error.message)
  return thrown
}

module.exports = { ConfigError, StoreError, classify }
