import assert from 'node:assert/strict'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { test } from 'node:test'
import { ConfigError, InFlightLimiter, Limiter, Store } from 'sluicegate'
import { LimitExceededError, rateLimitedFetch } from 'sluicegate/fetch'
import { freshUrl, startServers } from './servers.mjs'

const HOST = '127.0.0.1'
const BODY = '{"used":30}'
const POST = { method: 'POST', body: 'hello' }

/** A server that gives the listed answers, and then 200. It holds each body back until `gate` has resolved. */
async function startProvider(t, ...answers) {
  const provider = { answers, bodies: [], gate: undefined }
  const server = createServer(async (request, response) => {
    provider.bodies.push(await text(request))
    response.writeHead(...(provider.answers.shift() ?? [200])).flushHeaders()
    await provider.gate
    response.end(BODY)
  })
  await once(server.listen(0, HOST), 'listening')
  t.after(() => server.close().closeAllConnections())
  return Object.assign(provider, { url: `http://${HOST}:${server.address().port}/` })
}

const seconds = (store) => new Limiter('clock', '1/s', { store }).peekSync('').at / 1e6
const used = (limiter) => limiter.usageSync(HOST)[0].used

async function isFree(slots, timeoutMs = 0) {
  const lease = await slots.acquire(HOST, { timeoutMs })
  await lease.release()
  return lease.allowed
}

for (const kind of ['memory', 'redis']) {
  const open = async (t, clock) =>
    new Store(
      `${kind === 'memory' ? 'memory://?size=1MB' : freshUrl((await startServers('redis', t)).url)}${clock ? '&clock=manual' : ''}`,
    )

  test(`requests wait for room under their host (${kind})`, async (t) => {
    const [store, { url }] = [await open(t, true), await startProvider(t)]
    const [api, start] = [new Limiter('api', '2/minute', { store }), seconds(store)]
    const limited = rateLimitedFetch(api)
    for (const input of [url, new URL(url), new Request(url)])
      assert.equal(await (await limited(input)).text(), BODY)
    assert.deepEqual([used(api), Math.round(seconds(store) - start)], [1, 62])
  })

  test(`a refusal pauses, and is retried if the body can be sent again (${kind})`, async (t) => {
    const store = await open(t, true)
    const provider = await startProvider(t, [429, { 'Retry-After': 7 }], [503, { 'retry-after-ms': 3000 }])
    const [api, start] = [new Limiter('api', '100/hour', { store }), seconds(store)]
    assert.equal((await rateLimitedFetch(api)(provider.url, POST)).status, 200)
    assert.deepEqual([provider.bodies, Math.round(seconds(store) - start)], [Array(3).fill('hello'), 10])

    provider.answers = Array(4).fill([429, { 'Retry-After': 9999 }])
    const limited = rateLimitedFetch(api, { retries: 1, maxPauseMs: 5000 })
    assert.equal((await limited(provider.url, POST)).status, 429)
    const stream = { ...POST, body: new Blob(['hello']).stream(), duplex: 'half' }
    assert.equal(await (await limited(provider.url, stream)).text(), BODY)
    assert.deepEqual([provider.answers.length, api.peekSync(HOST).retryAfterMs], [1, 5000])
  })

  test(`a cost is estimated and then settled (${kind})`, async (t) => {
    const store = await open(t, true)
    const stream = [200, { 'Content-Type': 'text/event-stream' }]
    const { url } = await startProvider(t, [200], [400], stream, [
      200,
      { 'x-ratelimit-remaining-tokens': 200 },
    ])
    const [calls, tokens] = ['calls', 'tokens'].map((name) => new Limiter(name, '1000/hour', { store }))
    const settle = async (response) => (await response.json()).used
    const limited = rateLimitedFetch([
      calls,
      { limiter: tokens, cost: (_, { body }) => body.length * 20, settle },
    ])
    for (const expected of [30, 130, 230, 730]) {
      assert.equal(await (await limited(url, POST)).text(), BODY)
      assert.equal(used(tokens), expected)
    }
    assert.equal(used(calls), 4)
  })

  test(`a slot is held until the body has ended or is cancelled (${kind})`, async (t) => {
    const [slots, provider] = [
      new InFlightLimiter('slots', 1, { store: await open(t) }),
      await startProvider(t),
    ]
    for (const end of [(response, send) => (send(), response.text()), (response) => response.body.cancel()]) {
      let send
      provider.gate = new Promise((resolve) => (send = resolve))
      const response = await rateLimitedFetch(slots)(provider.url)
      assert.deepEqual([response.url, await isFree(slots)], [provider.url, false])
      await end(response, send)
      assert.ok(await isFree(slots, 20_000))
    }
  })

  test(`a request that is aborted or has no room in time holds nothing (${kind})`, async (t) => {
    const [store, provider] = [await open(t), await startProvider(t)]
    const limits = [new InFlightLimiter('slots', 1, { store }), new Limiter('api', '1/hour', { store })]
    limits[1].consumeSync(HOST)
    await assert.rejects(rateLimitedFetch(limits)(provider.url, { signal: AbortSignal.timeout(50) }), {
      name: 'TimeoutError',
    })
    await assert.rejects(
      rateLimitedFetch(limits, { timeoutMs: 1000 })(provider.url),
      (error) =>
        error instanceof LimitExceededError &&
        error.reason === 'limited' &&
        error.limiter === limits[1].name &&
        error.retryAfterMs > 3e6,
    )
    assert.deepEqual([await isFree(limits[0]), used(limits[1]), provider.bodies], [true, 1, []])
  })
}

test('a bad option is refused at set-up', () => {
  const api = new Limiter('api', '1/s', { store: 'memory://' })
  for (const options of [
    { retries: 1.5 },
    { retries: -1 },
    { perRoute: true },
    { settle: 5 },
    { maxPauseMs: -1 },
  ]) {
    assert.throws(() => rateLimitedFetch(api, options), ConfigError)
  }
})

test('a response that holds a slot behaves as any other', async (t) => {
  const provider = await startProvider(t, [999])
  const slots = new InFlightLimiter('slots', 1, { store: 'memory://' })
  const response = await rateLimitedFetch(slots)(provider.url)
  const copy = response.clone()
  assert.deepEqual([copy.status, copy.ok, copy.url, await copy.text()], [999, false, provider.url, BODY])
  const { value } = await response.body.getReader({ mode: 'byob' }).read(new Uint8Array(100))
  assert.equal(Buffer.from(value).toString(), BODY)
  assert.ok(await isFree(slots, 5000))
})

test('a function that chooses undefined is an error, and only null means no limit', async () => {
  const options = { fetch: async () => new Response('sent') }
  await assert.rejects(
    rateLimitedFetch(() => undefined, options)('http://localhost/'),
    /null for none, not undefined/,
  )
  assert.equal(await (await rateLimitedFetch(() => null, options)('http://localhost/')).text(), 'sent')
})
