// Five requests a minute for each client, and one report at a time.

import { setTimeout } from 'node:timers/promises'
import { Router } from '@koa/router'
import Koa from 'koa'
import { InFlightLimiter, Limiter } from 'sluicegate'
import { rateLimit } from 'sluicegate/koa'

const router = new Router()

router.get('/', (ctx) => {
  ctx.body = `Hello. You have ${ctx.state.rateLimit?.remaining} requests left.\n`
})

router.get('/report', rateLimit(new InFlightLimiter('koa-example', 1)), async (ctx) => {
  ctx.body = await setTimeout(2000, 'Here is your report.\n')
})

const app = new Koa()
app.use(rateLimit(new Limiter('koa-example', '5/minute')))
app.use(router.routes())

const port = Number(process.env.PORT ?? 8000)
app.listen(port, '127.0.0.1', () => console.log(`http://127.0.0.1:${port}/`))
