// Five requests a minute for each client, and one report at a time.

import { setTimeout } from 'node:timers/promises'
import express from 'express'
import { InFlightLimiter, Limiter } from 'sluicegate'
import { rateLimit } from 'sluicegate/express'

const app = express()
app.use(rateLimit(new Limiter('express-example', '5/minute')))

app.get('/', (req, res) => {
  res.send(`Hello. You have ${req.rateLimit?.remaining} requests left.\n`)
})

app.get('/report', rateLimit(new InFlightLimiter('express-example', 1)), async (req, res) => {
  res.send(await setTimeout(2000, 'Here is your report.\n'))
})

const port = Number(process.env.PORT ?? 8000)
app.listen(port, '127.0.0.1').on('listening', () => console.log(`http://127.0.0.1:${port}/`))
