// The basic routes of tests/http, under express-rate-limit.

import express from 'express'
import { rateLimit } from 'express-rate-limit'
import { SluicegateStore } from 'sluicegate/express-rate-limit'
import { address, readRoutes } from './application.mjs'

const app = express()
for (const { path, layers } of readRoutes({})) {
  const [[limits]] = layers
  const { name, rules } = limits[0].limiter
  const limit = rateLimit({
    windowMs: rules[0].periodMs,
    limit: rules[0].count,
    store: new SluicegateStore(name),
  })
  app.get(path, limit, (req, res) => res.end())
}
app.listen(address)
