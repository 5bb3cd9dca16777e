import { Limiter } from 'sluicegate'
import { rateLimit } from 'sluicegate/next'

export const GET = rateLimit(new Limiter('own-cors', '1/hour'))(() => new Response('ok'))
