// What every adapter does, beyond the table in tests/http.

import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { connect, constants } from 'node:http2'
import { test } from 'node:test'
import { setTimeout } from 'node:timers/promises'
import cors from 'cors'
import fastifyCors from '@fastify/cors'
import { getRequestListener } from '@hono/node-server'
import koaCors from '@koa/cors'
import express from 'express'
import express4 from 'express4'
import Fastify from 'fastify'
import { Hono } from 'hono'
import { cors as honoCors } from 'hono/cors'
import Koa from 'koa'
import { InFlightLimiter, Limiter } from 'sluicegate'
import * as forExpress from 'sluicegate/express'
import * as forFastify from 'sluicegate/fastify'
import * as forHono from 'sluicegate/hono'
import * as forKoa from 'sluicegate/koa'
import { freshUrl, startServers } from './servers.mjs'
import { STORE_URLS, manualStore, redisUrl } from './stores.mjs'
import { CLIENT, keysOf, limiterOf, serve, until } from './web/client.mjs'

const onExpress = (framework) => (layers, handler) =>
  framework()
    .set('env', 'test')
    .use(cors({ exposedHeaders: 'X-Own', preflightContinue: true }))
    .use(layers.map((layer) => forExpress.rateLimit(...layer)))
    .use((req, res, next) =>
      handler(req.rateLimit, (mark) => forExpress[mark](req)).then((body) => res.send(body), next),
    )

/**
 * Each nests an adapter for each `[limits, options]`, between its CORS middleware and a handler. That gets the decision, and a
 * function that marks the request.
 */
const FRAMEWORKS = {
  'Express 5': onExpress(express),
  'Express 4': onExpress(express4),
  async Fastify(layers, handler) {
    const app = Fastify().register(fastifyCors, { exposedHeaders: 'X-Own' })
    for (const [limits, options] of layers) app.register(forFastify.rateLimit, { limits, ...options })
    await app.get('/', (request) => handler(request.rateLimit, (mark) => forFastify[mark](request))).ready()
    return app.routing
  },
  Koa(layers, handler) {
    const app = Object.assign(new Koa(), { silent: true }).use(koaCors({ exposeHeaders: 'X-Own' }))
    for (const layer of layers) app.use(forKoa.rateLimit(...layer))
    app.use(async (ctx) => (ctx.body = await handler(ctx.state.rateLimit, (mark) => forKoa[mark](ctx))))
    return app.callback()
  },
  Hono(layers, handler) {
    const app = new Hono().use(honoCors({ exposeHeaders: ['X-Own'] }))
    for (const layer of layers) app.use(forHono.rateLimit(...layer))
    app.get('/', async (c) => c.text(await handler(c.get('rateLimit'), (mark) => forHono[mark](c))))
    return getRequestListener(app.onError((error, c) => c.text('', error.status ?? 500)).fetch)
  },
}

const never = () => new Promise(() => {})
const used = (limiter) => limiter.usageSync(CLIENT)[0].used

function freeSlots(limiter) {
  const lease = limiter.acquireSync(CLIENT)
  lease.releaseSync()
  return lease.remaining + Number(lease.allowed)
}

