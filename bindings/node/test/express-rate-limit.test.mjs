import assert from 'node:assert/strict'
import { test } from 'node:test'
import express from 'express'
import { rateLimit } from 'express-rate-limit'
import { Limiter } from 'sluicegate'
import { SluicegateStore } from 'sluicegate/express-rate-limit'
import { freshUrl, startServers } from './servers.mjs'
import { ALL_STORE_URLS, manualStore } from './stores.mjs'
import { CLIENT, serve, until } from './web/client.mjs'

/** The middleware logs what it finds wrong with a store, and carries on. */
function start(t, ...limits) {
  const complaints = t.mock.method(console, 'error')
  t.after(() => assert.equal(complaints.mock.callCount(), 0))
  return serve(
    t,
    express().use(limits, (req, res) => res.sendStatus(req.path === '/bad' ? 400 : 200)),
  )
}

const limitOn = (store, name, options) =>
  rateLimit({ ...options, store: new SluicegateStore(name, { store }) })

for (const [kind, makeUrl] of Object.entries(ALL_STORE_URLS)) {
  test(`skipFailedRequests takes failures off again (${kind})`, async (t) => {
    const limit = limitOn(manualStore(await makeUrl()), 'api', { limit: 2, skipFailedRequests: true })
    const { get } = await start(t, limit)
    for (const [path, status, hits] of [
      ['/bad', 400],
      ['/', 200, 1],
      ['/bad', 400, 1],
      ['/', 200, 2],
      ['/', 429, 2],
    ]) {
      assert.equal((await get(path)).status, status)
      await until(async () => (await limit.getKey(CLIENT))?.totalHits === hits)
    }
  })

  test(`a count goes past the limit, and ends with its window or a reset (${kind})`, async (t) => {
    const store = manualStore(await makeUrl())
    const counts = new SluicegateStore('api', { store })
    const limit = rateLimit({ limit: 1, windowMs: 3_600_000, store: counts })
    const { statuses, get } = await start(t, limit)
    assert.deepEqual(await statuses('/', '/'), [200, 429])
    store.advance(3_000_000)
    assert.match((await get()).headers.get('Retry-After'), /^(600|59\d)$/)
    assert.equal((await limit.getKey(CLIENT)).totalHits, 3)
    for (const end of [() => store.advance(600_000), () => limit.resetKey(CLIENT), () => counts.resetAll()]) {
      await end()
      assert.equal(await limit.getKey(CLIENT), undefined)
      assert.deepEqual(await statuses('/', '/'), [200, 429])
    }
  })
}

test('two instances with different limits count apart, on one request too', async (t) => {
  const store = manualStore()
  const wide = limitOn(store, 'wide', { limit: 3 })
  const narrow = limitOn(store, 'narrow', { limit: 1, skip: (req) => req.path !== '/login' })
  const { statuses } = await start(t, wide, narrow)
  assert.deepEqual(await statuses('/login', '/login', '/', '/'), [200, 429, 200, 429])
  assert.deepEqual([(await wide.getKey(CLIENT)).totalHits, (await narrow.getKey(CLIENT)).totalHits], [4, 2])
})

test('instances of one name share a count, and the limit may be a function', async (t) => {
  const store = manualStore()
  const one = await start(t, limitOn(store, 'api', { limit: 1 }))
  const other = await start(t, limitOn(store, 'api', { limit: async (req) => (req.path === '/pro' ? 3 : 1) }))
  assert.deepEqual(
    [...(await one.statuses('/')), ...(await other.statuses('/', '/pro', '/pro'))],
    [200, 429, 200, 429],
  )
})

test("a block on the store's name refuses the key", async (t) => {
  const store = manualStore()
  new Limiter('api', '1/s', { store }).blockSync(CLIENT, 7_200_000)
  const { status, headers } = await (await start(t, limitOn(store, 'api'))).get()
  assert.equal(status, 429)
  assert.match(headers.get('Retry-After'), /^(7200|719\d)$/)
})

test("an override decides in place of the middleware's limit", async (t) => {
  for (const [rules, expected, hits] of [
    ['4/minute', ['200 2', '200 2', '200 1', '200 0', '429 0'], 3],
    ['2/minute', ['200 1', '200 0', '429 0', '429 0'], 3],
    ['9/second; 1/hour', ['200 0', '429 0'], 3],
    ['3/hour', ['200 2', '200 1', '200 0', '429 0', '429 0'], 3],
    ['unlimited', Array(5).fill('200 2'), undefined],
    ['0/minute', ['429 0'], undefined],
  ]) {
    const store = manualStore()
    new Limiter('api', '1/s', { store }).setOverrideSync({ key: CLIENT }, rules)
    const limit = limitOn(store, 'api', { limit: 3, skipFailedRequests: true })
    const { get } = await start(t, limit)
    for (const answer of expected) {
      const { status, headers } = await get()
      assert.equal(`${status} ${headers.get('X-RateLimit-Remaining')}`, answer, rules)
      const wait = rules.endsWith('hour') ? 3600 : 60
      if (status === 429) assert.ok(Math.abs(headers.get('Retry-After') - wait) < 10, rules)
    }
    assert.equal((await limit.getKey(CLIENT))?.totalHits, hits, rules)
  }
})

test('an override holds where the limit is a function', async (t) => {
  const store = manualStore()
  new Limiter('api', '1/s', { store }).setOverrideSync({ all: true }, '2/minute')
  const { statuses } = await start(t, limitOn(store, 'api', { limit: () => 1 }))
  assert.deepEqual(await statuses('/', '/', '/'), [200, 200, 429])
})

test('a failed store follows onError', async (t) => {
  const redis = await startServers('redis', t)
  await redis.tell('kill')
  const expected = { local: [200, 429], allow: [200, 200], deny: [429, 429] }
  const counts = (onError) => new SluicegateStore('api', { store: freshUrl(redis.url), onError })
  for (const [onError, statuses] of Object.entries(expected)) {
    const app = express().use(rateLimit({ limit: 1, store: counts(onError) }), (req, res) => res.end())
    assert.deepEqual(await (await serve(t, app)).statuses('/', '/'), statuses, onError)
  }
  const raising = counts('raise')
  raising.init({ windowMs: 1000 })
  await assert.rejects(raising.increment(CLIENT), { name: 'StoreError' })
})

test('a bad name, option or window is a clear error', async () => {
  assert.throws(() => new SluicegateStore({ prefix: 'rl:' }), /the name must be a string/)
  assert.throws(() => new SluicegateStore('api', { shadow: true }), /'shadow' is not an option/)
  assert.throws(() => new SluicegateStore('api', { onError: 'retry' }), /retry/)
  const store = new SluicegateStore('api')
  await assert.rejects(store.increment(CLIENT), /no window yet/)
  assert.throws(() => store.init({ windowMs: 0.5 }), /windowMs must be a whole number, not 0.5/)
  await assert.rejects(store.increment(CLIENT), /windowMs/)
  store.init({ windowMs: 1000 })
  assert.throws(() => store.init({ windowMs: 2000 }), /in use/)
})
