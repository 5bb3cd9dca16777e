import assert from 'node:assert/strict'
import { test } from 'node:test'
import * as sluicegate from 'sluicegate'
import { manualStore, testEverywhere } from './stores.mjs'

const { ConfigError, Limiter, Store } = sluicegate

const configError = (pattern) => (error) => {
  assert.ok(error instanceof ConfigError, error)
  assert.deepEqual([error.name, error.code], ['ConfigError', 'SLUICEGATE_CONFIG'])
  assert.match(error.message, pattern)
  return true
}

const WITH_COST = { consume: [], peek: [], reserve: [0], wait: [], charge: [], refund: [] }

testEverywhere('a bad cost is refused and changes no count', async ({ store, call }) => {
  const api = new Limiter('api', '5/minute', { store })
  api.consumeSync('a', 2)
  for (const cost of [-1, 0.5, NaN, Infinity, 1e12 + 1, 2 ** 64, '1', 1n, null, true, { timeoutMs: 1 }]) {
    for (const [name, rest] of Object.entries(WITH_COST)) {
      await assert.rejects(call(api, name, 'a', cost, ...rest), configError(/the cost must be/))
    }
    const items = [
      [api, 'a'],
      [api, 'b', cost],
    ]
    await assert.rejects(call(sluicegate, 'consumeAll', items), configError(/the cost must be/))
  }
  assert.equal(api.usageSync('a')[0].used, 2)
})

testEverywhere('a bad key is refused and makes no record', async ({ store, call }) => {
  const api = new Limiter('api', '5/minute', { store })
  const wrongType = [undefined, null, true, 1.5, NaN, 2 ** 53, {}, Object.create(null), ['a'], Symbol('a')]
  const wrongBytes = [new Uint16Array(1), new ArrayBuffer(1), 'k'.repeat(65_537), new Uint8Array(65_537)]
  for (const key of [...wrongType, ...wrongBytes]) {
    for (const name of [...Object.keys(WITH_COST), 'block', 'reset', 'usage']) {
      await assert.rejects(call(api, name, key, 1, ...(WITH_COST[name] ?? [])), configError(/^the key /))
    }
    await assert.rejects(call(sluicegate, 'waitAll', [[api, key]]), configError(/^the key /))
    await assert.rejects(call(store, 'inspect', 'api', key), configError(/^the key /))
  }
  assert.deepEqual([...api.keysSync()], [])
})

