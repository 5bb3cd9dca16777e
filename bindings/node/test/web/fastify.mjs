// The application of tests/http, on Fastify.

import Fastify from 'fastify'
import { rateLimit } from 'sluicegate/fastify'
import { address, handle, routes } from './application.mjs'

const app = Fastify().register(rateLimit)
const ownRefusal = (request, reply, { reason }) => reply.code(418).send(`own ${reason}`)

for (const { path, limits, options, hasOwnRefusal } of routes) {
  const sluicegate = { limits, ...options, onRefused: hasOwnRefusal && ownRefusal }
  app.get(path, { config: { sluicegate } }, async (request, reply) => {
    const { status, body } = await handle(request.headers, request.rateLimit)
    return reply.code(status).send(body)
  })
}
await app.listen(address)
