import assert from 'node:assert/strict'
import { test } from 'node:test'
import express5 from 'express'
import express4 from 'express4'
import { Limiter } from 'sluicegate'
import { rateLimit } from 'sluicegate/express'
import { redisUrl } from './stores.mjs'
import { CLIENT, keysOf, limiterOf, serve } from './web/client.mjs'

const ok = (req, res) => res.end()

for (const [version, express] of Object.entries({ 'Express 5': express5, 'Express 4': express4 })) {
  const newApp = () => express().set('env', 'test')

  test(`${version}: a route's template has its mounts' templates, however the path is spelled`, async (t) => {
    const api = limiterOf('1/hour')
    const limit = rateLimit(api, { perRoute: true })
    const router = () => express.Router().get('/:id', limit, ok)
    const twice = router()
    const app = newApp()
      .use('/users/:user', express.Router().use('/my-posts', router()))
      .use('/v1.0/', twice)
      .use('/v2', twice)
      .use('/shops/:shop', express().use('/orders', router()))
      .use(express.Router().get('/top', limit, ok))
    const { statuses } = await serve(t, app)
    assert.deepEqual(
      await statuses('/users/a/my-posts/1', '/v2/1', '/shops/a/orders/1', '/top'),
      [200, 200, 200, 200],
    )
    assert.deepEqual(
      await statuses('/USERS/b/my-posts/2/', '/v1.0/1', '/Shops/b/orders/2', '/top/'),
      [429, 429, 429, 429],
    )
    const templates = ['/shops/:shop/orders/:id', '/top', '/users/:user/my-posts/:id', '/v1.0/:id']
    assert.deepEqual(
      keysOf(api),
      templates.map((template) => `${template}|${CLIENT}`),
    )
  })

  test(`${version}: perRoute is an error where the template can't be known`, async (t) => {
    const api = limiterOf('1/hour')
    const limit = rateLimit(api, { perRoute: true })
    const hidden = express.Router().get('/:id', limit, ok)
    const app = newApp()
      .use('/hidden', (req, res, next) => hidden(req, res, next))
      .use(express.Router().use('/lodger', express().get('/:id', limit, ok)))
      .get('/passed-on', (req, res, next) => next())
      .use(limit, ok)
    const { get } = await serve(t, app)
    for (const path of ['/hidden/1', '/lodger/1'])
      assert.match((await get(path)).body, /ConfigError: .* is mounted/)
    for (const path of ['/', '/passed-on']) assert.match((await get(path)).body, /ConfigError: .* in use\(\)/)
    assert.deepEqual(keysOf(api), [])
  })

  test(`${version}: "trust proxy" is followed, but never lets a client choose its key`, async (t) => {
    for (const [setting, trustedProxies, key] of [
      [false, undefined, CLIENT],
      [2, undefined, '203.0.113.2'],
      [true, undefined, '203.0.113.1'],
      [() => true, undefined, '203.0.113.1'],
      [true, [], CLIENT],
    ]) {
      const api = limiterOf('1/hour')
      const app = newApp().set('trust proxy', setting).use(rateLimit(api, { trustedProxies }), ok)
      await (await serve(t, app)).get('/', { 'X-Forwarded-For': '203.0.113.3, 203.0.113.2, 203.0.113.1' })
      assert.deepEqual(keysOf(api), [key], String(setting))
    }
  })

  test(`${version}: a limit before each of two routers counts once`, async (t) => {
    const limit = rateLimit(limiterOf('2/hour'))
    const [users, orders] = ['/users', '/orders'].map((path) => express.Router().get(path, ok))
    const { statuses } = await serve(t, newApp().use('/api', limit, users).use('/api', limit, orders))
    assert.deepEqual(await statuses('/api/orders', '/api/orders', '/api/orders'), [200, 200, 429])
  })

  test(`${version}: a count function sees a status that is given to writeHead`, async (t) => {
    const limit = rateLimit(limiterOf('1/hour'), { count: (req, res) => res.statusCode === 202 })
    const { statuses } = await serve(
      t,
      newApp().use(limit, (req, res) => res.writeHead(202).end()),
    )
    assert.deepEqual(await statuses('/', '/'), [202, 429])
  })

  test(`${version}: a remote refund doesn't change how a response ends`, async (t) => {
    const api = new Limiter('api', '9/hour', { store: await redisUrl() })
    const app = newApp()
      .use(rateLimit(api, { count: 'failed' }))
      .get('/plain', (req, res) => res.end('hello'))
      .get('/fallback', (req, res) => res.send('hello').writableEnded || res.end('fallback'))
      .get('/next', (req, res, next) => res.send('hello') && next())
      .get('/throw', (req, res) => res.send('hello') && assert.fail())
    const { get } = await serve(t, app)
    for (const path of ['/plain', '/fallback', '/next', '/throw']) {
      const { status, headers, body } = await get(path)
      assert.deepEqual([status, headers.get('Content-Length'), body], [200, '5', 'hello'], path)
    }
  })

  test(`${version}: a refund is made before the response starts`, async (t) => {
    const api = limiterOf('1/hour')
    const app = newApp().use(rateLimit(api, { count: 'failed' }), (req, res) => {
      res.flushHeaders()
      res.end(`${api.usageSync(CLIENT)[0].used} used`)
    })
    assert.equal((await (await serve(t, app)).get()).body, '0 used')
  })
}
