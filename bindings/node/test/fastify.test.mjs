import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setImmediate } from 'node:timers/promises'
import Fastify from 'fastify'
import { InFlightLimiter, Limiter } from 'sluicegate'
import { rateLimit, rateLimitHook } from 'sluicegate/fastify'
import { manualStore, redisUrl } from './stores.mjs'
import { CLIENT, keysOf, limiterOf, serve } from './web/client.mjs'

const ok = async () => 'ok'
const using = (sluicegate) => ({ config: { sluicegate } })
const used = (limiter) => limiter.usageSync(CLIENT)[0].used
const authenticate = async (request) => void (request.user = 'ada')
const key = (request) => request.user
const start = async (t, app) => serve(t, (await app.ready()).routing)

test("a route's config replaces the plugin's limits or options, or exempts it", async (t) => {
  const [api, own] = [limiterOf('9/hour'), limiterOf('1/hour')]
  const app = Fastify()
    .get('/early', using({ cost: 4 }), ok)
    .register(rateLimit, { limits: api, message: 'Slow down.' })
    .get('/plain', ok)
    .get('/own', using(own), ok)
    .get('/free', using(false), ok)
  const { statuses, get } = await start(t, app)
  assert.deepEqual(await statuses('/early', '/plain', '/own', '/free'), [200, 200, 200, 200])
  assert.equal(used(api), 5)
  assert.equal(JSON.parse((await get('/own')).body).detail, 'Slow down.')
})

test("a route's config is for the innermost registration, which covers only its own routes", async (t) => {
  const [outer, inner] = [limiterOf('9/hour'), limiterOf('9/hour')]
  const app = Fastify().register(rateLimit, outer).get('/out', ok)
  app.register(async (child) => {
    child
      .register(rateLimit, inner)
      .get('/in', using({ cost: 3 }), ok)
      .get('/free', using(false), ok)
  })
  assert.deepEqual(await (await start(t, app)).statuses('/out', '/in', '/free'), [200, 200, 200])
  assert.deepEqual([used(outer), used(inner)], [2, 3])
})

for (const hook of ['onRequest', 'preParsing', 'preValidation', 'preHandler']) {
  test(`${hook}: 404s count together, and once each`, async (t) => {
    const api = limiterOf('2/hour')
    const app = Fastify().register(rateLimit, { limits: api, hook, perRoute: true })
    app.get('/gone/:id', (request, reply) => reply.callNotFound())
    const { statuses } = await start(t, app)
    assert.deepEqual(
      await statuses('/gone/1', '/a', '/b', '/c', '/gone/2', '/gone/3'),
      [404, 404, 404, 429, 404, 429],
    )
    assert.deepEqual(keysOf(api), [`/gone/:id|${CLIENT}`, `|${CLIENT}`])
  })

  test(`${hook}: rateLimitHook follows a route's own authentication`, async (t) => {
    const api = limiterOf('1/hour')
    const app = Fastify().get('/', { [hook]: [authenticate, rateLimitHook(api, { key })] }, ok)
    assert.deepEqual(await (await start(t, app)).statuses('/', '/'), [200, 429])
    assert.deepEqual(keysOf(api), ['ada'])
  })
}

test('a later hook sees who has logged in, and the body', async () => {
  const api = limiterOf('9/hour')
  const app = Fastify()
    .register(rateLimit, { limits: api, hook: 'preParsing', key })
    .post('/', { onRequest: authenticate }, async (request) => request.body)
    .post('/login', using({ hook: 'preHandler', key: (request) => request.body.name }), ok)
  for (const url of ['/', '/login']) {
    assert.equal((await app.inject({ method: 'POST', url, payload: { name: 'bob' } })).statusCode, 200)
  }
  assert.deepEqual(keysOf(api), ['ada', 'bob'])
})

test("a prefix's root is one route, with or without its slash", async (t) => {
  const app = Fastify().register(rateLimit, { limits: limiterOf('1/hour'), perRoute: true })
  app.register(async (child) => void child.get('/', ok), { prefix: '/users/:id' })
  const { statuses, get } = await start(t, app)
  assert.deepEqual(await statuses('/users/1', '/users/2/'), [200, 429])
  for (const path of ['/users/1', '/users/1/']) assert.equal((await get(path, {}, 'HEAD')).status, 429)
})

test('a refusal that is slow to go out never reaches the handler', async (t) => {
  let calls = 0
  const app = Fastify()
    .register(rateLimit, { limits: limiterOf('0/hour'), onRefused: async () => ({ busy: true }) })
    .addHook('onSend', () => setImmediate())
    .get('/', async () => calls++)
  const { status, body } = await (await start(t, app)).get()
  assert.deepEqual([status, body, calls], [429, '{"busy":true}', 0])
})

