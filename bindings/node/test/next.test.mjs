import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createServer } from 'node:net'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { InFlightLimiter } from 'sluicegate'
import { markFailed, rateLimit } from 'sluicegate/next'
import { manualStore } from './stores.mjs'
import { CLIENT, keysOf, limiterOf, until } from './web/client.mjs'

const ok = () => new Response('ok')
const request = (init) => new Request('http://localhost/', init)
const key = () => 'ada'

/** Starts what `make build-next-app` has built. */
async function startBuilt(t) {
  const probe = createServer().listen(0, CLIENT)
  await once(probe, 'listening')
  const { port } = probe.address()
  await once(probe.close(), 'close')
  const server = spawn(process.execPath, [fileURLToPath(new URL('web/next/start.mjs', import.meta.url))], {
    env: { ...process.env, PORT: port, SLUICEGATE_STORE: 'memory://built' },
    stdio: 'ignore',
  })
  t.after(() => server.kill('SIGKILL'))
  return async (path, headers) => {
    let response
    const send = () => fetch(`http://${CLIENT}:${port}${path}`, { headers, redirect: 'manual' })
    await until(async () => (response = await send().catch(() => null)))
    return response
  }
}

test('a built application', async (t) => {
  const get = await startBuilt(t)

  await t.test(
    "the first request can't choose its key, and a refusal adds to next.config's headers",
    async () => {
      assert.equal((await get('/own-cors', { 'X-Forwarded-For': '203.0.113.1' })).status, 200)
      const { status, headers } = await get('/own-cors')
      assert.equal(status, 429)
      assert.match(headers.get('Access-Control-Expose-Headers'), /^X-Own, .*Retry-After/)
    },
  )

  await t.test('redirect() is no failure, and an exception is one that has the headers', async () => {
    for (let i = 0; i < 2; i++) assert.equal((await get('/sign-in?right')).status, 307)
    const { status, headers } = await get('/sign-in')
    assert.deepEqual([status, headers.get('RateLimit')], [500, '"sign-in";r=0;t=3600'])
    assert.equal((await get('/sign-in?right')).status, 429)
  })
})

test('with no server, X-Forwarded-For is believed only on Vercel, or from trusted proxies', async (t) => {
  t.after(() => delete process.env.VERCEL)
  async function keysWith(options) {
    const api = limiterOf('1/hour')
    await rateLimit(api, options)(ok)(
      request({ headers: { 'X-Forwarded-For': '198.51.100.1, 203.0.113.7' } }),
    )
    return keysOf(api)
  }
  assert.deepEqual(await keysWith({}), ['unknown'])
  assert.deepEqual(await keysWith({ trustedProxies: 1 }), ['203.0.113.7'])
  process.env.VERCEL = '1'
  assert.deepEqual(await keysWith({}), ['203.0.113.7'])
})

test("the inner limit's headers win, on an immutable response too", async () => {
  const [outer, inner] = ['outer', 'inner'].map((name) => rateLimit(limiterOf('5/hour', name), { key }))
  const { status, headers } = await outer(inner(() => Response.redirect('http://localhost/home')))(request())
  assert.deepEqual([status, headers.get('RateLimit')], [302, '"inner";r=4;t=3600'])
})

test('a slot is free by the end of its body, or once that is cancelled or its request aborted', async () => {
  const limit = rateLimit(new InFlightLimiter('slots', 1, { store: manualStore() }), { key })
  const status = async () => {
    const response = await limit(ok)(request())
    await response.text()
    return response.status
  }
  assert.deepEqual([await status(), await status()], [200, 200])
  const aborting = new AbortController()
  for (const end of [(response) => response.body.cancel(), () => aborting.abort()]) {
    const held = request({ signal: aborting.signal })
    const response = await limit(() => new Response(new ReadableStream()))(held)
    assert.equal(await status(), 429)
    await end(response)
    await until(async () => (await status()) === 200)
    assert.equal(held.signal.aborted, aborting.signal.aborted)
  }
})

test('mistakes are named', async () => {
  const limit = rateLimit(limiterOf('5/hour'), { key })
  assert.throws(() => limit(), /the route handler must be a function/)
  await assert.rejects(limit(() => 'ok')(request()), /must be a Response, not 'ok'/)
  await assert.rejects(
    rateLimit(limiterOf('5/hour'), { perRoute: true })(ok)(request()),
    /pass a route function/,
  )
  assert.throws(() => markFailed(ok()), /must be the handler's request/)
})
