// One Node contender. `benches/driver/worker.py` is the other end.

import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { createInterface } from 'node:readline'

/**
 * @typedef {{ contender: string, store: string, name: string, rules: string, limit: number, seconds: number,
 *   lanes: number, keys: string }} Job
 * @typedef {(keys: string[]) => number | Promise<number>} Count Decides on each key, and says how many were allowed.
 */

const require = createRequire(import.meta.url)
/** @type {Job} */
const job = JSON.parse(process.argv[2])
const [library, setting] = job.contender.split('+')

/**
 * Each loads its libraries, and gives what makes its limiter.
 *
 * @type {Record<string, () => () => Count>}
 */
const CONTENDERS = {
  'sluicegate-sync'() {
    const { Limiter } = require('sluicegate')
    return () => {
      const limiter = new Limiter(job.name, job.rules, { store: job.store })
      return (keys) => {
        let allowed = 0
        for (let at = 0; at < keys.length; at++) if (limiter.consumeSync(keys[at]).allowed) allowed++
        return allowed
      }
    }
  },

  sluicegate() {
    const { Limiter } = require('sluicegate')
    return () => {
      const limiter = new Limiter(job.name, job.rules, { store: job.store })
      return async (keys) => {
        let allowed = 0
        for (let at = 0; at < keys.length; at++) if ((await limiter.consume(keys[at])).allowed) allowed++
        return allowed
      }
    }
  },

  'rate-limiter-flexible'() {
    const { RateLimiterMemory, RateLimiterRedis, RateLimiterRes } = require('rate-limiter-flexible')
    const Redis = job.store.startsWith('redis') ? require('ioredis') : undefined
    return () => {
      const options = { keyPrefix: job.name, points: job.limit, duration: job.seconds }
      const limiter = Redis
        ? new RateLimiterRedis({
            ...options,
            storeClient: new Redis(job.store, { enableAutoPipelining: setting === 'pipelining' }),
          })
        : new RateLimiterMemory(options)
      return async (keys) => {
        let allowed = 0
        for (let at = 0; at < keys.length; at++) {
          try {
            await limiter.consume(keys[at])
            allowed++
          } catch (refusal) {
            if (!(refusal instanceof RateLimiterRes)) throw refusal
          }
        }
        return allowed
      }
    }
  },

  'express-rate-limit'() {
    const { MemoryStore } = require('express-rate-limit')
    return () => {
      const store = new MemoryStore()
      store.init(/** @type {import('express-rate-limit').Options} */ ({ windowMs: job.seconds * 1000 }))
      return async (keys) => {
        let allowed = 0
        for (let at = 0; at < keys.length; at++)
          if ((await store.increment(keys[at])).totalHits <= job.limit) allowed++
        return allowed
      }
    }
  },
}

/** @type {(since: number) => number} */
const nanos = (since) => (performance.now() - since) * 1e6

const start = performance.now()
const make = CONTENDERS[library]()
const [loading, loaded] = [nanos(start), performance.now()]
const count = make()
if ((await count(['first'])) !== 1) throw new Error('the first call was refused')
const first = nanos(loaded)

/** @type {string[]} */
const keys = JSON.parse(readFileSync(job.keys, 'utf8'))
const version = `${library} ${require('./package.json').dependencies[library]}`
console.log(JSON.stringify({ version, loading, first }))
for await (const line of createInterface(process.stdin)) {
  if (line === 'collect') {
    // The second gives back the pages that the first emptied.
    for (let times = 0; times < 2; times++) globalThis.gc?.()
    console.log('{}')
    continue
  }
  const [from, length] = line.split(' ').map(Number)
  /** @type {(lane: number) => number} */
  const edge = (lane) => from + Math.floor((lane * length) / job.lanes)
  const shares = Array.from({ length: job.lanes }, (_, lane) => keys.slice(edge(lane), edge(lane + 1)))
  const since = performance.now()
  const counts = await Promise.all(shares.map(count))
  console.log(JSON.stringify({ nanos: nanos(since), allowed: counts.reduce((sum, each) => sum + each) }))
}
// A peer's connection would keep the process alive.
process.exit()
