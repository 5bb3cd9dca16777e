// Five requests a minute for each client, and one report at a time.

import { setTimeout } from 'node:timers/promises'
import Fastify from 'fastify'
import { InFlightLimiter, Limiter } from 'sluicegate'
import { rateLimit } from 'sluicegate/fastify'

const api = new Limiter('fastify-example', '5/minute')
const reports = new InFlightLimiter('fastify-example', 1)

const app = Fastify()
await app.register(rateLimit, api)

app.get('/', async (request) => `Hello. You have ${request.rateLimit?.remaining} requests left.\n`)

// A route's limits take the place of the plugin's.
app.get('/report', { config: { sluicegate: [api, reports] } }, () =>
  setTimeout(2000, 'Here is your report.\n'),
)

console.log(await app.listen({ host: '127.0.0.1', port: Number(process.env.PORT ?? 8000) }))
