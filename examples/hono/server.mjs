// Five requests a minute for each client, and one report at a time.

import { setTimeout } from 'node:timers/promises'
import { serve } from '@hono/node-server'
import { Hono } from 'hono'
import { InFlightLimiter, Limiter } from 'sluicegate'
import { rateLimit } from 'sluicegate/hono'

const app = new Hono()
app.use(rateLimit(new Limiter('hono-example', '5/minute')))

app.get('/', (c) => c.text(`Hello. You have ${c.var.rateLimit?.remaining} requests left.\n`))

app.get('/report', rateLimit(new InFlightLimiter('hono-example', 1)), async (c) =>
  c.text(await setTimeout(2000, 'Here is your report.\n')),
)

const port = Number(process.env.PORT ?? 8000)
serve({ fetch: app.fetch, hostname: '127.0.0.1', port }, () => console.log(`http://127.0.0.1:${port}/`))
