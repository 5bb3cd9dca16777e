import express from 'express'
import { Limiter } from 'sluicegate'
import { rateLimit } from 'sluicegate/express'

const app = express()
app.use(rateLimit(new Limiter('quota', '10/day'), { key: (req) => req.get('X-User') }))

app.get('/', (req, res) => {
  res.send('Hello from Node.\n')
})

app.listen(Number(process.env.PORT), '127.0.0.1')
