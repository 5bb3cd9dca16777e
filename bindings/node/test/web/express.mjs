// The application of tests/http, on the Express that the argument names.

import { rateLimit } from 'sluicegate/express'
import { address, handle, routes } from './application.mjs'

const app = (await import(process.argv[2])).default()
const ownRefusal = (req, res, { reason }) => res.status(418).send(`own ${reason}`)

for (const { path, limits, options, hasOwnRefusal } of routes) {
  const limit = rateLimit(limits, { ...options, onRefused: hasOwnRefusal && ownRefusal })
  app.get(path, limit, (req, res, next) => {
    handle(req.headers, req.rateLimit).then(
      ({ status, body }) => (typeof body === 'string' ? res.status(status).send(body) : body.pipe(res)),
      next,
    )
  })
}
app.listen(address)
