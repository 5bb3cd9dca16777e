import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { createRequire } from 'node:module'
import { test } from 'node:test'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { Worker } from 'node:worker_threads'
import * as sluicegate from 'sluicegate'
import { freshUrl, startServers } from './servers.mjs'
import { STORE_URLS, redisUrl, testEverywhere } from './stores.mjs'
import { until } from './web/client.mjs'

const { ConfigError, Limiter } = sluicegate
const RULES = '1/hour block=2h'

const entry = createRequire(import.meta.url).resolve('sluicegate')
setFlagsFromString('--expose-gc')
const collectGarbage = runInNewContext('gc')

testEverywhere("only an attempt's first end does anything", async ({ store, call }) => {
  const logins = new Limiter('logins', RULES, { store })
  const right = await call(logins, 'attempt', 'a')
  const refused = await call(logins, 'attempt', 'a')
  assert.deepEqual([right.allowed, refused.allowed, refused.decision.reason], [true, false, 'limited'])
  await call(refused, 'fail')
  await Promise.all([call(right, 'succeed'), call(right, 'fail')])

  const wrong = await call(logins, 'attempt', 'a')
  await call(right, 'succeed')
  assert.deepEqual([wrong.allowed, logins.peekSync('a').reason], [true, 'limited'])
  wrong[Symbol.dispose]()
  await call(wrong, 'succeed')
  assert.deepEqual([logins.peekSync('a').reason, logins.usageSync('a')[0].used], ['blocked', 1])

  await assert.rejects(call(logins, 'attempt', null), ConfigError)
  await assert.rejects(call(sluicegate, 'attemptAll', [[logins, 'b', -1]]), ConfigError)
})

for (const [kind, makeUrl] of Object.entries({ shared: STORE_URLS.shared, redis: redisUrl })) {
  test(`an attempt fails when it is collected, and not before (${kind})`, async () => {
    const logins = new Limiter('logins', RULES, { store: await makeUrl() })
    const kept = await logins.attempt('kept')
    // A suspended function keeps its temporaries, so this is made in one that ends.
    const drop = async () => (await logins.attempt('a')).allowed
    assert.equal(await drop(), true)
    await until(() => (collectGarbage(), logins.peekSync('a').reason === 'blocked'))
    await kept.succeed()
    assert.equal(logins.peekSync('kept').reason, 'ok')
  })

  test(`an attempt fails when its process or its worker ends (${kind})`, async () => {
    const store = await makeUrl()
    const logins = new Limiter('logins', RULES, { store })
    const program = (key, rest) => `
      const { Limiter } = require(${JSON.stringify(entry)})
      globalThis.attempt = new Limiter('logins', '${RULES}', ${JSON.stringify({ store })}).attemptSync('${key}')
      ${rest}`
    for (const [key, ending, reason] of [
      ['end', '', 'blocked'],
      ['exit', 'process.exit()', 'blocked'],
      ['throw', 'throw new Error()', 'blocked'],
      ['succeed', 'attempt.succeed(); process.exit()', 'ok'],
    ]) {
      spawnSync(process.execPath, ['-e', program(key, ending)])
      assert.equal(logins.peekSync(key).reason, reason, key)
    }
    const rest = "require('node:worker_threads').parentPort.postMessage(0); setInterval(() => {}, 1000)"
    const worker = new Worker(program('worker', rest), { eval: true })
    await once(worker, 'message')
    await worker.terminate()
    await until(() => logins.peekSync('worker').reason === 'blocked')
  })
}

test('a failed store is an error for beginning an attempt, and none for ending one', async (t) => {
  const redis = await startServers('redis', t)
  const logins = new Limiter('logins', RULES, { store: freshUrl(redis.url), onError: 'raise' })
  const [right, wrong] = [await logins.attempt('a'), await logins.attempt('b')]
  await redis.tell('kill')
  await assert.doesNotReject(Promise.all([right.succeed(), wrong.fail()]))
  await assert.rejects(logins.attempt('c'), { name: 'StoreError' })
})
