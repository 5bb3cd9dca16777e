// The application of tests/http, on Hono.

import { serve } from '@hono/node-server'
import { Hono } from 'hono'
import { cors } from 'hono/cors'
import * as adapter from 'sluicegate/hono'
import { address, handle, readRoutes, toResponse } from './application.mjs'

const app = new Hono()
const routes = readRoutes({
  headersOf: (c) => c.req.header(),
  statusOf: (c) => c.res.status,
  ownRefusal: (c, { reason }) => c.text(`own ${reason}`, 418),
})

for (const { path, layers, hasCors } of routes) {
  if (hasCors) app.use(path, cors())
  app.all(path, ...layers.map((layer) => adapter.rateLimit(...layer)), async (c) =>
    toResponse(await handle(c.req.header(), c.get('rateLimit'), adapter, c)),
  )
}
serve({ fetch: app.fetch, hostname: address.host, port: address.port })
