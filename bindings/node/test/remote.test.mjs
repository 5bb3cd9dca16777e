import assert from 'node:assert/strict'
import { AsyncLocalStorage } from 'node:async_hooks'
import { once } from 'node:events'
import { test } from 'node:test'
import { inspect } from 'node:util'
import * as sluicegate from 'sluicegate'
import { freshUrl, startServers } from './servers.mjs'
import { FORMS, redisUrl } from './stores.mjs'

const { ConfigError, InFlightLimiter, Limiter, Store, StoreError, consumeAll } = sluicegate

const inFlight = (count, call) => Promise.all(Array.from({ length: count }, (_, index) => call(index)))

for (const kind of ['cluster', 'memcached', 'secure']) {
  test(`limits hold on ${kind} servers`, async (t) => {
    const store = new Store(freshUrl((await startServers(kind, t)).url))
    const api = new Limiter('api', '2/hour', { store, onError: 'raise' })
    for (const [key, call] of Object.entries(FORMS)) {
      await call(store, 'ping')
      assert.equal((await call(api, 'consume', key)).remaining, 1)
      const items = [
        [api, `other ${key}`],
        [api, key],
      ]
      assert.equal((await call(sluicegate, 'consumeAll', items)).allowed, true)
      const refusal = await call(sluicegate, 'consumeAll', items)
      assert.deepEqual([refusal.reason, refusal.index], ['limited', 1])
      assert.equal((await call(api, 'usage', `other ${key}`))[0].used, 1)

      const slots = new InFlightLimiter('api', 1, { store, onError: 'raise' })
      const lease = await call(slots, 'acquire', key)
      assert.deepEqual([await call(lease, 'renew'), slots.acquireSync(key).reason], [true, 'limited'])
      await call(lease, 'release')
      assert.equal(slots.acquireSync(key).reason, 'ok')
    }
    if (kind === 'memcached') await assert.rejects(api.keys().next(), StoreError)
  })
}

test('many calls in flight on one key are granted exactly the limit, in order', async () => {
  const api = new Limiter('api', '1000/day', { store: await redisUrl() })
  const calls = inFlight(3000, () => api.consume('a'))
  // Blocking meanwhile leaves more answers waiting than one wake-up takes.
  while (api.usageSync('a')[0].used < 1000);
  for (const [index, { allowed, remaining, degraded }] of (await calls).entries()) {
    assert.deepEqual([allowed, remaining, degraded], [index < 1000, Math.max(999 - index, 0), false])
  }
})

test('each answer in a mixed batch reaches its own caller', async () => {
  const store = new Store(await redisUrl())
  await inFlight(100, async (index) => {
    const api = new Limiter(`api-${index}`, `${index + 1}/day`, { store })
    const [decision, error, usage, nothing, record] = await Promise.all([
      api.consume('a', index),
      consumeAll([
        [api, 'a'],
        [api, 'a'],
      ]).catch((error) => error),
      api.usage('a'),
      api.reset('a'),
      store.inspect(api.name, 'a'),
    ])
    assert.deepEqual([decision.cost, usage[0].used, nothing, record], [index, index, undefined, null])
    assert.match(decision.headers().RateLimit, new RegExp(`^"api-${index}";r=1;`))
    assert.ok(error instanceof ConfigError && error.message.includes(api.name))
  })
})

test('a key of bytes is copied when the call is made', async () => {
  const api = new Limiter('api', '5/day', { store: await redisUrl() })
  const key = Buffer.from([0xff])
  const consuming = api.consume(key)
  key[0] = 0
  await consuming
  assert.deepEqual((await api.keys().next()).value, Buffer.from([0xff]))
})

test("an answer comes in its caller's async context", async () => {
  const api = new Limiter('api', '5/day', { store: await redisUrl() })
  const storage = new AsyncLocalStorage()
  const ask = () => api.consume('a').then(() => storage.getStore())
  assert.deepEqual(await inFlight(3, (index) => storage.run(index, ask)), [0, 1, 2])
})

test('answers that are ready at once still give the event loop its turns', async () => {
  const api = new Limiter('api', 'unlimited', { store: await redisUrl() })
  let hasTurned = false
  await api.consume('a')
  setImmediate(() => (hasTurned = true))
  for (let calls = 0; calls < 5; calls++) await api.consume('a')
  assert.ok(hasTurned)
})

test('a wrong password is named as the cause, and never shown', async (t) => {
  const { url } = await startServers('secure', t)
  const store = new Store(freshUrl(url.replace(/limiter:.*@/, 'limiter:swordfish@')))
  const api = new Limiter('api', '5/day', { store, onError: 'raise' })
  const warned = once(process, 'warning')
  const errors = await Promise.all(
    Object.values(FORMS).map((call) => call(api, 'consume', 'a').catch((error) => error)),
  )
  for (const error of errors)
    assert.ok(error instanceof StoreError && /password/i.test(error.message), inspect(error))
  assert.doesNotMatch(inspect([errors, await warned, api, store, store.url], { depth: null }), /swordfish/)
  assert.throws(
    () => new Store(`${store.url.replace('//', '//limiter:swordfish@')}?colour=red`),
    (error) => error instanceof ConfigError && !inspect(error).includes('swordfish'),
  )
})

test('each promise gets its own answer, as calls come and go', async () => {
  const api = new Limiter('api', '100000/hour', { store: await redisUrl(), onError: 'raise' })
  await inFlight(300, async (lane) => {
    for (let call = 1; call <= lane % 20; call++) {
      assert.equal((await api.consume(lane, lane)).remaining, 100000 - call * lane)
    }
  })
})
