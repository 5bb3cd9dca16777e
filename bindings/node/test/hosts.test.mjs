import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { test } from 'node:test'
import { promisify } from 'node:util'
import { STORE_URLS, redisUrl } from './stores.mjs'

const IS_SOAK = process.env.SOAK === '1'
const URLS = { shared: () => `${STORE_URLS.shared()}&timeout=30s`, redis: redisUrl }

async function node(...args) {
  const options = { cwd: new URL('.', import.meta.url), timeout: 900_000 }
  return (await promisify(execFile)(process.execPath, args.map(String), options)).stdout
}

for (const [kind, makeUrl] of Object.entries(URLS)) {
  test(`a cluster's workers share exactly the limit, and a killed one's slot comes back (${kind})`, async () => {
    assert.equal(await node('programs/cluster.mjs', await makeUrl()), '499 1 true\n')
  })
}

for (const [kind, manner, calls] of [
  ['shared', 'async', IS_SOAK ? 10_000_000 : 500_000],
  ['shared', 'sync', IS_SOAK ? 10_000_000 : 500_000],
  ['redis', 'async', IS_SOAK ? 300_000 : 20_000],
]) {
  test(`memory is flat (${kind}, ${manner})`, async (t) => {
    // A young generation that grows would pass for a leak.
    const flags = ['--expose-gc', '--max-semi-space-size=1']
    const growth = Number(await node(...flags, 'programs/workload.mjs', await URLS[kind](), calls, manner))
    t.diagnostic(`${calls} calls: ${growth} bytes`)
    assert.ok(growth < 4_000_000, `${growth} bytes`)
  })
}

test("the first caller's async context is not kept", async () => {
  const program = `
    const { AsyncLocalStorage } = require('node:async_hooks')
    const api = new (require('sluicegate').Limiter)('api', '5/day', { store: process.argv[1] })
    const start = (request) => (new AsyncLocalStorage().run(request, () => api.consume('a')), new WeakRef(request))
    const request = start({})
    api.consume('a').then(() => setTimeout(() => (gc(), console.log(request.deref())), 10))`
  assert.equal(await node('--expose-gc', '-e', program, await redisUrl()), 'undefined\n')
})
