import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createRequire } from 'node:module'
import { test } from 'node:test'
import { setTimeout } from 'node:timers/promises'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { Worker } from 'node:worker_threads'
import { InFlightLimiter } from 'sluicegate'
import { freshUrl, startServers } from './servers.mjs'
import { STORE_URLS, redisUrl } from './stores.mjs'

const TIMEOUT = { timeout: 60_000 }
/** No test lasts this long, so a slot that comes free was released. */
const HOUR_MS = 3_600_000
const BLOCK = 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)'

const entry = createRequire(import.meta.url).resolve('sluicegate')
setFlagsFromString('--expose-gc')
const collectGarbage = runInNewContext('gc')

const limiterOn = (store, options) =>
  new InFlightLimiter('downloads', 1, { store, leaseMs: HOUR_MS, ...options })

/** A program in which `slots` is that limiter, and `lease` holds the key `a`. */
const holding = (store, rest, leaseMs = HOUR_MS) => `
  const { InFlightLimiter } = require(${JSON.stringify(entry)})
  const slots = new InFlightLimiter('downloads', 1, ${JSON.stringify({ store, leaseMs })})
  globalThis.lease = slots.acquireSync('a')
  console.log(lease.reason)
  ${rest}`

/** Gives the process once it holds its slot, and a promise of its exit code. */
async function startProcess(t, program) {
  const child = spawn(process.execPath, ['-e', program])
  t.after(() => child.kill('SIGKILL'))
  const exit = once(child, 'exit').then(([code]) => code)
  assert.equal(String(await once(child.stdout, 'data')), 'ok\n')
  return { child, exit }
}

async function startWorker(program) {
  const worker = new Worker(program, { eval: true, stdout: true })
  const exit = once(worker, 'exit')
  assert.equal(String(await once(worker.stdout, 'data')), 'ok\n')
  return { worker, exit }
}

async function assertFreed(store, key = 'a') {
  assert.equal((await limiterOn(store).acquire(key, { timeoutMs: 30_000 })).reason, 'ok')
}

async function collectUntil(t, condition) {
  while (!condition()) {
    await setTimeout(5, undefined, { signal: t.signal })
    collectGarbage()
  }
}

for (const [kind, makeUrl] of Object.entries({ shared: STORE_URLS.shared, redis: redisUrl })) {
  test(`a blocked process keeps its slot until it is killed (${kind})`, TIMEOUT, async (t) => {
    const store = await makeUrl()
    const { child } = await startProcess(t, holding(store, BLOCK, 1000))
    assert.equal((await limiterOn(store).acquire('a', { timeoutMs: 1500 })).reason, 'limited')
    child.kill('SIGKILL')
    await assertFreed(store)
  })

  test(`a lease keeps no process alive, and any exit frees its slot (${kind})`, TIMEOUT, async (t) => {
    for (const [ending, code] of [
      ['', 0],
      ['process.exit(3)', 3],
      ['lease.release(); process.exit()', 0],
      ['throw new Error()', 1],
    ]) {
      const store = await makeUrl()
      const { exit } = await startProcess(t, holding(store, ending))
      assert.deepEqual([await exit, limiterOn(store).acquireSync('a').reason], [code, 'ok'], ending)
    }
  })

  test(`a worker that ends or is terminated frees its slots and no others (${kind})`, TIMEOUT, async () => {
    for (const rest of [
      '',
      'setInterval(() => {}, 1000)',
      "slots.acquireSync('b', { timeoutMs: Infinity })",
    ]) {
      const store = await makeUrl()
      const mine = limiterOn(store).acquireSync('b')
      const { worker, exit } = await startWorker(holding(store, rest))
      if (rest) worker.terminate()
      await exit
      await assertFreed(store)
      assert.equal(mine.renewSync(), true)
    }
  })

  test(`a lease is released when it is collected, and not before (${kind})`, TIMEOUT, async (t) => {
    const limiter = limiterOn(await makeUrl())
    const kept = await limiter.acquire('kept')
    // A suspended function keeps its temporaries, so these are made in one that ends.
    const drop = async () => [limiter.acquireSync('a').reason, (await limiter.acquire('b')).reason]
    assert.deepEqual(await drop(), ['ok', 'ok'])
    for (const key of ['a', 'b']) await collectUntil(t, () => limiter.acquireSync(key).allowed)
    assert.equal(kept.renewSync(), true)
  })
}

test('renewal ends at maxHoldMs', TIMEOUT, async () => {
  const store = STORE_URLS.memory()
  const lease = limiterOn(store, { leaseMs: 30, maxHoldMs: 30 }).acquireSync('a')
  await assertFreed(store)
  assert.deepEqual([lease.allowed, lease.renewSync()], [true, false])
})

test('on a frozen server', TIMEOUT, async (t) => {
  const redis = await startServers('redis', t)
  // A call that waited for this time-out would outlast the test.
  const fresh = () => freshUrl(redis.url, '1m')

  await t.test("collecting a lease doesn't block the event loop", async (t) => {
    const store = fresh()
    const leases = [limiterOn(store).acquireSync('a')]
    const weak = new WeakRef(leases[0])
    await redis.tell('freeze')
    leases.pop()
    await collectUntil(t, () => weak.deref() === undefined)
    await setTimeout(20)
    await redis.tell('resume')
    await assertFreed(store)
  })

  await t.test("a process stays for a release that it didn't await, and not for a held lease", async (t) => {
    const store = fresh()
    const atEndOfInput = (then) => `process.stdin.on('end', () => { ${then} }).resume()`
    const releasing = await startProcess(t, holding(store, atEndOfInput('lease.release()')))
    const leaving = await startProcess(t, holding(fresh(), atEndOfInput('')))
    await redis.tell('freeze')
    for (const { child } of [releasing, leaving]) child.stdin.end()
    assert.equal(await leaving.exit, 0)
    await setTimeout(200)
    assert.equal(releasing.child.exitCode, null)
    await redis.tell('resume')
    assert.deepEqual([await releasing.exit, limiterOn(store).acquireSync('a').reason], [0, 'ok'])
  })

  await t.test("a slot that is granted after its worker's end is given back", async () => {
    const store = fresh()
    const rest = `
      const { parentPort } = require('node:worker_threads')
      lease.releaseSync()
      parentPort.on('message', () => { slots.acquire('b'); parentPort.postMessage('asked') })
      parentPort.postMessage('ready')`
    const worker = new Worker(holding(store, rest), { eval: true, stdout: true })
    await once(worker, 'message')
    await redis.tell('freeze')
    worker.postMessage('go')
    await once(worker, 'message')
    await worker.terminate()
    await redis.tell('resume')
    await assertFreed(store, 'b')
  })
})