test('an exception is a failure, whatever is made of it', async (t) => {
  const app = Fastify()
    .register(rateLimit, { limits: limiterOf('1/hour'), count: 'failed' })
    .setErrorHandler((error, request, reply) => reply.code(200).send('sorry'))
    .get('/', async () => assert.fail())
  assert.deepEqual(await (await start(t, app)).statuses('/', '/'), [200, 429])
})

test("a refund doesn't make a reply that was sent look unsent", async (t) => {
  for (const store of [manualStore(), await redisUrl()]) {
    const app = Fastify()
      .register(rateLimit, { limits: new Limiter('api', '9/hour', { store }), count: 'failed' })
      .get('/async', async (request, reply) => void reply.send('hello'))
      .get('/fallback', (request, reply) => void (reply.send('hello').sent || reply.send('fallback')))
      .get('/throw', (request, reply) => reply.send('hello') && assert.fail())
    const { get } = await start(t, app)
    for (const path of ['/async', '/fallback', '/throw']) {
      const { status, body } = await get(path)
      assert.deepEqual([status, body], [200, 'hello'], path)
    }
  }
})

test("a route's options with no limits to apply to are an error", async () => {
  const app = await Fastify().register(rateLimit, { message: 'Slow down.' })
  assert.throws(() => app.get('/a', using({ cost: 5 }), ok), { name: 'ConfigError', message: /no limits/ })
  app.get('/b', using({ limits: limiterOf('4/hour'), cost: 5 }), ok).get('/c', using(false), ok)
  assert.deepEqual([(await app.inject('/b')).statusCode, (await app.inject('/c')).statusCode], [429, 200])
})

test('an injected request frees its slot', async () => {
  const app = Fastify()
    .register(rateLimit, new InFlightLimiter('slots', 1, { store: manualStore() }))
    .get('/', ok)
  for (let i = 0; i < 2; i++) assert.equal((await app.inject('/')).statusCode, 200)
})

test('bad options fail the start, and a bad config fails its route', async () => {
  for (const [options, message] of [
    [{ hook: 'onSend' }, /hook must be one of .* not 'onSend'/],
    [{ count: 'some' }, /some/],
    [{ limits: null }, /not null/],
    [{ max: 5 }, /'max' is not an option/],
  ]) {
    await assert.rejects(async () => Fastify().register(rateLimit, options).ready(), {
      name: 'ConfigError',
      message,
    })
  }
  const app = await Fastify().register(rateLimit, limiterOf('1/hour'))
  assert.throws(() => app.get('/', using({ cost: -1 }), ok), { name: 'ConfigError', message: /-1/ })
  assert.throws(() => app.get('/', using('5/minute'), ok), /config.sluicegate must be .* not '5\/minute'/)
})

test('trustProxy is followed, but never lets a client choose its key', async (t) => {
  for (const [trustProxy, key] of [
    [false, CLIENT],
    [(address, hop) => hop < 2, '203.0.113.2'],
    [true, '203.0.113.1'],
    [() => true, '203.0.113.1'],
  ]) {
    const api = limiterOf('1/hour')
    const { get } = await start(t, Fastify({ trustProxy }).register(rateLimit, api).get('/', ok))
    await get('/', { 'X-Forwarded-For': '203.0.113.3, 203.0.113.2, 203.0.113.1' })
    assert.deepEqual(keysOf(api), [key], String(trustProxy))
  }
})

test("a route outside the plugin's scope has its config's limits, and not the plugin's", async (t) => {
  const route = (path) => async (scope) => void scope.get(path, using(limiterOf('1/hour')), ok)
  const app = Fastify()
    .get('/root', using(limiterOf('1/hour')), ok)
    .get('/plain', ok)
    .register(route('/before'))
    .register(
      async (scope) =>
        void scope.register(async (inner) => void inner.register(rateLimit, limiterOf('0/hour'))),
    )
    .register(route('/after'))
    .register(
      async (scope) =>
        void scope.register(rateLimit, limiterOf('2/hour')).get('/own', using({ cost: 2 }), ok),
    )
  const { statuses } = await start(t, app)
  for (const path of ['/root', '/before', '/after', '/own'])
    assert.deepEqual(await statuses(path, path), [200, 429], path)
  assert.deepEqual(await statuses('/plain'), [200])
})

test("outside the plugin's scope, a config with no limits fails the start", async () => {
  const app = Fastify()
    .register(async (scope) => void scope.register(rateLimit, limiterOf('9/hour')))
    .register(async (scope) => void scope.get('/', using({ cost: 2 }), ok))
  await assert.rejects(async () => app.ready(), /no plugin in the route's scope/)
})
