// Compiled by the linter, and never run: the adapters' types fit the frameworks' own.

import { Router } from '@koa/router'
import express from 'express'
import { rateLimit as expressRateLimit } from 'express-rate-limit'
import Fastify from 'fastify'
import { InFlightLimiter, Limiter } from 'sluicegate'
import * as forExpress from 'sluicegate/express'
import { SluicegateStore } from 'sluicegate/express-rate-limit'
import * as forFastify from 'sluicegate/fastify'
import * as forKoa from 'sluicegate/koa'

const api = new Limiter('api', '5/minute')
const slots = new InFlightLimiter('slots', 1)

const limit = forExpress.rateLimit([slots, { limiter: async (req) => (req.secure ? api : null), cost: 2 }], {
  key: (req) => req.get('X-User'),
  onRefused: (req, res, refusal) => res.json(refusal.decision?.retryAfterMs),
})
express()
  .use(limit, expressRateLimit({ store: new SluicegateStore('api', { onError: 'deny' }) }))
  .get('/:id', limit, (req, res) => res.json([req.params.id.toUpperCase(), req.rateLimit?.remaining]))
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
