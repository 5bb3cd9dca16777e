import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { freshUrl, startServers } from './servers.mjs'
import { redisUrl } from './stores.mjs'

const demo = fileURLToPath(new URL('../../../examples/node-distributed/demo.mjs', import.meta.url))
const run = (...args) => promisify(execFile)(process.execPath, [demo, ...args], { timeout: 120_000 })

function assertLimitsHeld({ stdout }) {
  const [counter, bucket] = [...stdout.matchAll(/^ {2}together +(\d+) of .* allows (\d+)$/gm)].map((row) =>
    row.slice(1).map(Number),
  )
  assert.equal(stdout.match(/^ {2}server \d/gm).length, 6)
  assert.equal(counter[0], 100)
  assert.ok(bucket[0] > 20 && bucket[0] <= bucket[1], stdout)
}

test('the distributed example holds its limits on a Redis of its own', async () => {
  assertLimitsHeld(await run())
})

test('the distributed example uses the Redis that it is given', async () => {
  const url = await redisUrl()
  const output = await run(url)
  assertLimitsHeld(output)
  assert.ok(output.stdout.includes(url.split('?')[0]))
})

test('the distributed example says why it fails', async (t) => {
  const redis = await startServers('redis', t)
  await redis.tell('kill')
  await assert.rejects(run(freshUrl(redis.url)), { code: 1, stderr: /^error: the store redis:.* failed/ })
})
