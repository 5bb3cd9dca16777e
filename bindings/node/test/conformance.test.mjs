import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { test } from 'node:test'
import * as sluicegate from 'sluicegate'
import { manualStore, testEverywhere } from './stores.mjs'

const { ConfigError, InFlightLimiter, Limiter } = sluicegate

function cases(file) {
  const text = readFileSync(new URL(`../../../tests/conformance/${file}`, import.meta.url), 'utf8')
  const lines = text.trimEnd().split('\n')
  return lines.map((line) => JSON.parse(line))
}

const micros = (ms) => (ms === null ? null : Math.round(ms * 1000))

async function run(store, call, name, scenario, step) {
  const item = ({ rules = scenario.rules, key = 'a', cost }) => [
    new Limiter(name, rules, { store }),
    key,
    cost,
  ]
  const [limiter, key, cost] = item(step)
  const target = { [step.kind]: step.kind === 'all' || step.pattern }
  switch (step.op) {
    case 'set_override':
      return call(limiter, 'setOverride', target, step.limit, {
        durationMs: step.duration && step.duration / 1000,
      })
    case 'remove_override':
      return call(limiter, 'removeOverride', target)
    case 'attempt': {
      const attempt = await (step.items
        ? call(sluicegate, 'attemptAll', step.items.map(item))
        : call(limiter, 'attempt', key))
      if (step.ends === 'abandoned') await attempt[Symbol.asyncDispose]()
      else await call(attempt, { succeeded: 'succeed', failed: 'fail' }[step.ends])
      return attempt.decision
    }
    case 'consume_all':
      return call(sluicegate, 'consumeAll', step.items.map(item))
    case 'reserve':
      return call(limiter, 'reserve', key, cost, step.max_wait / 1000)
    case 'refund':
      return call(
        limiter,
        'refund',
        key,
        cost,
        typeof step.at === 'number' ? scenario.start + step.at : undefined,
      )
    case 'block':
      return call(limiter, 'block', key, step.duration / 1000)
    default:
      return call(limiter, step.op, key, cost)
  }
}

/** Checks each step's expectation against the fields that `perform(name, scenario, step)` gives. */
async function follow(file, store, perform) {
  let scenario, name
  let checked = 0
  for (const [index, step] of cases(file).entries()) {
    if ('scenario' in step) {
      scenario = step
      name = `scenario-${index}`
      continue
    }
    store.setTime(scenario.start + step.t)
    const fields = await perform(name, scenario, step)
    for (const [field, expected] of Object.entries(step.expect ?? {})) {
      assert.equal(
        fields[field],
        expected,
        `${field} on line ${index + 1} is ${fields[field]}, not ${expected}`,
      )
      checked++
    }
  }
  assert.ok(checked > 0)
}

testEverywhere('every decision is as listed', ({ store, call }) =>
  follow('decisions.jsonl', store, async (name, scenario, step) => {
    const decision = await run(store, call, name, scenario, step)
    return (
      decision && {
        ...decision,
        retry_after: micros(decision.retryAfterMs),
        reset_after: micros(decision.resetAfterMs),
        delay: micros(decision.delayMs),
      }
    )
  }),
)

testEverywhere('every lease is as listed', ({ store, call }) => {
  const leases = []
  return follow('leases.jsonl', store, async (name, scenario, step) => {
    const { op, limit = scenario.limit, lease = scenario.lease, shadow, key = 'a', timeout = 0 } = step
    const id = `${name} ${step.id}`
    if (op !== 'acquire') return { live: await call(leases.findLast(([known]) => known === id)[1], op) }
    const limiter = new InFlightLimiter(name, limit, { store, leaseMs: lease / 1000, shadow })
    const acquired = await call(limiter, op, key, { timeoutMs: timeout / 1000 })
    leases.push([id, acquired])
    return acquired
  })
})

test('every rule text is read as listed', () => {
  const store = manualStore()
  const withoutZeros = (rule) => Object.fromEntries(Object.entries(rule).filter(([, value]) => value))
  const describe = ({
    count,
    periodMs,
    algorithm,
    burst,
    queue,
    stepped,
    align,
    anchor,
    blockMs,
    blockMaxMs,
  }) => {
    const [period, block, refill] = [micros(periodMs), micros(blockMs), stepped && 'step']
    return withoutZeros({
      count,
      period,
      algorithm,
      burst,
      queue,
      refill,
      align,
      anchor,
      block,
      block_max: micros(blockMaxMs),
    })
  }
  for (const { text, rules, error_quotes: quoted } of cases('rules.jsonl')) {
    const make = () => new Limiter('rules', text, { store })
    if (rules) assert.deepEqual(make().rules.map(describe), rules.map(withoutZeros), text)
    else assert.throws(make, (error) => error instanceof ConfigError && error.message.includes(quoted), text)
  }
})
