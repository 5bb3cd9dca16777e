import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { test } from 'node:test'
import { promisify } from 'node:util'
import { Limiter } from 'sluicegate'
import { freshUrl, startServers } from './servers.mjs'
import { redisUrl } from './stores.mjs'

/** Runs a program that has `api`. It must end well, and long before the store's time-out or idle threads do. */
function run(store, program) {
  const start = `const api = new (require('sluicegate').Limiter)('api', '1/day burst=1', { store: process.argv[1] })`
  const options = { cwd: new URL('.', import.meta.url), timeout: 20_000 }
  return promisify(execFile)(process.execPath, ['-e', `${start}\n${program}`, store], options)
}

test("pending calls keep a process alive, and idle connections don't", async () => {
  const program = `
    api.peekSync('a')
    api.consume('a').then(() => setTimeout(() => api.consume('a').then((last) => console.log(last.reason)), 5))`
  assert.deepEqual(await run(await redisUrl(), program), { stdout: 'limited\n', stderr: '' })
})

test("a process stays for an aborted wait's refund", async () => {
  const store = await redisUrl()
  await run(
    store,
    `const queue = new api.constructor('api', '1/day queue=1', { store: api.store })
    queue.wait('a', 2, { signal: AbortSignal.timeout(100) }).catch(() => {})`,
  )
  assert.equal(new Limiter('api', '1/day burst=1', { store }).usageSync('a')[0].used, 0)
})

test('a process exits while answers are pouring in', async () => {
  const program = `for (let i = 0; i < 5000; i++) api.consume(i).then(() => process.exit())`
  assert.deepEqual(await run(await redisUrl(), program), { stdout: '', stderr: '' })
})

test('a process exits with calls in flight to a frozen server', async (t) => {
  const redis = await startServers('redis', t)
  await redis.tell('freeze')
  const program = `api.consume('a'); api.wait('a'); setTimeout(() => process.exit(), 20)`
  assert.deepEqual(await run(freshUrl(redis.url), program), { stdout: '', stderr: '' })
})

test('a script whose last call meets an outage still prints the warning, once', async (t) => {
  const redis = await startServers('redis', t)
  await redis.tell('kill')
  for (const call of ["api.consume('a')", "api.consumeSync('a')", "api.refundSync('a')"]) {
    const { stderr } = await run(`${freshUrl(redis.url)}&clock=manual`, call)
    assert.equal(stderr.match(/is failing/g).length, 1)
    assert.match(stderr, /^\(node:\d+\) SluicegateWarning: the store redis:/)
  }
})
