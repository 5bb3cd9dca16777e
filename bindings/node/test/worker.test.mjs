import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { createRequire } from 'node:module'
import { test } from 'node:test'
import { setTimeout } from 'node:timers/promises'
import { Worker } from 'node:worker_threads'
import { Limiter } from 'sluicegate'
import { STORE_URLS } from './stores.mjs'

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

const PATIENCE = { timeout: 60_000 }

test("the default store follows a worker's own environment", PATIENCE, async () => {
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
  test(`racing workers are granted exactly the limit (${kind})`, PATIENCE, async () => {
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

  for (const [form, wait] of Object.entries({
    async: (api) => api.wait('a'),
    sync: (api) => api.waitSync('a'),
  })) {
    test(`a worker that is terminated mid-wait is refunded (${kind}, ${form})`, PATIENCE, async () => {
      const store = makeUrl()
      const limiter = new Limiter('api', '1/day burst=1', { store })
      limiter.consumeSync('a')
      const worker = inWorker('1/day burst=1', store, wait)
      await untilUsed(limiter, 2)
      await worker.terminate()
      assert.equal(limiter.usageSync('a')[0].used, 1)
    })
  }

  test(`a worker that is terminated mid-call leaves the store working (${kind})`, PATIENCE, async () => {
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
