// Compiled by the linter, and never run: the adapters' types fit the frameworks' own.

import { Router } from '@koa/router'
import express from 'express'
import { rateLimit as expressRateLimit } from 'express-rate-limit'
import Fastify from 'fastify'
import { Hono } from 'hono'
import { Registry } from 'prom-client'
import { InFlightLimiter, Limiter } from 'sluicegate'
import * as forExpress from 'sluicegate/express'
import { SluicegateStore } from 'sluicegate/express-rate-limit'
import * as forFastify from 'sluicegate/fastify'
import * as forHono from 'sluicegate/hono'
import * as forKoa from 'sluicegate/koa'
import * as forNest from 'sluicegate/nestjs'
import * as forNext from 'sluicegate/next'
import { collectMetrics } from 'sluicegate/prom-client'

const api = new Limiter('api', '5/minute')
const slots = new InFlightLimiter('slots', 1)

const limit = forExpress.rateLimit([slots, { limiter: async (req) => (req.secure ? api : null), cost: 2 }], {
  key: (req) => req.get('X-User'),
  onRefused: (req, res, refusal) => res.json(refusal.decision?.retryAfterMs),
})
express()
  .use(limit, expressRateLimit({ store: new SluicegateStore('api', { onError: 'deny' }) }))
  .get('/:id', limit, (req, res) =>
    res.json([req.params.id.toUpperCase(), req.rateLimit?.remaining, req.rateLimitShadows?.[0].limiter]),
  )
// @ts-expect-error
forExpress.rateLimit(api, { count: 'some' })

const hook = forFastify.rateLimitHook(api, { key: (request) => request.id })
Fastify()
  .register(forFastify.rateLimit, api)
  .register(forFastify.rateLimit, [api, slots])
  .register(forFastify.rateLimit, { limits: api, hook: 'preHandler', key: (request) => request.hostname })
  .get('/a', { config: { sluicegate: { cost: (request) => request.url.length } } }, () => '')
  .get('/b', { onRequest: hook, preParsing: hook, preHandler: [hook] }, (request) => request.rateLimit?.limit)
// @ts-expect-error
Fastify().get('/', { config: { sluicegate: { hook: 'onSend' } } }, () => '')

new Router().use(forKoa.rateLimit(api, { perRoute: true, skip: (ctx) => ctx.path === '/health' }))
// @ts-expect-error
forKoa.rateLimit('5/minute')

collectMetrics({ register: new Registry() })

const plans = new Map([['pro', api]])
// @ts-expect-error
forExpress.rateLimit((req) => plans.get(req.path))
forExpress.rateLimit(api, { count: (req, res) => res.statusCode === 302, trustedProxies: 2 })

type Env = { Variables: { user: string } }
new Hono<Env>()
  .use(forHono.rateLimit(api), forHono.rateLimit<Env>(api, { key: (c) => c.var.user }))
  .get('/:id', forHono.rateLimit(slots, { onRefused: (c) => c.text('busy') }), (c) => {
    forHono.markFailed(c)
    return c.json([c.req.param('id').length, c.var.user.length, c.var.rateLimit?.remaining])
  })

type NextRequest = Request & { nextUrl: URL }
type Context = { params: Promise<{ id: string }> }
const wrap = forNext.rateLimit(api, { count: (request, response) => response.ok })
export const GET = wrap((request) => Response.json(request.rateLimit?.remaining))
export const PUT: (request: NextRequest, context: Context) => Promise<Response> = wrap(
  async (request: NextRequest, { params }: Context) => Response.json([request.nextUrl, (await params).id]),
)
export const POST = forNext.rateLimit<NextRequest>(api, { key: (request) => request.nextUrl.host })(
  (request) => Response.json([request.nextUrl, request.rateLimit]),
)
// @ts-expect-error
wrap(() => 'ok')

forNest.RateLimitModule.forRoot({ limits: api, key: (request: express.Request) => request.ip })
forNest.RateLimitModule.forRootAsync({
  inject: ['rules'],
  useFactory: (rules: string) => ({ message: rules }),
})
// @ts-expect-error
forNest.RateLimit(api, { limits: api })