for (const [framework, build] of Object.entries(FRAMEWORKS)) {
  /** `calls` has the decision of each request that reached the handler. */
  async function start(t, layers, answer = () => 'ok') {
    const calls = []
    const handler = async (decision, mark) => calls.push(decision) && answer(mark)
    return { calls, ...(await serve(t, await build(layers, handler))) }
  }

  test(`${framework}: a request that is closed before its turn takes nothing, and is not served`, async (t) => {
    const [api, slots] = [limiterOf('5/hour'), new InFlightLimiter('slots', 1, { store: manualStore() })]
    let resume
    const skip = () => resume === undefined && new Promise((resolve) => (resume = resolve))
    const { pipeline, get, calls } = await start(t, [[api, { skip }], [[api, slots]]])
    const hangUp = await pipeline('/')
    await until(() => resume)
    await hangUp()
    resume(true)
    assert.equal((await get()).status, 200)
    assert.deepEqual([calls.length, used(api), keysOf(api)], [1, 1, [CLIENT]])
  })

  test(`${framework}: a request that is closed during its admission gives everything back`, async (t) => {
    const redis = await startServers('redis', t)
    const store = freshUrl(redis.url)
    const [api, slots] = [new Limiter('api', '5/hour', { store }), new InFlightLimiter('slots', 1, { store })]
    await api.consume(CLIENT)
    await redis.tell('freeze')
    let isAsked = false
    const { pipeline, calls } = await start(t, [[[api, slots], { key: () => void (isAsked = true) }]])
    const hangUp = await pipeline('/')
    await until(() => isAsked)
    await hangUp()
    await redis.tell('resume')
    // Async calls reach a server in order, so this follows the admission's charge.
    await api.store.ping()
    await until(() => used(api) === 1 && freeSlots(slots) === 1)
    assert.equal(calls.length, 0)
  })

  test(`${framework}: on a remote store, only Koa's and Hono's responses wait for their refund`, async (t) => {
    const redis = await startServers('redis', t)
    const api = new Limiter('api', '5/hour', { store: freshUrl(redis.url) })
    let isFrozen = false
    const { get } = await start(t, [[api, { count: 'failed' }]], async () => {
      await redis.tell('freeze')
      isFrozen = true
      return 'ok'
    })
    const response = get()
    await until(() => isFrozen)
    if (['Koa', 'Hono'].includes(framework))
      assert.equal(await Promise.race([response, setTimeout(100, 'held')]), 'held')
    else await response
    await redis.tell('resume')
    assert.equal((await response).body, 'ok')
    await until(() => used(api) === 0)
  })

  test(`${framework}: one limiter may be for each address and for each user`, async (t) => {
    const api = limiterOf('2/hour')
    const { statuses } = await start(t, [[[api, { limiter: api, key: () => null }]]])
    assert.deepEqual(await statuses('/', '/', '/'), [200, 200, 429])
  })

  test(`${framework}: a request that ends during its delay is refunded`, async (t) => {
    const store = STORE_URLS.memory()
    const api = new Limiter('api', '1/month queue=1', { store })
    const slots = new InFlightLimiter('slots', 1, { store })
    api.consumeSync(CLIENT)
    const { pipeline, calls } = await start(t, [[[api, slots]]])
    const hangUp = await pipeline('/')
    await until(() => used(api) === 2)
    assert.equal(freeSlots(slots), 0)
    await hangUp()
    await until(() => used(api) === 1 && freeSlots(slots) === 1)
    assert.equal(calls.length, 0)
  })

  test(`${framework}: pipelined requests free their slots when the connection closes`, async (t) => {
    const slots = new InFlightLimiter('slots', 3, { store: manualStore() })
    const { pipeline, calls } = await start(t, [[slots]], never)
    const hangUp = await pipeline('/', '/', '/')
    await until(() => calls.length === 3)
    assert.equal(freeSlots(slots), 0)
    await hangUp()
    assert.equal(freeSlots(slots), 3)
  })

  test(`${framework}: the tightest limit's headers and the inner decision win, after an exception too`, async (t) => {
    const layers = [[limiterOf('3/hour', 'outer')], [limiterOf('5/hour', 'inner')]]
    const { get, calls } = await start(t, layers, () => assert.fail())
    const { status, headers } = await get()
    assert.deepEqual([status, headers.get('RateLimit'), calls[0].limit], [500, '"outer";r=2;t=3600', 5])
  })

  test(`${framework}: a function that fails or gives nonsense is an error, and nothing is served`, async (t) => {
    const api = limiterOf('5/hour')
    for (const layer of [
      [api, { key: () => Promise.reject(new Error('no session')) }],
      [api, { key: () => ({}) }],
      [api, { cost: () => -1 }],
      [api, { cost: () => '1' }],
      [() => 'api'],
      [() => ({ pro: api }).por],
      // Koa itself leaves a request that throws nothing unanswered.
      ...(framework === 'Koa' ? [] : [[api, { skip: () => Promise.reject() }]]),
    ]) {
      const { get, calls } = await start(t, [layer])
      assert.deepEqual([(await get()).status, calls.length], [500, 0])
    }
  })

  test(`${framework}: a refusal adds to the headers that the application exposes`, async (t) => {
    const { get } = await start(t, [[limiterOf('1/hour')]])
    await get()
    const { status, headers } = await get('/', { Origin: 'https://shop.example' })
    assert.deepEqual([status, headers.get('Access-Control-Allow-Origin')], [429, '*'])
    assert.match(headers.get('Access-Control-Expose-Headers'), /^X-Own, .*Retry-After/)
  })

  test(`${framework}: a count function may be async, and one that fails counts`, async (t) => {
    const [slow, rejects, throws] = [1, 2, 3].map(() => limiterOf('5/hour'))
    const { get } = await start(t, [
      [slow, { count: () => setTimeout(20, false) }],
      [rejects, { count: () => Promise.reject(new Error('no session')) }],
      [throws, { count: () => assert.fail('no session') }],
    ])
    assert.equal((await get()).body, 'ok')
    await until(() => used(slow) === 0)
    assert.deepEqual([used(rejects), used(throws)], [1, 1])
  })

  test(`${framework}: the last mark is for every limit, and beats a function and an exception`, async (t) => {
    const counts = ['failed', 'successful', () => true, 'all']
    const layers = counts.map((count) => [limiterOf('5/hour'), { count }])
    const { get } = await start(t, layers, (mark) => {
      mark('markFailed')
      mark('markSucceeded')
      assert.fail()
    })
    assert.equal((await get()).status, 500)
    assert.deepEqual(
      layers.map(([limiter]) => used(limiter)),
      [0, 1, 0, 1],
    )
  })

  test(`${framework}: a handler's marked 429 is a failure, and an inner limit's is not`, async (t) => {
    const logins = limiterOf('9/hour')
    const inner = limiterOf('1/hour')
    const { statuses } = await start(t, [[logins, { count: 'failed' }], [inner]], (mark) => {
      mark('markFailed')
      throw Object.assign(new Error(), { status: 429 })
    })
    assert.deepEqual([await statuses('/'), used(logins)], [[429], 1])
    assert.deepEqual([await statuses('/'), used(logins)], [[429], 1])
  })

  test(`${framework}: a request with no limit can be marked`, async (t) => {
    const { get } = await start(t, [[() => null]], (mark) => mark('markFailed') ?? 'ok')
    assert.equal((await get()).body, 'ok')
  })

  test(`${framework}: onRefused may throw, and is told which limit refused`, async (t) => {
    let told
    const onRefused = async (...args) => {
      told = args.at(-1)
      throw Object.assign(new Error('later'), { status: 429 })
    }
    const { get } = await start(t, [[[() => null, limiterOf('1/hour')], { onRefused }]])
    await get()
    const { status, headers } = await get('/', { Origin: 'https://shop.example' })
    assert.deepEqual([status, headers.get('Retry-After')], [429, '3600'])
    assert.match(headers.get('Access-Control-Expose-Headers'), /^X-Own, .*Retry-After/)
    assert.deepEqual([told.status, told.reason, told.index, told.decision.index], [429, 'limited', 1, 1])
    assert.equal(JSON.parse(told.body).retry_after, 3600)
    assert.equal(told.decision.headers()['Retry-After'], '3600')
  })
}

