import { redirect } from 'next/navigation'
import { Limiter } from 'sluicegate'
import { rateLimit } from 'sluicegate/next'

const limit = rateLimit(new Limiter('sign-in', '1/hour'), { count: 'failed' })

export const GET = limit((request) => {
  if (request.nextUrl.searchParams.has('right')) redirect('/home')
  throw new Error('wrong password')
})
