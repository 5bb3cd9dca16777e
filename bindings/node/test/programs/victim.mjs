// Works until it is killed, as tests/languages/crashes.rs describes: victim.mjs URL KEY

import assert from 'node:assert/strict'
import { writeSync } from 'node:fs'
import { InFlightLimiter, Limiter, consumeAllSync } from 'sluicegate'

const [store, own] = process.argv.slice(2)
const total = new Limiter('total', '1000000000000/year fixed_window; 1000000000000/year', { store })
const logs = new Limiter('logs', '100/50ms', { store })
const slots = new InFlightLimiter('slots', 10_000, { store, leaseMs: 500 })

for (let turn = 1; ; turn++) {
  assert(consumeAllSync(['all', own].map((key) => [total, key])).allowed)
  logs.consumeSync(turn % 50)
  const lease = slots.acquireSync('all')
  if (turn % 10 === 0) writeSync(1, '.')
  lease.releaseSync()
}
