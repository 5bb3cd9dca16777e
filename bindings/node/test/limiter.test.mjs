import assert from 'node:assert/strict'
import { test } from 'node:test'
import { inspect } from 'node:util'
import * as sluicegate from 'sluicegate'
import { ALL_STORE_URLS, START, manualStore, testEverywhere } from './stores.mjs'

const { Limiter } = sluicegate

test('a limiter describes itself', () => {
  const store = manualStore()
  const limiter = new Limiter('api', '10/s burst=50 block=1m; 9/day align=UTC', { store })
  assert.deepEqual([limiter.name, limiter.shadow, limiter.store], ['api', false, store])
  assert.deepEqual(limiter.rules[0], {
    text: '10/s burst=50 block=1m',
    algorithm: 'token_bucket',
    count: 10,
    periodMs: 1000,
    limit: 50,
    burst: 50,
    queue: 0,
    stepped: false,
    align: null,
    anchor: null,
    blockMs: 60_000,
    blockMaxMs: 0,
  })
  assert.equal(limiter.rules[1].align, 'UTC')
  assert.match(inspect(limiter), /^Limiter {\s+name: 'api',.*'9\/day align=UTC'.*Store { url: 'memory:/s)
})

testEverywhere('a shadow limiter allows what it would have refused', async ({ store, call }) => {
  const limiter = new Limiter('api', '1/minute', { store, shadow: true })
  await call(limiter, 'consume', 'a')
  const decision = await call(limiter, 'consume', 'a')
  assert.deepEqual([decision.allowed, decision.reason], [true, 'limited'])
  assert.equal(decision.headers()['Retry-After'], undefined)
})

testEverywhere("a decision's cost and time refund it", async ({ store, call }) => {
  const limiter = new Limiter('api', '5/minute', { store })
  const first = await call(limiter, 'consume', 'a', 3)
  store.advance(1000.5)
  await call(limiter, 'charge', 'a')
  assert.equal(await call(limiter, 'refund', 'a', first.cost, first.at), undefined)
  store.advance(0.001)
  assert.deepEqual(await call(limiter, 'usage', 'a'), [
    { rule: '5/minute', limit: 5, used: 1, remaining: 4, resetAfterMs: 59_999.999 },
  ])
})

testEverywhere('a reservation may wait for ever', async ({ store, call }) => {
  const limiter = new Limiter('api', '1/day burst=1', { store })
  await call(limiter, 'consume', 'a')
  assert.equal((await call(limiter, 'reserve', 'a', 1, Infinity)).delayMs, 86_400_000)
})

testEverywhere(
  'consumeAll takes all or nothing, and has the headers of the deciding item',
  async ({ store, call }) => {
    const overall = new Limiter('all', '100/minute', { store })
    const items = [
      [overall, '', 5],
      [new Limiter('user', '1/minute', { store }), 42],
    ]
    assert.equal((await call(sluicegate, 'consumeAll', items)).allowed, true)
    const refusal = await call(sluicegate, 'consumeAll', items)
    assert.deepEqual([refusal.allowed, refusal.index, refusal.at], [false, 1, START])
    assert.equal(refusal.headers().RateLimit, '"user";r=0;t=60')
    assert.equal(overall.usageSync('')[0].used, 5)
  },
)

for (const [kind, makeUrl] of Object.entries(ALL_STORE_URLS)) {
  test(`keys lists every live key, or the blocked ones (${kind})`, async () => {
    const limiter = new Limiter('api', '1/minute', { store: manualStore(await makeUrl()) })
    const keys = Array.from({ length: 1000 }, (_, i) => `ключ ${i}`)
    for (const key of keys) limiter.consumeSync(key)
    limiter.blockSync(keys[7], 1000)
    const collect = async (listing) => {
      const found = []
      for await (const key of listing) found.push(key)
      return found.sort()
    }
    assert.deepEqual([...limiter.keysSync({ blocked: true })], [keys[7]])
    assert.deepEqual(await collect(limiter.keys({ blocked: true })), [keys[7]])
    assert.deepEqual([...limiter.keysSync()].sort(), keys.sort())
    assert.deepEqual(await collect(limiter.keys()), keys)
  })
}
