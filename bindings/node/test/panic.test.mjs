import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { freshUrl, startServers } from './servers.mjs'
import { STORE_URLS, freshPath } from './stores.mjs'

const FAILING_CLOCK = fileURLToPath(new URL('../../../target/failing-clock.so', import.meta.url))

const program = (call) => `
  const { InFlightLimiter, Limiter } = require('sluicegate')
  const api = new Limiter('api', '5/day', { store: process.argv[1] })
  const slots = new InFlightLimiter('slots', 5, { store: process.argv[1], leaseMs: 3_600_000 })
  const call = async () => ${call}
  call().then(async (first) => {
    require('node:fs').writeFileSync(process.env.PANIC_TRIGGER, '')
    await require('node:timers/promises').setTimeout(10)
    const error = await call().catch((error) => error)
    console.log(error instanceof Error, (await call()).remaining, first.remaining)
  })`

for (const call of [
  "api.consumeSync('a')",
  "api.consume('a')",
  "api.wait('a')",
  "slots.acquireSync('a')",
  "slots.acquire('a')",
]) {
  test(`a panic in ${call} is an exception, and the count is intact`, async (t) => {
    // Its calls read the clock in the local copy. A live Redis has its own.
    const dead = await startServers('redis', t)
    await dead.tell('kill')
    for (const url of [STORE_URLS.shared(), freshUrl(dead.url)]) {
      const { status, stdout, stderr } = spawnSync(process.execPath, ['-e', program(call), url], {
        cwd: new URL('.', import.meta.url),
        env: { ...process.env, LD_PRELOAD: FAILING_CLOCK, PANIC_TRIGGER: freshPath() },
        encoding: 'utf8',
      })
      assert.deepEqual([status, stdout], [0, 'true 3 4\n'], stderr)
      assert.match(stderr, /panicked/)
    }
  })
}
