'use strict'

// Hearing that a guard has rejected a request. Nest has no hook for that: no interceptor runs, and the application's own
// exception filters come before a module's. So this wraps the method that runs the guards.

const { GuardsConsumer } = require('@nestjs/core/guards/guards-consumer.js')

/** @type {WeakMap<object, () => Promise<void>>} By request. */
const listeners = new WeakMap()

let isWrapped = false

/**
 * @param {object} request
 * @param {() => Promise<void>} listener The rejection waits for it, and what it throws takes the rejection's place.
 * @returns {void}
 */
function onRejection(request, listener) {
  listeners.set(request, listener)
}

/** @returns {void} */
function watchGuards() {
  if (isWrapped) return
  isWrapped = true
  const { tryActivate } = GuardsConsumer.prototype
  /** @param {Parameters<typeof tryActivate>} given */
  GuardsConsumer.prototype.tryActivate = async function (...given) {
    const [, [request]] = given
    let hasPassed = false
    try {
      hasPassed = await tryActivate.apply(this, given)
      return hasPassed
    } finally {
      if (!hasPassed) await listeners.get(/** @type {object} */ (request))?.()
    }
  }
}

module.exports = { onRejection, watchGuards }