test("a limit's own options win over the adapter's, and a shared function is asked once", async (t) => {
  const store = manualStore()
  const [a, b, c] = ['a', 'b', 'c'].map((name) => new Limiter(name, '9/hour', { store }))
  let asked = 0
  const limits = [a, { limiter: b, cost: 3, perRoute: true }, { limiter: async () => c, key: () => '' }]
  const options = { key: async () => asked++, cost: 2, route: () => '/mine' }
  await (
    await serve(
      t,
      FRAMEWORKS.Koa([[limits, options]], async () => 'ok'),
    )
  ).get()
  const usage = [a, b, c].flatMap((it) => keysOf(it).map((key) => [key, it.usageSync(key)[0].used]))
  assert.deepEqual(usage.flat(), ['0', 2, '/mine|0', 3, '', 2])
})

test("a preflight reaches none of the user's functions", async (t) => {
  const layers = [[assert.fail, { skip: assert.fail }]]
  const { get } = await serve(
    t,
    FRAMEWORKS['Express 5'](layers, async () => 'ok'),
  )
  const headers = { Origin: 'https://shop.example', 'Access-Control-Request-Method': 'PUT' }
  assert.equal((await get('/', headers, 'OPTIONS')).body, 'ok')
})

test('marking what is not a request is an error', () => {
  for (const { markFailed } of [forExpress, forFastify, forKoa, forHono]) {
    for (const value of [undefined, {}]) assert.throws(() => markFailed(value), { name: 'ConfigError' })
  }
})

