import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Hono } from 'hono'
import { handle } from 'hono/aws-lambda'
import { InFlightLimiter } from 'sluicegate'
import { rateLimit } from 'sluicegate/hono'
import { manualStore } from './stores.mjs'
import { keysOf, limiterOf } from './web/client.mjs'

const ok = (c) => c.text('ok')
const key = () => 'ada'

async function statuses(app, ...paths) {
  const answers = []
  for (const path of paths) answers.push((await app.request(path)).status)
  return answers
}

test('in use(), perRoute goes by the route, and not by a middleware or a catch-all', async () => {
  const api = limiterOf('1/hour')
  const app = new Hono()
    .use(rateLimit(api, { key, perRoute: true }))
    .use('/:section/:id', (c, next) => next())
    .route('/users', new Hono().get('/:id', ok))
    .all('/orders/:id', ok)
    .get('/files/*', ok)
  const paths = ['/users/1', '/users/2', '/orders/1', '/files/a/b', '/files/c/d', '/x', '/y']
  assert.deepEqual(await statuses(app, ...paths), [200, 429, 200, 200, 429, 404, 429])
  assert.deepEqual(keysOf(api), ['/*|ada', '/files/*|ada', '/orders/:id|ada', '/users/:id|ada'])
})

test('an exception is a failure, whatever is made of it, and so is no response', async () => {
  const app = new Hono()
    .use(rateLimit(limiterOf('2/hour'), { key, count: 'failed' }))
    .get('/throw', () => assert.fail())
    .get('/nothing', () => {})
    .onError((error, c) => ok(c))
  assert.deepEqual(await statuses(app, '/throw', '/nothing', '/throw'), [200, 200, 429])
})

test("on Lambda, the client is the gateway's, and its slot is free before the answer", async () => {
  const [api, slots] = [limiterOf('5/hour'), new InFlightLimiter('slots', 1, { store: manualStore() })]
  const lambda = handle(new Hono().use(rateLimit([api, slots])).get('/', ok))
  const event = {
    rawPath: '/',
    headers: { 'x-forwarded-for': '198.51.100.1' },
    requestContext: { domainName: 'localhost', http: { method: 'GET', sourceIp: '203.0.113.7' } },
  }
  for (let i = 0; i < 2; i++) assert.equal((await lambda(event)).body, 'ok')
  assert.deepEqual(keysOf(api), ['203.0.113.7'])
})

test("with no Node server, a slot is held for its body's length", async () => {
  let stream
  const app = new Hono()
    .use(rateLimit(new InFlightLimiter('slots', 1, { store: manualStore() }), { key }))
    .get('/', (c) => c.body(new ReadableStream({ start: (controller) => void (stream = controller) })))
  const held = await app.request('/')
  assert.deepEqual(await statuses(app, '/'), [429])
  stream.close()
  await held.text()
  assert.deepEqual(await statuses(app, '/'), [200])
})
