// Prints what a cluster's workers were granted, one of which is killed with a slot: cluster.mjs URL

import cluster from 'node:cluster'
import { once } from 'node:events'
import { InFlightLimiter, Limiter } from 'sluicegate'

const store = process.argv[2]
const api = new Limiter('api', '500/day', { store, onError: 'raise' })
const slots = new InFlightLimiter('slots', 1, { store, leaseMs: 1000, onError: 'raise' })

if (cluster.isPrimary) {
  await api.consume('a')
  const workers = [cluster.fork(), cluster.fork(), cluster.fork()]
  const reports = await Promise.all(workers.map(async (worker) => (await once(worker, 'message'))[0]))
  const holders = workers.filter((_, index) => reports[index].hasSlot)
  holders.forEach((worker) => worker.process.kill('SIGKILL'))
  const lease = await slots.acquire('a', { timeoutMs: 30_000 })
  console.log(
    reports.reduce((sum, report) => sum + report.granted, 0),
    holders.length,
    lease.allowed,
  )
  workers.filter((worker) => !holders.includes(worker)).forEach((worker) => worker.disconnect())
} else {
  const decisions = await Promise.all(Array.from({ length: 200 }, () => api.consume('a')))
  const granted = decisions.filter((decision) => decision.allowed).length
  globalThis.lease = await slots.acquire('a')
  process.send({ granted, hasSlot: globalThis.lease.allowed })
}
