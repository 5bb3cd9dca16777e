import assert from 'node:assert/strict'
import { getEventListeners } from 'node:events'
import { test } from 'node:test'
import { setTimeout } from 'node:timers/promises'
import * as sluicegate from 'sluicegate'
import { ALL_STORE_URLS, START, redisUrl, testEverywhere } from './stores.mjs'

const { Limiter, waitAll } = sluicegate

testEverywhere('a wait moves a manual clock', async ({ store, call }) => {
  const api = new Limiter('api', '1/minute', { store })
  api.consumeSync('a')
  const decision = await call(api, 'wait', 'a')
  assert.deepEqual([decision.allowed, decision.at], [true, START + 60e6])
})

testEverywhere('a wait that the timeout is too short for is refused', async ({ store, call }) => {
  const api = new Limiter('api', '1/minute', { store })
  api.consumeSync('a')
  const items = [
    [api, 'b'],
    [api, 'a'],
  ]
  const refusal = await call(sluicegate, 'waitAll', items, { timeoutMs: 59_999.999 })
  assert.deepEqual([refusal.reason, refusal.index, refusal.at], ['limited', 1, START])
  assert.equal((await call(sluicegate, 'waitAll', items, { timeoutMs: 60_000 })).allowed, true)
  assert.equal((await call(api, 'wait', 'a', 1, { timeoutMs: Infinity })).allowed, true)
})

for (const [kind, makeUrl] of Object.entries(ALL_STORE_URLS)) {
  test(`waits sleep on a real clock, and leave no listener (${kind})`, async () => {
    const api = new Limiter('api', '1/30ms', { store: await makeUrl() })
    const { signal } = new AbortController()
    const first = api.consumeSync('a')
    const second = await api.wait('a', 1, { signal })
    const third = api.waitSync('a')
    assert.deepEqual([second.allowed, third.allowed], [true, true])
    assert.ok(second.at - first.at >= 30_000 && third.at - second.at >= 30_000)
    assert.deepEqual(getEventListeners(signal, 'abort'), [])
  })

  test(`aborting a wait of months leaves nothing counted, and many share one listener (${kind})`, async () => {
    const warnings = []
    process.on('warning', (warning) => warnings.push(warning.name))
    const api = new Limiter('api', '1/10days burst=1', { store: await makeUrl() })
    const controller = new AbortController()
    api.consumeSync('a')
    const waits = Array.from({ length: 20 }, () => api.wait('a', 1, { signal: controller.signal }))
    await api.usage('a')
    await setTimeout(5)
    assert.ok(getEventListeners(controller.signal, 'abort').length <= 1)

    const reason = new Error('the client left')
    controller.abort(reason)
    await Promise.all(waits.map((wait) => assert.rejects(wait, (error) => error === reason)))
    assert.equal(api.usageSync('a')[0].used, 1)
    assert.deepEqual(warnings, [])
  })

  test(`waiters go by priority and then by arrival (${kind})`, async () => {
    const [api, order] = [new Limiter('api', '1/60ms', { store: await makeUrl() }), []]
    await api.block('a', 3_600_000)
    const waits = [0, 0, 5, -1, 0].map((priority, n) =>
      api.wait('a', 1, { priority }).then(() => order.push(n)),
    )
    await setTimeout(200)
    await Promise.all([api.reset('a'), ...waits])
    assert.deepEqual(order, [2, 0, 1, 4, 3])
  })

  test(`a wait that is aborted as it starts is refunded (${kind})`, async () => {
    const api = new Limiter('api', '1/day burst=1', { store: await makeUrl() })
    const controller = new AbortController()
    api.consumeSync('a')
    const waiting = api.wait('a', 1, { signal: controller.signal })
    controller.abort()
    await assert.rejects(waiting, { name: 'AbortError' })
    assert.equal(api.usageSync('a')[0].used, 1)
  })
}

test('a wait that was aborted beforehand takes nothing', async () => {
  const api = new Limiter('api', '1/minute', { store: 'memory://' })
  await assert.rejects(waitAll([[api, 'a']], { signal: AbortSignal.abort() }), { name: 'AbortError' })
  assert.equal(api.usageSync('a')[0].used, 0)
})

test('aborting a wait that is over refunds nothing', async () => {
  const api = new Limiter('api', '1/hour burst=1', { store: 'memory://' })
  const controller = new AbortController()
  await api.wait('a', 1, { signal: controller.signal })
  controller.abort()
  assert.equal(api.usageSync('a')[0].used, 1)
})

test('a grant that is on its way when the wait is aborted is given back, and any other is kept', async () => {
  const api = new Limiter('api', '1/day', { store: await redisUrl() })
  const controller = new AbortController()
  const waiting = api.wait('a', 1, { signal: controller.signal })
  controller.abort()
  await assert.rejects(waiting, { name: 'AbortError' })
  assert.equal((await api.wait('a', 1, { timeoutMs: 0 })).allowed, true)
  assert.equal((await api.usage('a'))[0].used, 1)
})

test('a caller that stalls the event loop lets no later wait return out of its window', async () => {
  const api = new Limiter('api', '10/400ms', { store: 'memory://' })
  const times = []
  const call = async () => {
    await api.wait('a')
    if (times.push(performance.now()) === 3) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500)
  }
  await Promise.all(Array.from({ length: 20 }, call))
  assert.ok(times.slice(10).every((time, index) => time - times[index] > 200))
})
