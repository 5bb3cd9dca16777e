import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Get, UseGuards } from '@nestjs/common'
import express from 'express'
import Fastify from 'fastify'
import { Hono } from 'hono'
import Koa from 'koa'
import { InFlightLimiter, Limiter } from 'sluicegate'
import * as forExpress from 'sluicegate/express'
import * as forFastify from 'sluicegate/fastify'
import * as forHono from 'sluicegate/hono'
import * as forKoa from 'sluicegate/koa'
import { RateLimit, RateLimitModule } from 'sluicegate/nestjs'
import * as forNext from 'sluicegate/next'
import { STORE_URLS, manualStore } from './stores.mjs'
import { CLIENT, clientOf, serve } from './web/client.mjs'
import { PLATFORMS, controller, createApp } from './web/nest-app.mjs'

async function startNest(t, platform, route) {
  const metadata = { imports: [RateLimitModule.forRoot()], controllers: [controller([], [Get(), ...route])] }
  const app = await createApp(metadata, await PLATFORMS[platform]())
  t.after(() => app.close())
  return clientOf((await app.listen(0, CLIENT)).address().port).get
}

const onNest = (platform) => (t, layers, see) => {
  const onRefused = (request, response, refusal) => void response.send(see(request, refusal))
  return startNest(t, platform, [
    ...layers.map((it) => RateLimit(it, { onRefused })),
    (request) => see(request),
  ])
}

/** Each nests an adapter for each layer, and gives a function that sends a request. `see` gets what holds the results. */
const FRAMEWORKS = {
  async Express(t, layers, see) {
    const onRefused = (req, res, refusal) => res.send(see(req, refusal))
    const app = express().use(layers.map((it) => forExpress.rateLimit(it, { onRefused })))
    return (
      await serve(
        t,
        app.use((req, res) => res.send(see(req))),
      )
    ).get
  },
  Fastify(t, layers, see) {
    const app = Fastify()
    const onRefused = (request, reply, refusal) => see(request, refusal)
    for (const limits of layers) app.register(forFastify.rateLimit, { limits, onRefused })
    app.get('/', (request) => see(request))
    return () => app.inject('/')
  },
  async Koa(t, layers, see) {
    const app = new Koa()
    for (const it of layers)
      app.use(forKoa.rateLimit(it, { onRefused: (ctx, refusal) => see(ctx.state, refusal) }))
    return (await serve(t, app.use((ctx) => see(ctx.state)).callback())).get
  },
  Hono(t, layers, see) {
    const app = new Hono()
    for (const it of layers)
      app.use(forHono.rateLimit(it, { onRefused: (c, refusal) => c.text(see(c.var, refusal)) }))
    app.get('/', (c) => c.text(see(c.var)))
    return () => app.request('/')
  },
  'Next.js'(t, layers, see) {
    const onRefused = (request, context, refusal) => new Response(see(request, refusal))
    const wrap = (handler, limits) => forNext.rateLimit(limits, { onRefused })(handler)
    const handler = layers.reduceRight(wrap, (request) => new Response(see(request)))
    return () => handler(new Request('http://localhost/'))
  },
  'NestJS on Express': onNest('express'),
  'NestJS on Fastify': onNest('fastify'),
}

for (const [framework, start] of Object.entries(FRAMEWORKS)) {
  async function resultsOf(t, layers, requests) {
    const seen = []
    const send = await start(t, layers, ({ rateLimit, rateLimitShadows }, refusal) => {
      seen.push([rateLimit?.limiter, rateLimitShadows, refusal?.limiter, refusal?.shadows])
      return 'seen'
    })
    for (let sent = 0; sent < requests; sent++) await send()
    return seen
  }

  test(`${framework}: nested adapters add to one list of shadow results, which a refusal has too`, async (t) => {
    const store = manualStore()
    const outer = new InFlightLimiter('outer', 0, { store, shadow: true })
    const inner = [
      new Limiter('trial', '1/hour', { store, shadow: true }),
      new Limiter('api', '1/hour', { store }),
    ]
    const shadows = (reason) => [
      { limiter: 'outer', reason: 'too_large' },
      { limiter: 'trial', reason },
    ]
    assert.deepEqual(await resultsOf(t, [outer, inner], 2), [
      ['api', shadows('ok'), undefined, undefined],
      ['api', shadows('limited'), 'api', shadows('limited')],
    ])
  })

  test(`${framework}: an in-flight refusal names its limiter, and no shadow limiter means an empty list`, async (t) => {
    const slots = new InFlightLimiter('slots', 0, { store: manualStore() })
    assert.deepEqual(await resultsOf(t, [slots], 1), [[undefined, [], 'slots', []]])
  })
}

test('a request that is held for its turn keeps its shadow results', async (t) => {
  const store = STORE_URLS.memory()
  const limits = [
    new Limiter('api', '20/s burst=1 queue=1', { store }),
    new Limiter('trial', '1/hour', { store, shadow: true }),
  ]
  const send = FRAMEWORKS.Hono(t, [limits], ({ rateLimitShadows }) => rateLimitShadows[0].reason)
  assert.deepEqual([await (await send()).text(), await (await send()).text()], ['ok', 'limited'])
})

test('NestJS: a limit that is tried before and after the guards has one shadow result', async (t) => {
  const trial = new Limiter('trial', '9/hour', { store: manualStore(), shadow: true })
  const requests = []
  const canActivate = (context) => requests.push(context.getArgByIndex(0)) === 1
  const limit = RateLimit(trial, { count: 'failed', key: (request) => request.user?.id })
  const get = await startNest(t, 'express', [limit, UseGuards({ canActivate }), () => 'ok'])
  assert.deepEqual([(await get()).status, (await get()).status], [200, 403])
  for (const request of requests)
    assert.deepEqual(request.rateLimitShadows, [{ limiter: 'trial', reason: 'ok' }])
})
