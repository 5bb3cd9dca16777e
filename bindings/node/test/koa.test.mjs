import assert from 'node:assert/strict'
import { createRequire } from 'node:module'
import { test } from 'node:test'
import { Router } from '@koa/router'
import Koa from 'koa'
import { rateLimit } from 'sluicegate/koa'
import { CLIENT, keysOf, limiterOf, serve } from './web/client.mjs'

const ok = (ctx) => (ctx.body = 'ok')

// These come first, before any request has shown the adapter a router.
for (const [how, { Router: Class }] of Object.entries({
  import: { Router },
  require: createRequire(import.meta.url)('@koa/router'),
})) {
  test(`in router.use(), another letter case in a prefix gains nothing, from the first request (${how})`, async (t) => {
    const limited = (options) => new Class(options).use(rateLimit(limiterOf('1/hour'))).get('/users', ok)
    const router = new Class().use('/nested', limited().routes()).get('/free', ok)
    const app = new Koa().use(limited({ prefix: '/v1' }).routes()).use(router.routes())
    const { statuses } = await serve(t, app.callback())
    assert.deepEqual(await statuses('/V1/users', '/V1/users', '/v1/users'), [200, 429, 429])
    assert.deepEqual(await statuses('/NESTED/users', '/Nested/users', '/free'), [200, 429, 200])
  })
}

test('in router.use(), perRoute goes by the route, with its prefixes, and not by a catch-all', async (t) => {
  const api = limiterOf('1/hour')
  const posts = new Router().get('/new', ok).get('/:id', ok)
  const router = new Router({ prefix: '/v1' })
    .use(rateLimit(api, { perRoute: true }))
    .all('/*before', (ctx, next) => next())
    .use('/users/:user', posts.routes())
    .all('/*after', ok)
  const { statuses } = await serve(t, new Koa().use(router.routes()).callback())
  const paths = ['/v1/users/a/1', '/v1/USERS/b/2/', '/v1/users/a/new', '/v1/x', '/v1/y']
  assert.deepEqual(await statuses(...paths), [200, 429, 200, 200, 429])
  const templates = ['/v1/*before', '/v1/users/:user/:id', '/v1/users/:user/new']
  assert.deepEqual(
    keysOf(api),
    templates.map((template) => `${template}|${CLIENT}`),
  )
})

test("on a route, another letter case in the router's prefix gains nothing", async (t) => {
  const limit = rateLimit(limiterOf('1/hour'), { perRoute: true })
  const router = new Router({ prefix: '/v1' }).get('/:id', limit, ok)
  const { statuses } = await serve(t, new Koa().use(router.routes()).callback())
  assert.deepEqual(await statuses('/v1/1', '/V1/2'), [200, 429])
})

test('perRoute is an error outside a router', async (t) => {
  const errors = []
  const app = new Koa().on('error', (error) => errors.push(error))
  app.use(rateLimit(limiterOf('1/hour'), { perRoute: true })).use(new Router().get('/', ok).routes())
  assert.equal((await (await serve(t, app.callback())).get()).status, 500)
  assert.match(String(errors), /^ConfigError: .* only inside its router/)
})

test('an answer from a middleware further out is counted by its own status', async (t) => {
  const app = new Koa().use((ctx, next) => next().then(() => ctx.path === '/late' && ok(ctx)))
  const { statuses } = await serve(
    t,
    app.use(rateLimit(limiterOf('1/hour'), { count: 'successful' })).callback(),
  )
  assert.deepEqual(await statuses('/missing', '/late', '/missing'), [404, 200, 429])
})

test('an exception is a failure, whatever is made of it', async (t) => {
  const app = new Koa().use((ctx, next) => next().catch(() => ok(ctx)))
  app.use(rateLimit(limiterOf('1/hour'), { count: 'failed' })).use((ctx) => ctx.throw(401))
  assert.deepEqual(await (await serve(t, app.callback())).statuses('/', '/'), [200, 429])
})

test('app.proxy is followed, but never lets a client choose its key', async (t) => {
  for (const [settings, key] of [
    [{}, CLIENT],
    [{ proxy: true }, '203.0.113.1'],
    [{ proxy: true, maxIpsCount: 2 }, '203.0.113.2'],
    [{ proxy: true, proxyIpHeader: 'X-Real-IP' }, '198.51.100.1'],
  ]) {
    const api = limiterOf('1/hour')
    const { get } = await serve(t, new Koa(settings).use(rateLimit(api)).use(ok).callback())
    await get('/', {
      'X-Forwarded-For': '203.0.113.3, 203.0.113.2, 203.0.113.1',
      'X-Real-IP': '198.51.100.1',
    })
    assert.deepEqual(keysOf(api), [key], JSON.stringify(settings))
  }
})
