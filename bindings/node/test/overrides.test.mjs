import assert from 'node:assert/strict'
import { test } from 'node:test'
import { InFlightLimiter, Limiter } from 'sluicegate'
import { FORMS, START, manualStore, testEverywhere } from './stores.mjs'

testEverywhere('overrides are set, listed and removed', async ({ store, call }) => {
  const api = new Limiter('api', '1/minute', { store })
  await call(api, 'setOverride', { key: 42 }, '5/minute', { durationMs: 1500, note: 'launch day' })
  await call(api, 'setOverride', { all: true }, '2/minute')
  const listed = await call(api, 'overrides')
  assert.deepEqual(listed, [
    {
      kind: 'key',
      pattern: '42',
      limit: '5/minute',
      note: 'launch day',
      setAt: START,
      expiresAt: START + 1_500_000,
    },
    { kind: 'all', pattern: '', limit: '2/minute', note: '', setAt: START, expiresAt: null },
  ])
  assert.equal((await call(api, 'consume', '42')).limit, 5)
  assert.deepEqual((await call(store, 'inspect', 'api', 42)).overriddenBy, listed[0])
  assert.equal(await call(api, 'removeOverride', { key: '42' }), true)
  assert.equal(await call(api, 'removeOverride', { key: '42' }), false)
})

testEverywhere('an in-flight limiter has overrides of its own', async ({ store, call }) => {
  const slots = new InFlightLimiter('api', 1, { store })
  await call(slots, 'setOverride', { prefix: 'pro:' }, 8)
  await call(slots, 'setOverride', { key: 'root' }, 'unlimited')
  const lease = await call(slots, 'acquire', 'pro:acme')
  await call(lease, 'release')
  assert.equal(lease.limit, 8)
  assert.equal(await call(slots, 'removeOverride', { key: 'root' }), true)
  assert.deepEqual(
    (await call(slots, 'overrides')).map(({ limit }) => limit),
    ['8'],
  )
  assert.deepEqual(new Limiter('api', '1/s', { store }).overridesSync(), [])
})

testEverywhere("a decision's headers follow its override", async ({ store, call }) => {
  const api = new Limiter('api', '1/minute', { store })
  for (const [rules, headers] of Object.entries({
    '5/hour': { 'RateLimit-Policy': '"api";q=5;w=3600', RateLimit: '"api";r=4;t=3600' },
    '9/second; 2/day': {
      'RateLimit-Policy': '"api-0";q=9;w=1, "api-1";q=2;w=86400',
      RateLimit: '"api-1";r=1;t=86400',
    },
    unlimited: {},
  })) {
    await call(api, 'setOverride', { key: rules }, rules)
    const attempt = await call(api, 'attempt', rules)
    await call(attempt, 'succeed')
    const decision = await call(api, 'consume', rules)
    await call(api, 'consume', 'another')
    assert.deepEqual([attempt.decision.headers(), decision.headers()], [headers, headers])
  }
})

test('a bad target, limit or option is a clear error', async () => {
  const store = manualStore()
  const [api, slots] = [new Limiter('api', '1/s', { store }), new InFlightLimiter('api', 1, { store })]
  for (const [limiter, args, message] of [
    [api, ['acme', '5/s'], /target must be exactly one of .*, not 'acme'/],
    [api, [{ key: undefined }, '5/s'], /but has none/],
    [api, [{ key: 'a', all: true }, '5/s'], /but has key and all/],
    [api, [{ all: false }, '5/s'], /all must be true/],
    [api, [{ key: null }, '5/s'], /the key must be/],
    [api, [{ network: 'office' }, '5/s'], /office/],
    [api, [{ key: 'a' }, 5], /the rules must be a string/],
    [api, [{ key: 'a' }, '5/fortnight'], /fortnight/],
    [api, [{ key: 'a' }, '5/s', { duration: 5 }], /'duration' is not an option/],
    [api, [{ key: 'a' }, '5/s', { durationMs: -1 }], /durationMs/],
    [slots, [{ key: 'a' }, '5/s'], /a whole number or 'unlimited'/],
    [slots, [{ key: 'a' }, -1], /-1/],
  ]) {
    for (const call of Object.values(FORMS)) {
      await assert.rejects(call(limiter, 'setOverride', ...args), { name: 'ConfigError', message })
    }
  }
  assert.deepEqual([api.overridesSync(), slots.overridesSync()], [[], []])
})