testEverywhere('a bad duration or time is refused', async ({ store, call }) => {
  const api = new Limiter('api', '5/minute', { store })
  for (const ms of [-1, NaN, 1e300, '1s', null]) {
    await assert.rejects(call(api, 'reserve', 'a', 1, ms), configError(/maxWaitMs|max_wait/))
    await assert.rejects(call(api, 'wait', 'a', 1, { timeoutMs: ms }), configError(/timeout/))
    await assert.rejects(call(api, 'block', 'a', ms), configError(/durationMs|a block/))
    await assert.rejects(call(api, 'refund', 'a', 1, ms), configError(/^at must be/))
    assert.throws(() => store.advance(ms), ConfigError)
    assert.throws(() => store.setTime(ms), configError(/^the time must be/))
  }
  await assert.rejects(
    call(api, 'reserve', 'a', 1, null),
    configError(/maxWaitMs must be a number, not null/),
  )
  await assert.rejects(call(api, 'block', 'a', Infinity), configError(/durationMs/))
  await assert.rejects(call(api, 'wait', 'a', 1, 5000), configError(/an object such as { timeoutMs/))
  await assert.rejects(call(api, 'wait', 'a', 1, { timeout: 5 }), configError(/'timeout' is not an option/))
  await assert.rejects(call(api, 'wait', 'a', 1, { signal: 5 }), configError(/signal/))
  assert.deepEqual([...api.keysSync()], [])
})

testEverywhere('bad items are refused', async ({ store, call }) => {
  const api = new Limiter('api', '5/minute', { store })
  const elsewhere = new Limiter('api', '5/minute', { store: 'memory://' })
  const item = [api, 'a']
  for (const [items, pattern] of [
    [undefined, /the items must be an array/],
    [item, /item 0 must be \[limiter, key, cost\]/],
    [new Array(1), /item 0 must be/],
    [[[store, 'a']], /must be a Limiter, not an instance of Store/],
    [[], /1 to 16 items, not 0/],
    [Array.from({ length: 17 }, (_, key) => [api, key]), /1 to 16 items, not 17/],
    [[item, item], /the same key/],
    [[item, [elsewhere, 'b']], /one store/],
  ]) {
    await assert.rejects(call(sluicegate, 'consumeAll', items), configError(pattern))
    await assert.rejects(call(sluicegate, 'waitAll', items), configError(pattern))
  }
  assert.deepEqual([...api.keysSync()], [])
})

test('a bad limiter or store is refused when it is made', () => {
  for (const [make, pattern] of [
    [() => new Limiter('', '1/s'), /name must be 1 to 128/],
    [() => new Limiter(7, '1/s'), /the name must be a string, not 7/],
    [() => new Limiter('api'), /the rules must be a string/],
    [() => new Limiter('api', '1/fortnight'), /fortnight/],
    [() => new Limiter('api', '1/s', 'memory://'), /an object such as { store/],
    [() => new Limiter('api', '1/s', manualStore()), /an object such as { store/],
    [() => new Limiter('api', '1/s', { on_error: 'deny' }), /'on_error' is not an option.*onError/],
    [() => new Limiter('api', '1/s', { onError: 'panic' }), /"panic"/],
    [() => new Limiter('api', '1/s', { shadow: 'false' }), /shadow must be true or false/],
    [() => new Limiter('api', '1/s', { store: null }), /store must be a Store or a URL/],
    [() => new Store('carrier-pigeon://'), /carrier-pigeon/],
    [() => new Store('memory://?colour=red'), /colour/],
    [() => new Store(7), /URL must be a string/],
    [() => new Store('memory://').advance(1), /clock=manual/],
  ]) {
    assert.throws(make, configError(pattern))
  }
})

test('a misplaced URL is not shown', () => {
  const url = 'redis://user:hunter2@localhost'
  for (const options of [url, { store: new URL(url) }, { store: { url } }]) {
    assert.throws(() => new Limiter('api', '1/s', options), configError(/^(?!.*hunter2)/))
  }
})

test('a bad header style or listing option is refused', async () => {
  const api = new Limiter('api', '1/s', { store: manualStore() })
  assert.throws(() => api.peekSync('a').headers('draft-6'), configError(/"draft-6"/))
  assert.throws(() => api.peekSync('a').headers(6), configError(/style must be a string/))
  assert.throws(() => [...api.keysSync(true)], configError(/{ blocked }/))
  await assert.rejects(api.keys({ blocked: 1 }).next(), configError(/blocked must be true or false/))
})

test('a method on the wrong object is a TypeError', () => {
  assert.throws(() => Limiter.prototype.consumeSync.call(manualStore(), 'a'), TypeError)
})

testEverywhere('huge input is refused before it is copied', async ({ store, call }) => {
  const api = new Limiter('api', '5/minute', { store })
  // None of these takes memory until it is read.
  const [text, bytes, items] = ['k'.repeat(400e6), Buffer.alloc(900e6), new Array(2 ** 31)]
  const peakBefore = process.resourceUsage().maxRSS * 1024
  for (const key of [text, bytes]) {
    await assert.rejects(call(api, 'consume', key), configError(/64 KiB/))
    await assert.rejects(call(sluicegate, 'consumeAll', [[api, key]]), configError(/64 KiB/))
  }
  await assert.rejects(call(sluicegate, 'consumeAll', items), configError(/1 to 16 items/))
  await assert.rejects(call(store, 'inspect', text, 'a'), configError(/far too long/))
  for (const make of [
    () => new Limiter(text, '1/s'),
    () => new Limiter('api', text),
    () => new Store(text),
  ]) {
    assert.throws(make, configError(/far too long/))
  }
  assert.ok(process.resourceUsage().maxRSS * 1024 < peakBefore + 100e6)
})
