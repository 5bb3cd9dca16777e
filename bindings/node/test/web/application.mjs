// The application of tests/http, apart from its framework.

import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { connect } from 'node:net'
import { Readable } from 'node:stream'
import { InFlightLimiter, Limiter } from 'sluicegate'

export const address = { host: '127.0.0.1', port: Number(process.env.PORT) }

/** What the framework's own setting trusts. */
export const PROXIES = '127.0.4.0/24'

/** `headersOf` and `statusOf` get what the framework gives the user's functions. Each layer is an adapter's arguments. */
export function readRoutes({ headersOf, statusOf, ownRefusal }) {
  function limiterOf({ name, rules, in_flight, plans, store, shadow }) {
    if (plans === undefined) {
      return rules
        ? new Limiter(name, rules, { store, shadow })
        : new InFlightLimiter(name, in_flight, { store })
    }
    const byName = new Map(plans.map((plan) => [plan.name, limiterOf(plan)]))
    return (request) => byName.get(headersOf(request)['x-plan']) ?? null
  }

  const layerOf = (route) => [
    route.limits.map((limit) => ({
      limiter: limiterOf(limit),
      key: limit.by_user ? (request) => headersOf(request)['x-user'] : undefined,
      perRoute: limit.per_route,
    })),
    {
      cost: (request) => Number(headersOf(request)['x-cost'] ?? 1),
      skip: (request) => 'x-skip' in headersOf(request),
      trustedProxies: route.trusted_proxies,
      count: route.count === 'function' ? (...args) => statusOf(...args) === 202 : route.count,
      headers: route.headers,
      message: route.message,
      onRefused: route.own_refusal && ownRefusal,
    },
  ]

  return JSON.parse(readFileSync(/* turbopackIgnore: true */ process.env.ROUTES, 'utf8')).map((route) => ({
    path: route.path.replace(/\{(\w+)\}/, ':$1'),
    layers: route.twice ? [layerOf(route), layerOf(route)] : [layerOf(route)],
    hasCors: route.cors,
  }))
}

/** The body is text or a stream. */
export async function handle(headers, decision, adapter, request) {
  if (headers['x-hold']) await hold(headers['x-hold'])
  if (headers['x-fail']) throw new Error('the handler was told to fail')
  if (headers['x-attempt'] === 'failed') adapter.markFailed(request)
  if (headers['x-attempt'] === 'succeeded') adapter.markSucceeded(request)
  const text = `remaining=${decision?.remaining ?? 'none'}`
  const body = headers['x-stream']
    ? Readable.from(stream(text, headers['x-stream']), { objectMode: false })
    : text
  return { status: Number(headers['x-status'] ?? 200), body }
}

export function toResponse({ status, body }) {
  return new Response(typeof body === 'string' ? body : Readable.toWeb(body), { status })
}

async function* stream(text, port) {
  yield text
  await hold(port)
  yield ' end'
}

function hold(port) {
  return once(connect(Number(port), '127.0.0.1').resume(), 'close')
}
