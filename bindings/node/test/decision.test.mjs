import assert from 'node:assert/strict'
import { test } from 'node:test'
import { inspect } from 'node:util'
import { Limiter } from 'sluicegate'
import * as sluicegate from 'sluicegate'
import { START, manualStore, testEverywhere } from './stores.mjs'

const limiter = (rules) => new Limiter('api', rules, { store: manualStore() })

test('a decision logs and serializes as its fields', () => {
  const decision = limiter('5/minute').consumeSync('a', 2)
  const fields = {
    allowed: true,
    reason: 'ok',
    limiter: 'api',
    rule: 0,
    limit: 5,
    remaining: 3,
    retryAfterMs: 0,
    resetAfterMs: 60_000,
    delayMs: 0,
    cost: 2,
    at: START,
    degraded: false,
    index: 0,
  }
  assert.equal(JSON.stringify(decision), JSON.stringify(fields))
  assert.equal(inspect(decision), `Decision ${inspect(fields)}`)
})

testEverywhere('a decision names the limiter that decided', async ({ store, call }) => {
  const [wide, narrow] = [
    new Limiter('wide', '9/hour', { store }),
    new Limiter('narrow', '0/hour', { store }),
  ]
  const items = [
    [wide, 'a'],
    [narrow, 'a'],
  ]
  for (const name of ['consume', 'peek', 'reserve', 'charge', 'wait'])
    assert.equal((await call(wide, name, 'a')).limiter, 'wide')
  for (const name of ['consumeAll', 'waitAll'])
    assert.equal(structuredClone(await call(sluicegate, name, items)).limiter, 'narrow')
  assert.equal((await call(sluicegate, 'attemptAll', items)).decision.limiter, 'narrow')
})

test('calls in flight together each get their own decision', async () => {
  const api = limiter('2/minute')
  const decisions = await Promise.all([api.consume('a'), api.wait('a'), api.consume('a'), api.peek('b')])
  assert.deepEqual(
    decisions.map(({ reason, remaining }) => `${reason} ${remaining}`),
    ['ok 1', 'ok 0', 'limited 0', 'ok 2'],
  )
})

test('numbers beyond 32 bits are exact', () => {
  const { limit, remaining, cost } = limiter('1_000_000_000_000/day').consumeSync('a', 2 ** 33 + 1)
  assert.deepEqual([limit, remaining, cost], [1e12, 1e12 - 2 ** 33 - 1, 2 ** 33 + 1])
})

test('headers come in each style, whatever was decided since', () => {
  const api = limiter('9/second; 1/minute')
  api.consumeSync('a')
  api.store.advance(999.999)
  const refusal = api.consumeSync('a')
  api.consumeSync('b')
  const ietf = {
    'RateLimit-Policy': '"api-0";q=9;w=1, "api-1";q=1;w=60',
    RateLimit: '"api-1";r=0;t=60',
    'Retry-After': '60',
  }
  const legacy = {
    'X-RateLimit-Limit': '1',
    'X-RateLimit-Remaining': '0',
    'X-RateLimit-Reset': '1800000060',
    'Retry-After': '60',
  }
  assert.deepEqual(refusal.headers(), ietf)
  assert.deepEqual(refusal.headers('legacy'), legacy)
  assert.deepEqual(refusal.headers('both'), { ...ietf, ...legacy })
})

test('a call that no wait helps has no time to retry', () => {
  const decision = limiter('1/minute').consumeSync('a', 2)
  assert.deepEqual([decision.reason, decision.retryAfterMs], ['too_large', null])
  assert.deepEqual(Object.keys(decision.headers()), ['RateLimit-Policy', 'RateLimit'])
})

test('an unlimited decision has no headers', () => {
  assert.deepEqual(limiter('unlimited').consumeSync('a').headers(), {})
})
