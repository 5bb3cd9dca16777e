import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setImmediate, setTimeout } from 'node:timers/promises'
import { InFlightLimiter, Limiter, Store, StoreError, consumeAll, waitAll } from 'sluicegate'
import { freshUrl, startServers } from './servers.mjs'
import { FORMS } from './stores.mjs'

const TIMEOUT = { timeout: 60_000 }
/** Far more than the stores' time-out, and far less than a hang. */
const SOON_MS = 5000

const warnings = []
process.on('warning', (warning) => warnings.push(warning))

test('outages', { ...TIMEOUT, concurrency: true }, async (t) => {
  // The manual clock keeps the local copy out of this machine's shared file.
  async function outage(t, begin, end, call) {
    const redis = await startServers('redis', t)
    const store = new Store(`${freshUrl(redis.url, '200ms')}&clock=manual`)
    const limiter = (onError) => new Limiter('api', '5/minute', { store, onError })
    const lines = async () => {
      await setImmediate()
      return warnings.filter(({ message }) => message.includes(`${store.url} `))
    }
    const soon = async (target, name, ...args) => {
      const start = performance.now()
      try {
        return await call(target, name, ...args)
      } finally {
        assert.ok(performance.now() - start < SOON_MS)
      }
    }

    await redis.tell(begin)
    const decisions = []
    for (const onError of ['local', 'allow', 'deny'])
      decisions.push(await soon(limiter(onError), 'consume', 'a'))
    assert.deepEqual(
      decisions.map(({ reason, remaining, degraded }) => [reason, remaining, degraded]),
      [
        ['ok', 4, true],
        ['ok', 0, true],
        ['store_error', 0, true],
      ],
    )
    await assert.rejects(soon(limiter('raise'), 'consume', 'a'), StoreError)
    await assert.rejects(soon(limiter('raise'), 'wait', 'a'), StoreError)
    await assert.rejects(soon(limiter('allow'), 'usage', 'a'), StoreError)
    assert.equal((await call(store, 'stats')).degraded, 3)
    assert.equal((await lines()).length, 1)

    await redis.tell(end)
    while ((await call(limiter('deny'), 'peek', 'b')).degraded)
      await setTimeout(20, undefined, { signal: t.signal })
    const [start, finish, ...more] = await lines()
    assert.match(String(start), /^SluicegateWarning: the store .* is failing/)
    assert.match(String(finish), /^SluicegateWarning: the store .* works again/)
    assert.deepEqual(more, [])
  }

  const cases = [
    ['freeze', 'resume'],
    ['kill', 'start'],
  ].flatMap(([begin, end]) =>
    Object.entries(FORMS).map(([form, call]) =>
      t.test(`each policy answers, and two warnings tell (${begin}, ${form})`, (t) =>
        outage(t, begin, end, call),
      ),
    ),
  )
  await Promise.all(cases)
})

for (const [form, call] of Object.entries(FORMS)) {
  test(`each policy answers for a lease (${form})`, TIMEOUT, async (t) => {
    const redis = await startServers('redis', t)
    const store = new Store(`${freshUrl(redis.url)}&clock=manual`)
    const acquire = (onError) => call(new InFlightLimiter('api', 4, { store, onError }), 'acquire', 'a')
    const [denying, raising] = [await acquire('deny'), await acquire('raise')]
    await redis.tell('kill')
    for (const [onError, expected] of Object.entries({
      local: ['ok', 1, true],
      allow: ['ok', 0, true],
      deny: ['store_error', 0, true],
    })) {
      const { reason, remaining, degraded } = await acquire(onError)
      assert.deepEqual([reason, remaining, degraded], expected)
    }
    await assert.rejects(acquire('raise'), StoreError)
    assert.equal(await call(denying, 'renew'), true)
    await assert.rejects(call(raising, 'renew'), StoreError)
    await call(raising, 'release')
    assert.equal(await call(raising, 'renew'), false)
  })
}

test('no promise blocks the event loop on a frozen server', TIMEOUT, async (t) => {
  const redis = await startServers('redis', t)
  const store = new Store(freshUrl(redis.url))
  const api = new Limiter('api', '100/minute', { store, onError: 'raise' })
  const slots = new InFlightLimiter('api', 2, { store, onError: 'raise' })
  const lease = slots.acquireSync('a')
  await redis.tell('freeze')
  let settled = 0
  const calls = [
    ...['consume', 'peek', 'charge', 'wait', 'refund', 'reset', 'usage'].map((name) => api[name]('a')),
    api.reserve('a', 1, 0),
    api.block('b', 1000),
    api.keys().next(),
    consumeAll([[api, 'a']]),
    waitAll([[api, 'a']]),
    slots.acquire('a'),
    lease.renew(),
    lease[Symbol.asyncDispose](),
    store.ping(),
    store.inspect('api', 'a'),
  ].map((call) => call.finally(() => settled++))
  await setTimeout(50)
  assert.deepEqual([settled, (await store.stats()).degraded], [0, 0])
  await redis.tell('resume')
  await Promise.all(calls)
})

test('a burst that outlasts the time-out gets the answers of Redis itself', TIMEOUT, async (t) => {
  const redis = await startServers('redis', t)
  const limiter = new Limiter('api', '10/hour', { store: freshUrl(redis.url, '250ms') })
  const consume = (length, cost) =>
    Promise.all(Array.from({ length }, (_, n) => limiter.consume(n % 1000, cost)))
  await consume(1000, 10)
  const decisions = await consume(100_000, 1)
  assert.equal(decisions.filter(({ allowed, degraded }) => allowed || degraded).length, 0)
})

test('a freeze lifts no limit, and Redis learns what happened in it', TIMEOUT, async (t) => {
  const redis = await startServers('redis', t)
  const limiter = new Limiter('api', '100/day', { store: freshUrl(redis.url, '250ms') })
  const admitted = async (key) => {
    const decisions = await Promise.all(Array.from({ length: 150 }, () => limiter.consume(key)))
    return decisions.filter(({ allowed }) => allowed).length
  }
  await limiter.block('blocked', 86_400_000)
  assert.equal(await admitted('spent'), 100)

  await redis.tell('freeze')
  assert.deepEqual([await admitted('new'), await admitted('blocked'), await admitted('spent')], [100, 0, 0])
  await redis.tell('resume')
  do assert.equal(await admitted('new'), 0)
  while ((await limiter.peek('new')).degraded)
  assert.equal((await limiter.usage('new'))[0].used, 100)
})
