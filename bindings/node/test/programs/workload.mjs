// Makes a mix of calls, and prints by how many bytes the process grew: workload.mjs URL CALLS [sync]
// With `sync` it never lets the event loop turn, so Node runs no finalizer.

import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { setImmediate } from 'node:timers/promises'
import { ConfigError, InFlightLimiter, Limiter, clientKey, consumeAllSync } from 'sluicegate'

const [store, calls, manner] = process.argv.slice(2)
const roomy = new Limiter('roomy', '1000000000/day token_bucket', { store, onError: 'raise' })
const tight = new Limiter('tight', '1/day', { store, onError: 'raise' })
const slots = new InFlightLimiter('slots', 100, { store, onError: 'raise' })

let customers = 0
const billingDay = () => new Date(Date.UTC(2020, 0, 1, 0, customers++)).toISOString()

const SYNC = [
  (key) => roomy.consumeSync(key).headers(),
  (key) => tight.consumeSync(`${key}`),
  (key) => roomy.refundSync(key),
  (key) => roomy.usageSync(key),
  (key) => roomy.waitSync(key),
  (key) => roomy.attemptSync(key).succeedSync(),
  (key) => tight.attemptSync(key).failSync(),
  (key) => slots.acquireSync(key).releaseSync(),
  (key) => consumeAllSync([roomy, tight].map((limiter) => [limiter, key])),
  (key) => clientKey(`203.0.113.${key}`),
  (key) => key > 0 || assert.throws(() => roomy.consumeSync(key, -1), ConfigError),
]
const ASYNC = [
  (key) => roomy.consume(key),
  (key) => roomy.wait(key),
  async (key) => (await slots.acquire(key)).release(),
  async (key) => (await roomy.attempt(key)).succeed(),
  (key) => new Limiter('plan', `5000/month align=Europe/Berlin from=${billingDay()}`, { store }).peek(key),
  (key) => new Limiter(`made${key}`, '5/s', { store }).peek(key),
]
const others = manner === 'sync' ? [] : ASYNC

async function work(count) {
  for (let turn = 0; turn < count / (SYNC.length + others.length); turn++) {
    for (const call of SYNC) call(turn % 50)
    for (const call of others) await call(turn % 50)
    if (others.length > 0 && turn % 100 === 0) await setImmediate()
    if (turn % 1000 === 0) globalThis.gc()
  }
}

/** The least of a few readings, since the collector's own memory comes and goes. */
async function resident() {
  const readings = []
  while (readings.length < 3) {
    await work(1000)
    readings.push(readFileSync('/proc/self/status', 'utf8').match(/RssAnon:\s*(\d+)/)[1] * 1024)
  }
  return Math.min(...readings)
}

await work(Math.min(calls / 2, 300_000))
const before = await resident()
await work(calls)
console.log((await resident()) - before)
