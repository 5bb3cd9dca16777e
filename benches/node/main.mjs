// Sluicegate beside rate-limiter-flexible, on the Redis that SERVER_URL names. `make bench-node` runs it.

/** @import { Contender } from './timing.mjs' */

import { randomUUID } from 'node:crypto'
import { Redis } from 'ioredis'
import { RateLimiterRedis, RateLimiterRes } from 'rate-limiter-flexible'
import { Limiter, Store } from 'sluicegate'
import { IN_FLIGHT, compare, round } from './timing.mjs'

const CALLS = 30_000
const ROUNDS = 7
/** A number of keys, and the least that `fixed_window` should make, as a multiple of the peer's decisions. */
const CASES = [
  [10_000, 1.5],
  [1, 3],
]
const ALGORITHMS = ['fixed_window', 'sliding_log']

const url = process.env.SERVER_URL
if (url === undefined) throw new Error('SERVER_URL is not set: run `make bench-node`')
const store = new Store(`${url}?timeout=30s&on_error=raise`)
const redis = new Redis(url)

/**
 * @param {number} perHour
 * @returns {Contender}
 */
function peer(perHour) {
  const options = { storeClient: redis, keyPrefix: freshName(), points: perHour, duration: 3600 }
  const limiter = new RateLimiterRedis(options)
  /** @type {(refusal: unknown) => boolean} */
  const refused = (refusal) => {
    if (refusal instanceof RateLimiterRes) return false
    throw refusal
  }
  return { name: 'rate-limiter-flexible', isAllowed: (key) => limiter.consume(key).then(() => true, refused) }
}

/**
 * @param {number} perHour
 * @param {string} algorithm
 * @returns {Contender}
 */
function ours(perHour, algorithm) {
  const limiter = new Limiter(freshName(), `${perHour}/hour ${algorithm}`, { store })
  return { name: algorithm, isAllowed: (key) => limiter.consume(key).then((decision) => decision.allowed) }
}

/** @returns {string} */
function freshName() {
  return randomUUID().slice(0, 8)
}

/**
 * @param {number} count
 * @param {number} target
 * @param {boolean} admitted
 * @returns {Promise<string[]>}
 */
async function row(count, target, admitted) {
  const keys = Array.from({ length: count }, (_, number) => `user:${String(number).padStart(11, '0')}`)
  // A prime stride visits every key equally often, out of order.
  const calls = Array.from({ length: CALLS }, (_, call) => keys[(call * 7919) % count])

  // Just enough for every round, or only for the first hit.
  const perHour = admitted ? ((ROUNDS + 1) * CALLS) / count + 1 : 1
  const contenders = [peer(perHour), ...ALGORITHMS.map((algorithm) => ours(perHour, algorithm))]
  for (const contender of contenders) await round(contender, keys, count)
  const timings = await compare(contenders, ROUNDS, calls, admitted ? CALLS : 0)
  for (const contender of contenders) await round(contender, keys, 0)
  if (store.statsSync().degraded > 0) throw new Error('some decisions came from the failure policy')

  const [theirs, fixed, log] = timings.map(
    ({ perSecond, cpuMicros }) =>
      `${Math.round(perSecond).toLocaleString('en')}/s (${cpuMicros.toFixed(1)} µs)`,
  )
  return [
    String(count),
    admitted ? 'admitted' : 'refused',
    `${target}×`,
    theirs,
    `${fixed}, ${timings[1].ratio.toFixed(2)}×${timings[1].ratio < target ? ', missed' : ''}`,
    `${log}, ${timings[2].ratio.toFixed(2)}×`,
  ]
}

/** @type {(cells: string[]) => void} */
const print = (cells) => console.log(`| ${cells.join(' | ')} |`)

console.log(`Decisions a second on Redis with ${IN_FLIGHT} calls in flight, and Node's CPU time for each:\n`)
print(['keys', 'calls', 'target', 'rate-limiter-flexible', ...ALGORITHMS.map((name) => `Sluicegate ${name}`)])
console.log(`|${'---|'.repeat(4 + ALGORITHMS.length)}`)
for (const [count, target] of CASES) {
  for (const admitted of [true, false]) print(await row(count, target, admitted))
}
redis.disconnect()
