// The application of tests/http, apart from its framework.

import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { connect } from 'node:net'
import { Readable } from 'node:stream'
import { InFlightLimiter, Limiter } from 'sluicegate'

export const address = { host: '127.0.0.1', port: Number(process.env.PORT) }

/** Every framework gives its functions something with `headers` first. */
export const routes = JSON.parse(readFileSync(process.env.ROUTES, 'utf8')).map((route) => ({
  path: route.path.replace(/\{(\w+)\}/, ':$1'),
  limits: route.limits.map((limit) => ({
    limiter: limiterOf(limit),
    key: limit.by_user ? ({ headers }) => headers['x-user'] : undefined,
    perRoute: limit.per_route,
  })),
  options: {
    cost: ({ headers }) => Number(headers['x-cost'] ?? 1),
    skip: ({ headers }) => 'x-skip' in headers,
    trustedProxies: route.trusted_proxies,
    count: route.count,
    headers: route.headers,
    message: route.message,
  },
  hasOwnRefusal: route.own_refusal,
}))

function limiterOf({ name, rules, in_flight, plans, store, shadow }) {
  if (plans === undefined) {
    return rules
      ? new Limiter(name, rules, { store, shadow })
      : new InFlightLimiter(name, in_flight, { store })
  }
  const byName = new Map(plans.map((plan) => [plan.name, limiterOf(plan)]))
  return ({ headers }) => byName.get(headers['x-plan'])
}

/** The body is text or a stream. */
export async function handle(headers, decision) {
  if (headers['x-hold']) await hold(headers['x-hold'])
  if (headers['x-fail']) throw new Error('the handler was told to fail')
  const text = `remaining=${decision?.remaining ?? 'none'}`
  const body = headers['x-stream'] ? Readable.from(stream(text, headers['x-stream'])) : text
  return { status: Number(headers['x-status'] ?? 200), body }
}

async function* stream(text, port) {
  yield text
  await hold(port)
  yield ' end'
}

function hold(port) {
  return once(connect(Number(port), '127.0.0.1').resume(), 'close')
}
