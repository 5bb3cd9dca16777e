// The application of tests/http, on the Express that the argument names.

import cors from 'cors'
import * as adapter from 'sluicegate/express'
import { PROXIES, address, handle, readRoutes } from './application.mjs'

const app = (await import(process.argv[2])).default().set('trust proxy', PROXIES)
const routes = readRoutes({
  headersOf: (req) => req.headers,
  statusOf: (req, res) => res.statusCode,
  ownRefusal: (req, res, { reason }) => res.status(418).send(`own ${reason}`),
})

for (const { path, layers, hasCors } of routes) {
  if (hasCors) app.use(path, cors())
  const limits = layers.map((layer) => adapter.rateLimit(...layer))
  app.all(path, limits, (req, res, next) => {
    handle(req.headers, req.rateLimit, adapter, req).then(
      ({ status, body }) => (typeof body === 'string' ? res.status(status).send(body) : body.pipe(res)),
      next,
    )
  })
}
app.listen(address)
