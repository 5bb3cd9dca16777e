import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { createRequire } from 'node:module'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import express from 'express'
import { rateLimit } from 'express-rate-limit'
import { Registry } from 'prom-client'
import { Limiter, metrics } from 'sluicegate'
import { SluicegateStore } from 'sluicegate/express-rate-limit'
import { observeMetrics } from 'sluicegate/opentelemetry'
import { collectMetrics } from 'sluicegate/prom-client'
import { STORE_URLS, freshPath, manualStore, redisUrl } from './stores.mjs'
import { CLIENT, limiterOf, serve } from './web/client.mjs'

// Each test file has a process of its own, and this is read when the first store is opened.
process.env.SLUICEGATE_METRICS = freshPath()

const { addon } = createRequire(import.meta.url)('../src/addon.js')

const node = (...args) =>
  execFileSync(process.execPath, args, {
    cwd: fileURLToPath(new URL('.', import.meta.url)),
    encoding: 'utf8',
  })

/** The samples of Prometheus's text, whatever the order of their labels. */
const samplesOf = (text) =>
  text
    .split('\n')
    .filter((line) => line.startsWith('sluicegate'))
    .map((line) => line.replace(/(?<={).*(?=})/, (labels) => labels.split(',').sort().join()))
    .sort()

/** A limiter's decisions, by reason. */
function decisionsOf(text, limiter) {
  const sample = new RegExp(
    `^sluicegate_decisions_total{.*limiter="${limiter}",reason="(\\w+)".*} ([1-9]\\d*)$`,
  )
  const matches = samplesOf(text).map((line) => sample.exec(line))
  return Object.fromEntries(matches.filter(Boolean).map(([, reason, count]) => [reason, Number(count)]))
}

test('a registry has what metrics() has, from one reading, though it was set up twice and before any store', async (t) => {
  const register = new Registry()
  collectMetrics({ register })
  collectMetrics({ register })
  for (const store of [STORE_URLS.shared(), await redisUrl()]) {
    const api = new Limiter('api', '1/hour', { store })
    for (let call = 0; call < 3; call++) await api.consume('a')
  }
  register.resetMetrics()
  const readings = t.mock.method(addon, 'machineMetricsJson')
  const text = await register.metrics()
  assert.equal(readings.mock.callCount(), 1)
  assert.deepEqual(decisionsOf(text, 'api'), { ok: 2, limited: 4 })
  assert.deepEqual(samplesOf(text), samplesOf(metrics()))
  assert.match(text, /^sluicegate_store_latency_seconds_bucket{/m)
  assert.match(text, /^sluicegate_store_size_bytes{/m)
})

test("an OpenMetrics registry's counters end in _total once, and follow the counts", async () => {
  const register = new Registry(Registry.OPENMETRICS_CONTENT_TYPE)
  collectMetrics({ register })
  for (const ok of [1, 2]) {
    limiterOf('1/hour', 'open').consumeSync('a')
    assert.deepEqual(decisionsOf(await register.metrics(), 'open'), { ok })
  }
})

test("a cluster's counts are not summed for each worker", () => {
  assert.deepEqual(decisionsOf(node('programs/metrics-cluster.mjs'), 'clustered'), { ok: 2 })
})

test("one thread at a time reports its process's counts to OpenTelemetry", () => {
  limiterOf('1/hour', 'threaded').consumeSync('in another process')
  const calls = [['sluicegate.decisions', true, 'threaded', 2]]
  assert.deepEqual(JSON.parse(node('programs/metrics-threads.mjs')), {
    byWorker: calls,
    byMain: [],
    afterwards: calls,
  })
})

test("express-rate-limit's requests count once each, and its record has its limit", async (t) => {
  const store = manualStore()
  const limit = rateLimit({ limit: 1, store: new SluicegateStore('hits', { store }) })
  const { get } = await serve(
    t,
    express().use((req, res, next) => {
      res.on('finish', () => used.push(req.rateLimit.used))
      limit(req, res, next)
    }),
  )
  const used = []
  for (const status of [404, 429, 429]) assert.equal((await get()).status, status)
  assert.deepEqual(used, [1, 2, 3])
  assert.deepEqual(decisionsOf(metrics(), 'hits'), { ok: 1, limited: 2 })
  assert.equal(store.inspectSync('hits', CLIENT).sections[0].limit, 1)
})

test("express-rate-limit's refusals under a limit of 0 count as refusals", async (t) => {
  const counts = new SluicegateStore('closed', { store: manualStore() })
  const limit = rateLimit({ limit: 0, store: counts, validate: { limit: false } })
  const { statuses } = await serve(t, express().use(limit))
  assert.deepEqual(await statuses('/', '/'), [429, 429])
  assert.equal((await limit.getKey(CLIENT)).totalHits, 2)
  assert.deepEqual(decisionsOf(metrics(), 'closed'), { too_large: 2 })
})

test('loading the package loads neither library', () => {
  assert.doesNotMatch(
    node('-p', "require('sluicegate'), Object.keys(require.cache).join()"),
    /prom-client|opentelemetry/,
  )
})

test('a bad option is a clear error', () => {
  assert.throws(() => collectMetrics({ registry: new Registry() }), /'registry' is not an option/)
  assert.throws(() => collectMetrics({ register: null }), /register must be a Registry/)
  assert.throws(() => observeMetrics({ meterProvider: {} }), /meterProvider must be a MeterProvider/)
})
