// The application of tests/http, on Fastify.

import cors from '@fastify/cors'
import Fastify from 'fastify'
import * as adapter from 'sluicegate/fastify'
import { PROXIES, address, handle, readRoutes } from './application.mjs'

const app = Fastify({ trustProxy: PROXIES }).register(cors).register(adapter.rateLimit)
const routes = readRoutes({
  headersOf: (request) => request.headers,
  statusOf: (request, reply) => reply.statusCode,
  ownRefusal: (request, reply, { reason }) => reply.code(418).send(`own ${reason}`),
})

for (const { path, layers, hasCors } of routes) {
  const [[limits, options], ...others] = layers
  app.route({
    method: ['GET', 'OPTIONS'],
    url: path,
    config: { sluicegate: { limits, ...options }, cors: hasCors ? undefined : false },
    preHandler: others.map((layer) => adapter.rateLimitHook(...layer)),
    async handler(request, reply) {
      const { status, body } = await handle(request.headers, request.rateLimit, adapter, request)
      return reply.code(status).send(body)
    },
  })
}
await app.listen(address)
