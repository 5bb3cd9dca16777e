// The application of tests/http, on the platform of NestJS that the argument names.

import { All, StreamableFile } from '@nestjs/common'
import * as adapter from 'sluicegate/nestjs'
import { PROXIES, address, handle, readRoutes } from './application.mjs'
import { PLATFORMS, controller, createApp } from './nest-app.mjs'

const routes = readRoutes({
  headersOf: (request) => request.headers,
  statusOf: (request, response) => response.statusCode,
  ownRefusal: (request, response, { reason }) => response.status(418).send(`own ${reason}`),
})

async function handler(request, response) {
  const { status, body } = await handle(request.headers, request.rateLimit, adapter, request)
  response.status(status)
  return typeof body === 'string' ? body : new StreamableFile(body)
}

const controllers = routes.map(({ path, layers }) =>
  controller([], [All(path), ...layers.map((layer) => adapter.RateLimit(...layer)), handler]),
)
const platform = await PLATFORMS[process.argv[2]](PROXIES)
const app = await createApp({ imports: [adapter.RateLimitModule.forRoot()], controllers }, platform)
const corsPaths = routes.filter(({ hasCors }) => hasCors).map(({ path }) => path)
const corsFor = (request, done) => done(null, { origin: corsPaths.includes(request.url) })
app.enableCors(process.argv[2] === 'fastify' ? { delegator: corsFor } : corsFor)
await app.listen(address.port, address.host)
