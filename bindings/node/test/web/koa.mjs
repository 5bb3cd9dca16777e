// The application of tests/http, on Koa.

import { Router } from '@koa/router'
import Koa from 'koa'
import { rateLimit } from 'sluicegate/koa'
import { address, handle, routes } from './application.mjs'

const router = new Router()
const ownRefusal = (ctx, { reason }) => Object.assign(ctx, { status: 418, body: `own ${reason}` })

for (const { path, limits, options, hasOwnRefusal } of routes) {
  router.get(path, rateLimit(limits, { ...options, onRefused: hasOwnRefusal && ownRefusal }), async (ctx) => {
    Object.assign(ctx, await handle(ctx.headers, ctx.state.rateLimit))
  })
}
new Koa().use(router.routes()).listen(address)