test('bad limits and options are refused when the middleware is made', () => {
  const api = limiterOf('5/hour')
  for (const [args, message] of [
    [[], /limiter must be a Limiter .* not undefined/],
    [['5/minute'], /not '5\/minute'/],
    [[[]], /1 to 16 limits, not 0/],
    [[Array(17).fill(api)], /not 17/],
    [[[api, new Limiter('other', '1/s')]], /one store, not memory:.* and shared:/],
    [
      [['a', 'b'].map((name) => new Limiter(name, '1/s', { store: 'memory://' }))],
      /one store, not two that are both memory:/,
    ],
    [[[api, new Limiter(api.name, '1/s', { store: api.store })]], /the same key under the name/],
    [[{ limiter: api, skip: () => true }], /'skip' is not an option/],
    [[api, api], /options must be .* not an instance of Limiter/],
    [[api, { per_route: true }], /'per_route' is not an option/],
    [[api, { perRoute: 1 }], /perRoute must be true or false/],
    [[api, { key: 'user' }], /key must be a function, not 'user'/],
    [[api, { cost: 1.5 }], /1\.5/],
    [[api, { cost: '2' }], /cost must be a number or a function/],
    [[api, { count: 'some' }], /some/],
    [[api, { headers: 'draft' }], /draft/],
    [[api, { trustedProxies: ['10.0.0.0/8', 'proxy'] }], /proxy/],
    [[api, { trustedProxies: true }], /or the number of proxies, not true/],
    [[api, { trustedProxies: 1.5 }], /1\.5/],
    [[api, { onRefused: 429 }], /onRefused must be a function/],
  ]) {
    for (const make of [
      forExpress.rateLimit,
      forFastify.rateLimitHook,
      forKoa.rateLimit,
      forHono.rateLimit,
    ]) {
      assert.throws(() => make(...args), { name: 'ConfigError', message })
    }
  }
})

test('a process that exits in the middle of a request frees its slot', async () => {
  const store = await redisUrl()
  const program = `
    const { InFlightLimiter } = require('sluicegate')
    const limit = require('sluicegate/express').rateLimit(new InFlightLimiter('slots', 1, { store: '${store}' }))
    const server = require('http').createServer((req, res) => limit(req, res, () => process.exit(7)))
    server.listen(0, '${CLIENT}', () => fetch('http://${CLIENT}:' + server.address().port))`
  assert.equal(spawnSync(process.execPath, ['-e', program], { cwd: new URL('.', import.meta.url) }).status, 7)
  assert.equal(freeSlots(new InFlightLimiter('slots', 1, { store })), 1)
})

test('a slot is held and freed over HTTP/2', async (t) => {
  const slots = new InFlightLimiter('slots', 1, { store: manualStore() })
  let isServed = false
  const app = Fastify({ http2: true }).register(forFastify.rateLimit, slots)
  app.get('/', () => {
    isServed = true
    return never()
  })
  const session = connect(await app.listen({ host: CLIENT, port: 0 }))
  t.after(() => session.destroy() ?? app.close())
  const held = session.request({ ':path': '/' })
  await until(() => isServed)
  const [headers] = await once(session.request({ ':path': '/' }).resume(), 'response')
  assert.equal(headers[':status'], 429)
  held.close(constants.NGHTTP2_CANCEL)
  await until(() => freeSlots(slots) === 1)
})
