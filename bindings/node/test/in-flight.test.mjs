import assert from 'node:assert/strict'
import { test } from 'node:test'
import { inspect } from 'node:util'
import { ConfigError, InFlightLimiter } from 'sluicegate'
import { ALL_STORE_URLS, FORMS, manualStore, testEverywhere } from './stores.mjs'

const quoting = (part) => (error) => error instanceof ConfigError && error.message.includes(part)

test('a limiter and a lease log as their fields', () => {
  const store = manualStore()
  const limiter = new InFlightLimiter('downloads', 2, { store })
  assert.deepEqual([limiter.name, limiter.limit], ['downloads', 2])
  assert.equal(limiter.store, store)
  assert.match(inspect(limiter), /^InFlightLimiter {\s+name: 'downloads',\s+limit: 2,/)
  assert.deepEqual(
    { ...limiter.acquireSync('a') },
    { allowed: true, reason: 'ok', limiter: 'downloads', limit: 2, remaining: 1, degraded: false },
  )
})

testEverywhere('disposing releases', async ({ store, call }) => {
  const limiter = new InFlightLimiter('downloads', 1, { store })
  const dispose = call === FORMS.sync ? Symbol.dispose : Symbol.asyncDispose
  const lease = await call(limiter, 'acquire', 42)
  const refusal = await call(limiter, 'acquire', '42')
  await refusal[dispose]()
  assert.equal(limiter.acquireSync(42n).reason, 'limited')
  await lease[dispose]()
  assert.equal(limiter.acquireSync(42).reason, 'ok')
})

testEverywhere('an endless wait moves a manual clock', async ({ store, call }) => {
  const limiter = new InFlightLimiter('downloads', 1, {
    store,
    leaseMs: 365 * 86_400_000,
    maxHoldMs: Infinity,
  })
  const first = limiter.acquireSync('a')
  const second = await call(limiter, 'acquire', 'a', { timeoutMs: Infinity })
  assert.deepEqual([second.allowed, first.renewSync()], [true, false])
})

for (const [kind, makeUrl] of Object.entries(ALL_STORE_URLS)) {
  test(`a wait ends in a refusal, an abort or the freed slot (${kind})`, async () => {
    const limiter = new InFlightLimiter('downloads', 1, { store: await makeUrl() })
    const held = await limiter.acquire('a')
    const controller = new AbortController()
    const aborted = limiter.acquire('a', { timeoutMs: 60_000, signal: controller.signal })
    const waiting = limiter.acquire('a', { timeoutMs: 60_000 })
    for (const call of Object.values(FORMS)) {
      assert.equal((await call(limiter, 'acquire', 'a', { timeoutMs: 20 })).reason, 'limited')
    }
    controller.abort(new RangeError())
    await assert.rejects(aborted, RangeError)
    await held.release()
    assert.equal((await waiting).allowed, true)
  })

  test(`an abort before or during a request leaves no slot taken (${kind})`, async () => {
    const limiter = new InFlightLimiter('downloads', 1, { store: await makeUrl() })
    await assert.rejects(limiter.acquire('a', { signal: AbortSignal.abort() }), { name: 'AbortError' })
    const controller = new AbortController()
    const acquiring = limiter.acquire('a', { signal: controller.signal })
    controller.abort()
    await assert.rejects(acquiring, { name: 'AbortError' })
    assert.equal(limiter.acquireSync('a').reason, 'ok')
  })
}

test('a bad setting is quoted', () => {
  for (const [limit, options, part] of [
    [-1, {}, 'not -1'],
    [1.5, {}, 'not 1.5'],
    [10_001, {}, 'not 10001'],
    [NaN, {}, 'not NaN'],
    ['2', {}, "not '2'"],
    [1, { leaseMs: 0 }, 'at least 1 ms'],
    [1, { leaseMs: Infinity }, 'leaseMs must be a finite number'],
    [1, { leaseMs: '30s' }, "not '30s'"],
    [1, { maxHoldMs: -1 }, 'maxHoldMs must be a finite number, 0 or more, not -1'],
    [1, { maxHoldMs: null }, 'not null'],
    [1, { lease: 30 }, "'lease' is not an option"],
    [1, { shadow: 1 }, 'not 1'],
    [1, { onError: 'shrug' }, 'shrug'],
    [1, { store: 6379 }, 'not 6379'],
  ]) {
    assert.throws(() => new InFlightLimiter('downloads', limit, options), quoting(part), part)
  }
  assert.throws(() => new InFlightLimiter(undefined, 1), quoting('the name must be a string'))
})

testEverywhere('a bad argument takes nothing', async ({ store, call }) => {
  const limiter = new InFlightLimiter('downloads', 1, { store })
  for (const [key, options, part] of [
    [null, undefined, 'not null'],
    ['a\ud800', undefined, 'lone surrogate'],
    [Buffer.alloc(65_537), undefined, '65537'],
    ['a', 500, 'such as { timeoutMs'],
    ['a', { timeoutMs: -1 }, 'not -1'],
    ['a', { timeoutMs: '5' }, "not '5'"],
    ['a', { timeoutMs: 367 * 86_400_000 }, '366 days'],
    ['a', { signal: true }, 'signal'],
  ]) {
    await assert.rejects(call(limiter, 'acquire', key, options), quoting(part), part)
  }
  assert.equal(limiter.acquireSync('a').reason, 'ok')
})
