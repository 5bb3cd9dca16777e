// Prints the calls that each of two threads reports to OpenTelemetry, and then what is reported once the worker has ended.

import { once } from 'node:events'
import { Worker, isMainThread, parentPort } from 'node:worker_threads'
import { metrics } from '@opentelemetry/api'
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics'
import { Limiter } from 'sluicegate'
import { observeMetrics } from 'sluicegate/opentelemetry'

const reader = new MetricReader()
const meterProvider = new MeterProvider({ readers: [reader] })
metrics.setGlobalMeterProvider(meterProvider)

async function reported() {
  const { resourceMetrics, errors } = await reader.collect()
  if (errors.length > 0) throw errors[0]
  return resourceMetrics.scopeMetrics
    .flatMap((scope) => scope.metrics)
    .flatMap(({ descriptor, isMonotonic, dataPoints }) =>
      dataPoints
        .filter(({ value }) => value > 0)
        .map(({ attributes, value }) => [descriptor.name, isMonotonic, attributes.limiter, value]),
    )
}

new Limiter('threaded', '9/hour', { store: 'memory://' }).consumeSync('a')

if (isMainThread) {
  const worker = new Worker(new URL(import.meta.url))
  const [byWorker] = await once(worker, 'message')
  observeMetrics()
  observeMetrics({ meterProvider })
  const byMain = await reported()
  await worker.terminate()
  console.log(JSON.stringify({ byWorker, byMain, afterwards: await reported() }))
} else {
  observeMetrics()
  parentPort.on('message', () => {}).postMessage(await reported())
}
