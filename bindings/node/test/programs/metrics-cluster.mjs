// Prints the aggregated metrics of two workers that have made one call each.

import cluster from 'node:cluster'
import { once } from 'node:events'
import { AggregatorRegistry } from 'prom-client'
import { Limiter } from 'sluicegate'
import { collectMetrics } from 'sluicegate/prom-client'

const aggregator = new AggregatorRegistry()

if (cluster.isPrimary) {
  await Promise.all([cluster.fork(), cluster.fork()].map((worker) => once(worker, 'message')))
  console.log(await aggregator.clusterMetrics())
  cluster.disconnect()
} else {
  collectMetrics()
  new Limiter('clustered', '9/hour', { store: 'memory://' }).consumeSync('a')
  process.send('ready')
}
