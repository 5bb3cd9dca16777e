import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { createRequire } from 'node:module'
import { test } from 'node:test'
import { setTimeout } from 'node:timers/promises'
import { Worker } from 'node:worker_threads'
import { Limiter } from 'sluicegate'
import { freshUrl, startServers } from './servers.mjs'
import { STORE_URLS, redisUrl } from './stores.mjs'

const entry = createRequire(import.meta.url).resolve('sluicegate')

/** Runs `job(limiter)` in a worker, which posts what it returns. */
function inWorker(rules, store, job, env) {
  const source = `
    const { parentPort, workerData: { entry, rules, store } } = require('node:worker_threads')
    const { Limiter } = require(entry)
    Promise.resolve((${job})(new Limiter('api', rules, { store }))).then((value) => parentPort.postMessage(value))`
  return new Worker(source, { eval: true, env, workerData: { entry, rules, store } })
}

async function untilUsed(limiter, least) {
  while (limiter.usageSync('a')[0].used < least) await setTimeout(2)
}

async function untilRefunded(limiter, { signal }) {
  while ((await limiter.usage('a'))[0].used !== 0) await setTimeout(2, undefined, { signal })
}

const TIMEOUT = { timeout: 60_000 }

test("the default store follows a worker's own environment", TIMEOUT, async () => {
  const worker = inWorker('1/s', undefined, (api) => api.store.url, { SLUICEGATE_STORE: 'memory://mine' })
  assert.deepEqual(await once(worker, 'message'), ['memory://mine'])
})

// Node unloads an addon along with the last thread that uses it.
test('a named memory store outlives the only worker that had loaded the package', () => {
  const job = `
    const { Limiter } = require(${JSON.stringify(entry)})
    process.exit(new Limiter('api', '9/day', { store: 'memory://kept' }).consumeSync('a').remaining)`
  const program = `
    const start = () => new worker_threads.Worker(process.argv[1], { eval: true })
    start().on('exit', () => start().on('exit', (remaining) => console.log(String(remaining))))`
  assert.equal(execFileSync(process.execPath, ['-e', program, job], { encoding: 'utf8' }), '7\n')
})

for (const [kind, makeUrl] of Object.entries(STORE_URLS)) {
  test(`racing workers are granted exactly the limit (${kind})`, TIMEOUT, async () => {
    const store = makeUrl()
    const limiter = new Limiter('api', '100000/day', { store })
    const race = (api) => Array.from({ length: 50_000 }).filter(() => api.consumeSync('a').allowed).length
    const answers = await Promise.all(
      [1, 2, 3, 4].map(() => once(inWorker('100000/day', store, race), 'message')),
    )
    assert.equal(
      answers.reduce((sum, [granted]) => sum + granted, 0),
      100_000,
    )
    assert.equal(limiter.usageSync('a')[0].used, 100_000)
  })

  // A cost above the burst is counted before its wait.
  for (const [form, wait] of Object.entries({
    async: (api) => api.wait('a', 2),
    sync: (api) => api.waitSync('a', 2),
  })) {
    test(`a worker that is terminated mid-wait is refunded (${kind}, ${form})`, TIMEOUT, async () => {
      const store = makeUrl()
      const limiter = new Limiter('api', '1/day queue=1', { store })
      const worker = inWorker('1/day queue=1', store, wait)
      await untilUsed(limiter, 2)
      await worker.terminate()
      assert.equal(limiter.usageSync('a')[0].used, 0)
    })
  }

  test(`a worker that is terminated mid-call leaves the store working (${kind})`, TIMEOUT, async () => {
    const store = `${makeUrl()}&on_error=raise`
    const limiter = new Limiter('api', '1000000000/day', { store })
    for (let round = 0; round < 5; round++) {
      const worker = inWorker('1000000000/day', store, (api) => {
        for (;;) {
          api.consumeSync('a').headers()
          api.usageSync('a')
          api.waitSync('b')
          try {
            api.consumeSync('a', -1)
          } catch {
            // Termination must also be safe while the addon throws.
          }
        }
      })
      await untilUsed(limiter, 100)
      await worker.terminate()
      limiter.resetSync('a')
      assert.equal(limiter.consumeSync('a').remaining, 999_999_999)
    }
  })
}

test('workers with many calls in flight on Redis are granted exactly the limit', TIMEOUT, async () => {
  const store = await redisUrl()
  const race = async (api) => {
    const decisions = await Promise.all(Array.from({ length: 500 }, () => api.consume('a')))
    return decisions.filter((decision) => decision.allowed).length
  }
  const answers = await Promise.all([1, 2, 3].map(() => once(inWorker('1000/day', store, race), 'message')))
  assert.equal(
    answers.reduce((sum, [granted]) => sum + granted, 0),
    1000,
  )
})

test('a worker that is terminated with calls in flight leaves Redis working', TIMEOUT, async () => {
  const store = await redisUrl()
  const limiter = new Limiter('api', '1000000000/day', { store })
  const flood = (api) => {
    const lane = async () => {
      for (;;) await Promise.allSettled([api.consume('a'), api.usage('a'), api.wait('b'), api.peek('a', -1)])
    }
    return Promise.all(Array.from({ length: 32 }, lane))
  }
  for (let round = 0; round < 5; round++) {
    const worker = inWorker('1000000000/day', store, flood)
    await untilUsed(limiter, 200)
    assert.equal(await worker.terminate(), 1)
    await limiter.reset('a')
    assert.equal((await limiter.consume('a')).remaining, 999_999_999)
  }
})

test('a worker that is terminated while its wait sleeps is refunded on Redis', TIMEOUT, async (t) => {
  const store = await redisUrl()
  const limiter = new Limiter('api', '1/day queue=1', { store })
  const worker = inWorker('1/day queue=1', store, (api) => api.wait('a', 2))
  await untilUsed(limiter, 2)
  await worker.terminate()
  await untilRefunded(limiter, t)
})

test("a reservation that Redis grants after its worker's end is refunded", TIMEOUT, async (t) => {
  const redis = await startServers('redis', t)
  const store = freshUrl(redis.url)
  const limiter = new Limiter('api', '1/day queue=1', { store })
  await redis.tell('freeze')
  const worker = inWorker('1/day queue=1', store, (api) => void [api.wait('a', 2), api.consume('b')])
  await once(worker, 'message')
  await worker.terminate()
  await redis.tell('resume')
  // Calls go out in order, so this one shows that the reservation was made.
  assert.equal((await limiter.usage('b'))[0].used, 1)
  await untilRefunded(limiter, t)
})
