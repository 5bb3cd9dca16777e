// The application of tests/http, on Koa.

import cors from '@koa/cors'
import { Router } from '@koa/router'
import Koa from 'koa'
import * as adapter from 'sluicegate/koa'
import { address, handle, readRoutes } from './application.mjs'

const router = new Router()
const routes = readRoutes({
  headersOf: (ctx) => ctx.headers,
  statusOf: (ctx) => ctx.status,
  ownRefusal: (ctx, { reason }) => Object.assign(ctx, { status: 418, body: `own ${reason}` }),
})

for (const { path, layers, hasCors } of routes) {
  if (hasCors) router.use(path, cors())
  router.all(path, ...layers.map((layer) => adapter.rateLimit(...layer)), async (ctx) => {
    Object.assign(ctx, await handle(ctx.headers, ctx.state.rateLimit, adapter, ctx))
  })
}
new Koa().use(router.routes()).listen(address)
