import assert from 'node:assert/strict'
import { readFileSync, truncateSync, writeFileSync } from 'node:fs'
import { test } from 'node:test'
import { ConfigError, Limiter, Store, StoreError } from 'sluicegate'
import { START, STORE_URLS, freshPath, testEverywhere } from './stores.mjs'

test('with no URL, the store is the one that SLUICEGATE_STORE names', () => {
  const [url] = process.env.SLUICEGATE_STORE.split('?')
  assert.equal(new Store().url, url)
  assert.equal(new Limiter('api', '1/s').store.url, url)
})

test('an error in SLUICEGATE_STORE names the variable', (t) => {
  const url = process.env.SLUICEGATE_STORE
  t.after(() => (process.env.SLUICEGATE_STORE = url))
  process.env.SLUICEGATE_STORE = 'carrier-pigeon://'
  assert.throws(() => new Store(), { name: 'ConfigError', message: /^in SLUICEGATE_STORE: .*carrier-pigeon/ })
})

test('a URL is the same store again, except a nameless memory://', () => {
  const second = (store) => [1, 2].map(() => new Limiter('api', '1/hour', { store }).consumeSync('a'))[1]
  for (const makeUrl of Object.values(STORE_URLS)) assert.equal(second(makeUrl()).allowed, false)
  assert.equal(second('memory://').allowed, true)
})

testEverywhere('a store answers, and describes its records', async ({ store, call }) => {
  assert.equal(await call(store, 'ping'), undefined)
  assert.equal(await call(store, 'inspect', 'api', 42), null)
  const api = new Limiter('api', '5/minute fixed_window', { store })
  api.consumeSync(42, 2)
  const section = { algorithm: 'fixed_window', aligned: false, stepped: false, periodMs: 60_000, used: 2 }
  const sections = [{ ...section, limit: 5, expiresAt: START + 60e6 }]
  assert.deepEqual(await call(store, 'inspect', 'api', 42), {
    blockedUntil: null,
    sections,
    lastBlockMs: 0,
    overriddenBy: null,
  })
  api.blockSync(42, 1.5)
  assert.equal((await call(store, 'inspect', 'api', 42)).blockedUntil, START + 1500)

  const { bytesUsed, size, ...counts } = await call(store, 'stats')
  if (store.url.startsWith('redis:')) {
    assert.deepEqual([counts, bytesUsed, size], [{ degraded: 0, records: null }, null, null])
  } else {
    assert.deepEqual(counts, { degraded: 0, records: 1 })
    assert.ok(bytesUsed > 0 && bytesUsed < size)
  }
})

test('a foreign file is refused, and left alone', () => {
  const path = freshPath()
  const content = 'not a store\n'.repeat(10_000)
  writeFileSync(path, content)
  assert.throws(
    () => new Store(`shared://${path}`),
    (error) => error instanceof ConfigError && error.message.includes('not a Sluicegate file'),
  )
  assert.equal(readFileSync(path, 'utf8'), content)
})

test('a damaged file is set aside, and keeps its counts', () => {
  const [whole, cut] = [freshPath(), freshPath()]
  const consume = (path) =>
    new Limiter('api', '1/hour', { store: `shared://${path}?size=64KB` }).consumeSync('a')
  consume(whole)
  writeFileSync(cut, readFileSync(whole).subarray(0, 20_000))
  assert.equal(consume(cut).reason, 'limited')
  assert.equal(readFileSync(`${cut}.damaged`).length, 20_000)
})

test("a file that is emptied in use doesn't crash Node", () => {
  const path = freshPath()
  const api = new Limiter('api', '1/hour', { store: `shared://${path}?size=1MB` })
  api.consumeSync('a')
  truncateSync(path)
  api.consumeSync('b')
  const { allowed, degraded } = api.consumeSync('a')
  assert.deepEqual([allowed, degraded], [true, false])
})

test("when the store fails, the limiter's policy decides", async () => {
  const path = freshPath()
  const store = new Store(`shared://${path}?size=1MB`)
  writeFileSync(path, 'x'.repeat(4096), { flag: 'r+' })
  const limiter = (onError) => new Limiter('api', '5/minute', { store, onError })
  const storeError = (error) =>
    error instanceof StoreError && error.code === 'SLUICEGATE_STORE' && error.message.includes(path)

  assert.throws(() => store.pingSync(), storeError)
  assert.throws(() => limiter('raise').consumeSync('a'), storeError)
  assert.throws(() => [...limiter().keysSync()], storeError)
  await assert.rejects(limiter('raise').consume('a'), storeError)
  await assert.rejects(limiter('raise').wait('a'), storeError)
  await assert.rejects(limiter().usage('a'), storeError)

  const decisions = [undefined, 'allow', 'deny'].map((onError) => limiter(onError).consumeSync('a'))
  assert.deepEqual(
    decisions.map(({ reason, remaining, degraded }) => [reason, remaining, degraded]),
    [
      ['ok', 4, true],
      ['ok', 0, true],
      ['store_error', 0, true],
    ],
  )
  assert.deepEqual(decisions[2].headers(), { 'RateLimit-Policy': '"api";q=5;w=60', 'Retry-After': '1' })
  assert.deepEqual(store.statsSync(), { degraded: 3, records: null, bytesUsed: null, size: null })
})
